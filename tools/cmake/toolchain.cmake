# Checks the compilers, and defines how wick's own targets are compiled.

set(wick_toolchain_hint "'tools/env cmake ...' runs in a toolchain that works; see docs/building.md.")

# With modules, Clang 19 crashes and takes some braced lists for sizes, and GCC 14 crashes.
if(NOT (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 20)
   AND NOT (CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 15))
  message(FATAL_ERROR "wick's modules need Clang 20 or GCC 15, or newer, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. ${wick_toolchain_hint}")
endif()
if(NOT CMAKE_GENERATOR MATCHES "Ninja")
  message(FATAL_ERROR "CMake builds C++20 modules with Ninja, not with ${CMAKE_GENERATOR}: pass '-G Ninja'.")
endif()

if(WICK_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    message(FATAL_ERROR "No working nvcc was found. Pass -DWICK_CUDA=OFF to build for the CPU alone. "
                        "${wick_toolchain_hint}")
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    execute_process(COMMAND nvidia-smi --list-gpus RESULT_VARIABLE no_gpu OUTPUT_QUIET ERROR_QUIET)
    if(no_gpu)
      set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "GPU architectures")
    else()
      set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "GPU architectures")
    endif()
  endif()
  enable_language(CUDA)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 13.0)
    message(FATAL_ERROR "wick needs CUDA 13.0 or newer, and ${CMAKE_CUDA_COMPILER} is "
                        "${CMAKE_CUDA_COMPILER_VERSION}. ${wick_toolchain_hint}")
  endif()
endif()

find_package(Threads REQUIRED)
find_program(WICK_CCACHE ccache)

function(wick_compile_options target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra>
    $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wshadow>
    $<$<CONFIG:>:-O3>)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${WICK_WERROR})
endfunction()

# wick or one of its components, which users link as wick::${name}. The parts that follow belong to it.
function(wick_add_library target name)
  add_library(${target} SHARED)
  add_library(wick::${name} ALIAS ${target})
  wick_compile_options(${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/modules>
                                               $<INSTALL_INTERFACE:${wick_module_dir}>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_definitions(${target} PRIVATE $<$<NOT:$<BOOL:${WICK_CUDA}>>:WICK_WITHOUT_CUDA>)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION})
  # GCC 15 may declare an implicit destructor twice when it reads a module piece by piece.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-module-lazy>)
  # Calls within the library go straight to their targets.
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions)
  # Its threads, its caches and its handlers for exit outlive a dlclose.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
  set_property(GLOBAL APPEND PROPERTY wick_libraries ${target})
endfunction()

# A part of the latest library that imports no module. Only these go through ccache, which does not see a module change.
function(wick_add_part name)
  add_library(${name} OBJECT ${ARGN})
  wick_compile_options(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/modules)
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--compress-mode=size>)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_SCAN_FOR_MODULES OFF)
  if(WICK_CCACHE)
    set(launcher ${WICK_CCACHE} base_dir=${PROJECT_SOURCE_DIR})
    set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "${launcher}" CUDA_COMPILER_LAUNCHER "${launcher}")
  endif()
  get_property(libraries GLOBAL PROPERTY wick_libraries)
  list(GET libraries -1 library)
  target_link_libraries(${library} PRIVATE $<BUILD_LOCAL_INTERFACE:${name}>)
endfunction()

function(wick_cpu_options part)
  # No contraction, so that each instruction set gives the same bits. The rest lets loops vectorise and changes no value.
  target_compile_options(${part} PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd
    $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
  # On x86, SSE2, AVX2 and AVX-512 are enough; each further target costs compile time.
  target_compile_definitions(${part} PRIVATE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)")
endfunction()

# A program that imports wick.
function(wick_add_program name)
  add_executable(${name} ${ARGN})
  wick_compile_options(${name})
  target_link_libraries(${name} PRIVATE wick::wick Threads::Threads)
endfunction()
