cmake_minimum_required(VERSION 3.20)
if(CMAKE_VERSION VERSION_LESS 4.0)
  message(FATAL_ERROR "wick needs CMake 4.0 or newer, and this is ${CMAKE_VERSION}. "
                      "'tools/env cmake ...' runs in a toolchain that works; see docs/building.md.")
endif()
cmake_policy(VERSION 4.0)

project(wick VERSION 0.1.0 DESCRIPTION "Tensors for C++20, on the CPU and NVIDIA GPUs" LANGUAGES CXX)

option(WICK_CUDA "Build the CUDA backend" ON)
option(WICK_SIGNAL "Build wick::signal, which needs FFTW3's interface" ON)
option(WICK_DEVELOP "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WICK_WERROR "Treat warnings in wick's own code as errors" OFF)

include(tools/cmake/toolchain.cmake)

include(GNUInstallDirs)
set(wick_module_dir ${CMAKE_INSTALL_INCLUDEDIR}/wick)

add_subdirectory(modules)
add_subdirectory(cuda)
if(WICK_SIGNAL)
  add_subdirectory(modules/signal)
endif()
include(tools/cmake/install.cmake)

if(WICK_DEVELOP)
  if(NOT WICK_SIGNAL)
    message(FATAL_ERROR "The tests, examples and benchmarks need every component; pass -DWICK_DEVELOP=OFF too.")
  endif()
  enable_testing()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_subdirectory(examples)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
