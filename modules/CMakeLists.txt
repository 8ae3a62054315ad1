wick_add_library(wick wick)

# These are plain C++, and the other sources of their folders belong to the module.
set(plain core/format_text.cpp core/loop.cpp core/shape.cpp io/file.cpp io/float8.cpp io/market_text.cpp
          io/npy_header.cpp io/replacing_file.cpp io/safetensors_header.cpp io/safetensors_index.cpp io/zip_archive.cpp)
wick_add_part(wick_common ${plain})

file(GLOB_RECURSE partitions CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} engine/*.cppm io/*.cppm ops/*.cppm)
file(GLOB_RECURSE units CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} core/*.cpp engine/*.cpp io/*.cpp ops/*.cpp)
list(REMOVE_ITEM units ${plain})
target_sources(wick
  PUBLIC FILE_SET CXX_MODULES FILES wick.cppm interface.cppm
  PUBLIC FILE_SET HEADERS BASE_DIRS ../include FILES ../include/wick/view.h
  PRIVATE FILE_SET internal TYPE CXX_MODULES FILES ${partitions}
  PRIVATE ${units})

find_package(dlpack REQUIRED)
find_package(libzip 1.10 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
target_link_libraries(wick PRIVATE $<BUILD_LOCAL_INTERFACE:dlpack::dlpack>)
target_link_libraries(wick_common PRIVATE libzip::zip nlohmann_json::nlohmann_json)

set(letters s d c z)
set(types float double ComplexOf<float> ComplexOf<double>)
set(symmetries sy sy he he)
set(gers ger ger gerc gerc)
foreach(letter type symmetry ger IN ZIP_LISTS letters types symmetries gers)
  configure_file(cpu/linalg/fortran.cpp.in fortran_${letter}.cpp @ONLY)
  list(APPEND fortran_names ${CMAKE_CURRENT_BINARY_DIR}/fortran_${letter}.cpp)
endforeach()

file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/*/*.cpp)
list(FILTER cpu_sources EXCLUDE REGEX "/(math_loops.cpp|(distributed|signal)/[^/]*)$")
wick_add_part(wick_cpu ${fortran_names} ${cpu_sources})
wick_cpu_options(wick_cpu)

find_package(hwy 1.2 REQUIRED)
find_package(TBB REQUIRED)
find_library(WICK_STATIC_OPENBLAS libopenblas.a REQUIRED)
find_library(WICK_STATIC_LAPACKE NAMES liblapacke.a libopenblas.a REQUIRED)
find_library(WICK_GFORTRAN NAMES gfortran libgfortran.so.5 REQUIRED)
find_path(WICK_LAPACKE_INCLUDE lapacke.h PATH_SUFFIXES openblas REQUIRED)
target_include_directories(wick_cpu SYSTEM PRIVATE ${WICK_LAPACKE_INCLUDE})
target_link_libraries(wick_cpu PRIVATE hwy::hwy hwy::hwy_contrib TBB::tbb ${WICK_STATIC_LAPACKE} ${WICK_STATIC_OPENBLAS}
  ${WICK_GFORTRAN} Threads::Threads)
# OpenBLAS is wick's own copy, which the application cannot see; cpu/runtime/blas_call.h says why.
target_link_options(wick PRIVATE LINKER:--exclude-libs,ALL LINKER:--wrap=getenv)
# Its start-up code is linked before wick's, so that it shuts down after wick has stopped all calls.
target_link_options(wick PRIVATE LINKER:--undefined=blas_memory_alloc,${WICK_STATIC_OPENBLAS})

# These follow the baseline code, so that the linker prefers its copy of an inline function.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  find_package(sleef REQUIRED)
  set(instruction_sets avx2 avx512)
  set(processors haswell skylake-avx512)
  foreach(isa processor IN ZIP_LISTS instruction_sets processors)
    wick_add_part(wick_${isa} cpu/pointwise/math_loops.cpp)
    target_compile_options(wick_${isa} PRIVATE -march=${processor} -maes -ffp-contract=off)
    target_compile_definitions(wick_${isa} PRIVATE WICK_ISA=${isa} HWY_COMPILE_ONLY_STATIC)
    # Elsewhere Highway's functions pass vectors in another way. Where they are not inlined, the linker must not merge them.
    target_compile_definitions(wick_${isa} PRIVATE N_AVX2=N_WHOLE_AVX2 N_AVX3=N_WHOLE_AVX3)
    target_link_libraries(wick_${isa} PRIVATE hwy::hwy sleef::sleef)
  endforeach()
endif()

# A load of two entries that were just stored one by one stalls, and in tiny matrices most are.
set_property(SOURCE cpu/linalg/small.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-tree-slp-vectorize)
