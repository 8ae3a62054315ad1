if(NOT WICK_CUDA)
  wick_add_part(wick_cuda absent.cpp)
  return()
endif()

# NVRTC gets the headers that nvcc reads, joined into a few texts.
function(embed name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  string(APPEND embedded "inline constexpr const char* ${name} = R\"wick(")
  foreach(header IN LISTS ARGN)
    file(READ ${header} text)
    string(REGEX REPLACE "#pragma once|#include \"[^\"]*\"" "" text "${text}")
    string(APPEND embedded "${text}")
  endforeach()
  set(embedded "${embedded})wick\";\n" PARENT_SCOPE)
endfunction()

set(embedded "")
set(backend ../modules/backend)
embed(prelude ${backend}/portable.h ${backend}/half.h)
embed(element ${backend}/element.h)
embed(functions ${backend}/functions/signature.h ${backend}/functions/arithmetic.h
      ${backend}/functions/comparison.h ${backend}/functions/complex_math.h ${backend}/functions/elementary.h)
embed(skeleton pointwise/pack.cuh pointwise/arguments.h pointwise/skeleton.cuh)
embed(line_kernels pointwise/pack.cuh pointwise/arguments.h ${backend}/reducers.h reduce/line_plan.h reduce/values.cuh
      reduce/reduce.cuh reduce/scan.cuh reduce/softmax.cuh)
embed(user_prelude jit/user_prelude.cuh)
embed(user_complex pointwise/user_complex.cuh)
file(CONFIGURE OUTPUT embedded_headers.h @ONLY CONTENT "#pragma once\nnamespace embedded {\n@embedded@}\n")

set(instances "")
set(small_names complex128 complex64 float64 float32)
set(small_types ComplexOf<double> ComplexOf<float> double float)
foreach(name type IN ZIP_LISTS small_names small_types)
  configure_file(linalg/small.cu.in small_${name}.cu @ONLY)
  list(APPEND instances ${CMAKE_CURRENT_BINARY_DIR}/small_${name}.cu)
endforeach()

set(sort_headers general tiles sweeps radix_select warp_select few_winners)
set(sort_methods GeneralSort TileSort SweepSort RadixSelect WarpSelect FewWinners)
foreach(header method IN ZIP_LISTS sort_headers sort_methods)
  foreach(bits 64 32 16 8)
    configure_file(sort/instance.cu.in sort_${header}_${bits}.cu @ONLY)
    list(APPEND instances ${CMAKE_CURRENT_BINARY_DIR}/sort_${header}_${bits}.cu)
  endforeach()
endforeach()

wick_add_part(wick_cuda
  backend.cpp
  generate/generate.cu
  jit/disk_cache.cpp
  jit/jit.cpp
  jit/parameters.cpp
  jit/ptx.cpp
  jit/user_kernel.cpp
  linalg/blas.cpp
  linalg/factor.cpp
  linalg/kernels.cu
  linalg/libraries.cpp
  linalg/panels.cu
  linalg/small.cpp
  linalg/sparse.cpp
  linalg/sparse_in_order.cu
  linalg/spectral.cpp
  lookup/lookup.cu
  move/count.cu
  move/join.cu
  move/move.cu
  move/runs.cu
  pointwise/add.cu
  pointwise/cast.cu
  pointwise/copy.cu
  pointwise/divide.cu
  pointwise/kernels.cpp
  pointwise/multiply.cu
  pointwise/pointwise.cpp
  pointwise/source.cpp
  pointwise/subtract.cu
  reduce/line_launch.cpp
  reduce/reduce.cpp
  reduce/scan.cpp
  reduce/softmax.cpp
  reduce/sums.cu
  runtime/context.cpp
  runtime/event.cpp
  runtime/gpu.cpp
  runtime/memory.cpp
  runtime/pinned.cpp
  runtime/process.cpp
  runtime/rebind.cpp
  runtime/recording.cpp
  runtime/stream.cpp
  runtime/trace.cpp
  sort/census.cu
  sort/sort.cpp
  ${instances})

find_package(CUDAToolkit 13.0 REQUIRED)
target_include_directories(wick_cuda PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_compile_features(wick_cuda PRIVATE cuda_std_20)
# The runtime is linked statically and libcuda not at all, so programs start on machines without a driver.
target_link_libraries(wick_cuda PRIVATE CUDA::cudart_static CUDA::cublas CUDA::cusolver CUDA::cusparse CUDA::nvrtc
  CUDA::nvtx3 ${CMAKE_DL_LIBS})
# Ramps round as they do on the CPU.
set_source_files_properties(generate/generate.cu PROPERTIES COMPILE_OPTIONS --fmad=false)
