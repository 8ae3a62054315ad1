find_package(dlpack REQUIRED)
find_package(doctest REQUIRED)
find_package(TBB REQUIRED)

# Each file of these folders is a suite.
set(folders core engine examples index io jit kernel linalg neighbours pointwise product random reduce runtime shape
            signal sort sparse)
list(TRANSFORM folders APPEND /*.cpp)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folders})
set(only_on_gpu "own_kernel|runtime/(application|each_kernel|graphs|memory|streams)|signal/runtime|sort/(samples|small_gpu)")
set(only_on_host "jit/jit|runtime/(tasks|tracking)|signal/kernels")
if(NOT WICK_CUDA)
  list(FILTER sources EXCLUDE REGEX "${only_on_gpu}|jit/jit|kernel/kernel|signal/kernels")
endif()
list(TRANSFORM sources REPLACE "[.]cpp$" "" OUTPUT_VARIABLE suites)

function(wick_add_test_program name)
  wick_add_program(${name} support/main.cpp support/testing.cpp ${ARGN})
  target_include_directories(${name} PRIVATE . ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/modules)
  target_link_libraries(${name} PRIVATE doctest::doctest $<TARGET_NAME_IF_EXISTS:CUDA::cudart_static>)
  target_compile_definitions(${name} PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

wick_add_test_program(wick_tests support/ordering.cpp ${sources})
target_link_libraries(wick_tests PRIVATE wick::signal dlpack::dlpack TBB::tbb)
if(WICK_CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_sources(wick_tests PRIVATE support/other_gpu.cpp)
  target_link_libraries(wick_tests PRIVATE wick_diffuse)
  target_include_directories(wick_tests PRIVATE ${PROJECT_SOURCE_DIR}/cuda ${CMAKE_CURRENT_BINARY_DIR})
  add_custom_command(OUTPUT from_nvcc.ptx.inc DEPENDS kernel/from_nvcc.cu
    COMMAND ${CMAKE_CUDA_COMPILER} -ptx ${CMAKE_CURRENT_SOURCE_DIR}/kernel/from_nvcc.cu -o from_nvcc.ptx
            $<$<BOOL:${CMAKE_CUDA_HOST_COMPILER}>:-ccbin=${CMAKE_CUDA_HOST_COMPILER}>
    COMMAND ${CMAKE_COMMAND} -DINPUT=from_nvcc.ptx -DOUTPUT=from_nvcc.ptx.inc
            -P ${CMAKE_CURRENT_SOURCE_DIR}/kernel/quote.cmake
    COMMAND_EXPAND_LISTS)
  target_sources(wick_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/from_nvcc.ptx.inc)
endif()

# A run in which every case is skipped exits with 77.
function(add_suite_test name)
  add_test(NAME ${name} COMMAND wick_tests ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1200
                       ENVIRONMENT WICK_KERNEL_CACHE=${PROJECT_BINARY_DIR}/kernels)
endfunction()

foreach(suite IN LISTS suites)
  if(NOT suite MATCHES ${only_on_gpu})
    add_suite_test(cpu/${suite} --test-suite=cpu --source-file=*/${suite}.cpp)
  endif()
  if(NOT suite MATCHES ${only_on_host})
    add_suite_test(cuda/${suite} --test-suite=cuda --source-file=*/${suite}.cpp)
  endif()
endforeach()
if(WICK_CUDA)
  set_tests_properties(cuda/runtime/memory PROPERTIES RUN_SERIAL ON)
endif()
add_suite_test(cpu/data --test-suite=cpu-data)
add_suite_test(cuda/data --test-suite=cuda-data)

# The same scenes run in a program that links wick, and in a plugin that a program without wick loads.
add_library(wick_scenes OBJECT guest/guest.cpp)
wick_compile_options(wick_scenes)
target_include_directories(wick_scenes PRIVATE .)
target_compile_options(wick_scenes PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(wick_scenes PRIVATE wick::signal)
set_target_properties(wick_scenes PROPERTIES POSITION_INDEPENDENT_CODE ON)
wick_add_program(wick_guest $<TARGET_OBJECTS:wick_scenes>)
target_link_libraries(wick_guest PRIVATE wick::signal)
add_library(wick_plugin MODULE $<TARGET_OBJECTS:wick_scenes>)
target_link_libraries(wick_plugin PRIVATE wick::signal)
set_target_properties(wick_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_executable(wick_host guest/host.cpp)
wick_compile_options(wick_host)
target_link_libraries(wick_host PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(wick_host wick_plugin)
set_target_properties(wick_host PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR}/lib)
foreach(scene IN ITEMS cpu/address-space cpu/destructors cpu/exit cpu/fork cpu/pool cpu/threads
                       cuda/destructors cuda/exit cuda/fork cuda/tf32)
  add_test(NAME guest/${scene} COMMAND wick_guest ${scene})
  set_tests_properties(guest/${scene} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
  if(scene MATCHES "destructors|exit")
    add_test(NAME plugin/${scene} COMMAND wick_host ${scene})
    set_tests_properties(plugin/${scene} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
  endif()
endforeach()

# The tests of wick::distributed run under MPI's launcher, and as a world of one without it.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
file(GLOB sources CONFIGURE_DEPENDS distributed/*.cpp)
if(NOT WICK_CUDA)
  list(FILTER sources EXCLUDE REGEX "/streams.cpp$")
endif()
wick_add_test_program(wick_rank_tests ${sources})
target_link_libraries(wick_rank_tests PRIVATE wick::distributed)
wick_add_program(wick_ranks guest/ranks.cpp)
target_link_libraries(wick_ranks PRIVATE wick::distributed MPI::MPI_CXX)

function(add_rank_test name)
  add_test(NAME distributed/${name} COMMAND ${ARGN})
  # Open MPI wants leave for more ranks than cores, and for root, as in a container. It frees little at exit.
  set(settings PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_rmaps_base_oversubscribe=1
      OMPI_MCA_mpi_yield_when_idle=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
      WICK_KERNEL_CACHE=${PROJECT_BINARY_DIR}/kernels)
  set_tests_properties(distributed/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 RUN_SERIAL ON ENVIRONMENT "${settings}")
endfunction()

set(launch ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})
add_rank_test(cpu/1 wick_rank_tests --test-suite=cpu,cpu-data)
add_rank_test(cuda/1 wick_rank_tests --test-suite=cuda,cuda-data)
foreach(ranks IN ITEMS 2 3 5)
  add_rank_test(cpu/${ranks} ${launch} ${ranks} $<TARGET_FILE:wick_rank_tests> --test-suite=cpu,cpu-data)
endforeach()
set(scenes borrow returns fails killed)
set(statuses 0 0 3 137)
foreach(scene status IN ZIP_LISTS scenes statuses)
  add_rank_test(${scene} ${CMAKE_CURRENT_SOURCE_DIR}/guest/ends_with.sh ${status} ${launch} 3 $<TARGET_FILE:wick_ranks> ${scene})
endforeach()

add_test(NAME demo COMMAND wick_demo)
set_tests_properties(demo PROPERTIES PASS_REGULAR_EXPRESSION "rank 32 of 32")

if(WICK_CUDA)
  add_library(range_printer MODULE support/range_printer.cpp)
  wick_compile_options(range_printer)
  target_link_libraries(range_printer PRIVATE CUDA::nvtx3)
  add_test(NAME ranges COMMAND wick_tests "--test-case=coalesce orders entries*(cpu)")
  set_tests_properties(ranges PROPERTIES ENVIRONMENT NVTX_INJECTION64_PATH=$<TARGET_FILE:range_printer>
                       PASS_REGULAR_EXPRESSION "tensor\\(\\) sparse_coo\\(\\) indices\\(\\) coalesce\\(\\) ")
endif()

find_package(Python 3.11 REQUIRED)
wick_add_program(wick_convert python/convert.cpp)
add_test(NAME python/files COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/python/files.py
                                   $<TARGET_FILE:wick_convert>)
add_test(NAME python/exchange COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/python/exchange.py
                                      $<TARGET_FILE:wick_bridge>)
set_tests_properties(python/exchange PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/examples/python)

# tools/differential runs this.
add_library(wick_differential MODULE differential/library.cpp differential/lines.cpp differential/matrices.cpp
                                     differential/moves.cpp differential/pointwise.cpp differential/signals.cpp)
wick_compile_options(wick_differential)
target_compile_options(wick_differential PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(wick_differential PRIVATE wick::signal dlpack::dlpack)
set_target_properties(wick_differential PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# The manual's examples must compile. The suffix keeps the linters off them.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT manual.cxx DEPENDS docs/extract.py ${pages}
                   COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/docs/extract.py manual.cxx ${pages})
add_library(wick_manual OBJECT ${CMAKE_CURRENT_BINARY_DIR}/manual.cxx)
wick_compile_options(wick_manual)
target_compile_options(wick_manual PRIVATE $<$<CONFIG:Release>:-O1>)
target_include_directories(wick_manual PRIVATE .)
target_link_libraries(wick_manual PRIVATE wick::distributed wick::signal)
add_test(NAME manual COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/docs/check.py)
add_test(NAME figures COMMAND Python::Interpreter -B ${PROJECT_SOURCE_DIR}/bench/report --check)

if(CMAKE_EXPORT_COMPILE_COMMANDS)
  add_test(NAME layers COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/layers/check.py ${PROJECT_BINARY_DIR})
endif()

set(not_an_element Element)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 21)
  set(not_an_element "constraints not satisfied for class template .Tensor") # it does not name the concept
endif()

# What must not compile, and the word that the compiler's message must contain.
set(misuses SameDevice SameDevice Solvable Solvable Ordered DefinedFor ResultFitsTarget Inexact ${not_an_element}
    deleted DefinedFor Mask KernelOperand ElementCallable Integral
    Ordered Floating FitsInto Inexact deleted several several ElementCallable
    nodiscard nodiscard nodiscard "overloaded '='|discards qualifiers")
foreach(number RANGE 0 27)
  add_library(misuse_${number} OBJECT misuse/misuse.cpp)
  target_link_libraries(misuse_${number} PRIVATE wick::wick)
  target_compile_definitions(misuse_${number} PRIVATE MISUSE=${number})
  target_compile_options(misuse_${number} PRIVATE -Werror=unused-result)
  if(number GREATER 0)
    set_target_properties(misuse_${number} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
    list(POP_FRONT misuses word)
    add_test(NAME misuse/${number} COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target misuse_${number})
    set_tests_properties(misuse/${number} PROPERTIES PASS_REGULAR_EXPRESSION "error.*(${word})" RUN_SERIAL ON)
  endif()
endforeach()

# Each way of getting wick, from a project that differs from ours in one more respect.
function(add_package_test way)
  add_test(NAME package/${way}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${way} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}
                   -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} ${ARGN})
  set_tests_properties(package/${way} PROPERTIES RUN_SERIAL ON TIMEOUT 3000)
endfunction()

add_package_test(install)
add_package_test(archive -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_STANDARD=23 -DCMAKE_CXX_EXTENSIONS=OFF)
# This one builds all of wick again, with no optimisation. That is quicker, and shows faults that inlining hides.
add_package_test(fetch -DWICK_CUDA=${WICK_CUDA} -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O0
                 -DCMAKE_CUDA_FLAGS_RELEASE=--Ofast-compile=max)
