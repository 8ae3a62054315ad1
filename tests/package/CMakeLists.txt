# A project of a user's, which enables only CXX. It gets wick from WICK_GIT_URL if that is set, or else finds it.
cmake_minimum_required(VERSION 3.28...4.0)
project(consumer LANGUAGES CXX)

if(WICK_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(wick GIT_REPOSITORY ${WICK_GIT_URL} GIT_TAG origin/main)
  FetchContent_MakeAvailable(wick)
else()
  find_package(wick 0.1 REQUIRED)
endif()

enable_testing()
foreach(program with_includes import_only)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE wick::wick)
  add_test(NAME ${program} COMMAND ${program})
endforeach()
add_library(nothing_but_import OBJECT nothing_but_import.cpp)
target_link_libraries(nothing_but_import PRIVATE wick::wick)

# These reach wick only through a library's PUBLIC link, and have other flags than that.
add_subdirectory(layer)
foreach(flag pthread fopenmp)
  add_executable(through_layer_${flag} through_layer.cpp)
  target_compile_options(through_layer_${flag} PRIVATE -${flag})
  target_link_libraries(through_layer_${flag} PRIVATE layer)
  add_test(NAME through_layer_${flag} COMMAND through_layer_${flag})
endforeach()

foreach(component signal distributed)
  add_executable(with_${component} with_${component}.cpp)
  target_link_libraries(with_${component} PRIVATE wick::${component})
  add_test(NAME with_${component} COMMAND with_${component})
endforeach()

if(WICK_DEMO)
  add_executable(demo ${WICK_DEMO})
  target_link_libraries(demo PRIVATE wick::wick)
  add_test(NAME demo COMMAND demo)
endif()

add_test(NAME wick_alone COMMAND ldd $<TARGET_FILE:import_only>)
set_tests_properties(wick_alone PROPERTIES FAIL_REGULAR_EXPRESSION "lib(cufft|fftw|mpi|nccl)")
