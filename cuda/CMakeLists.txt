if(NOT WICK_CUDA)
  wick_add_part(wick_cuda runtime/absent.cpp)
  return()
endif()

# NVRTC gets the headers that nvcc reads, joined into a few texts.
function(embed name)
  string(APPEND embedded "inline constexpr const char* ${name} = R\"wick(")
  foreach(header IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH header NORMALIZE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(READ ${header} text)
    string(REGEX REPLACE "#pragma once|#include \"[^\"]*\"" "" text "${text}")
    string(APPEND embedded "${text}")
  endforeach()
  set(embedded "${embedded})wick\";\n" PARENT_SCOPE)
endfunction()

set(embedded "")
set(core ../modules/core)
set(functions ../modules/portable/functions)
set(kernel_basics pointwise/pack.cuh pointwise/arguments.h pointwise/early_launch.cuh)
embed(prelude ${core}/host_device.h ${core}/half.h)
embed(element ${core}/element.h)
embed(functions ${functions}/signature.h ${functions}/arithmetic.h ${functions}/comparison.h
      ${functions}/complex_math.h ${functions}/elementary.h ${functions}/power.h)
embed(skeleton ${kernel_basics} pointwise/fragments.cuh pointwise/skeleton.cuh)
embed(reduce_kernels ${kernel_basics} ../modules/portable/reducers.h reduce/plan.h
      reduce/values.cuh reduce/reduce.cuh reduce/scan.cuh)
embed(fused_kernel ${kernel_basics} ../modules/portable/reducers.h reduce/plan.h
      reduce/values.cuh reduce/line_layout.h reduce/line_totals.cuh reduce/fused.cuh)
embed(user_prelude kernel/user_prelude.cuh)
embed(user_complex kernel/user_complex.cuh)
file(CONFIGURE OUTPUT embedded_headers.h @ONLY CONTENT "#pragma once\nnamespace embedded {\n@embedded@}\n")

set(instances "")
set(small_names complex128 complex64 float64 float32)
set(small_types ComplexOf<double> ComplexOf<float> double float)
foreach(name type IN ZIP_LISTS small_names small_types)
  configure_file(linalg/small.cu.in small_${name}.cu @ONLY)
  list(APPEND instances ${CMAKE_CURRENT_BINARY_DIR}/small_${name}.cu)
endforeach()

set(sort_headers general tiles samples interpolated_rows sweeps radix_select warp_select few_winners)
set(sort_methods GeneralSort TileSort SampleSort InterpolationSort SweepSort RadixSelect WarpSelect FewWinners)
foreach(header method IN ZIP_LISTS sort_headers sort_methods)
  configure_file(sort/instance.cu.in sort_${header}.cu @ONLY)
  list(APPEND instances ${CMAKE_CURRENT_BINARY_DIR}/sort_${header}.cu)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS */*.cu */*.cpp)
list(FILTER sources EXCLUDE REGEX "/(absent.cpp|(distributed|signal)/[^/]*|(split|attention)_warp(s|groups).cu|widened_matmul.cu|tiles.cu|scores.cu)$")
wick_add_part(wick_cuda ${instances} ${sources})

# These kernels need certain tensor cores, and are built for those whatever CMAKE_CUDA_ARCHITECTURES says.
function(wick_add_kernels name architectures)
  wick_add_part(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES CUDA_ARCHITECTURES "${architectures}")
  target_include_directories(${name} PRIVATE .)
  target_compile_features(${name} PRIVATE cuda_std_20)
endfunction()
wick_add_kernels(wick_ampere 80 product/split_warps.cu product/attention_warps.cu)
wick_add_kernels(wick_warp_products "80;90-real" product/widened_matmul.cu neighbours/scores.cu)
wick_add_kernels(wick_hopper 90a-real product/split_warpgroups.cu product/attention_warpgroups.cu linalg/tiles.cu)

find_package(CUDAToolkit 13.0 REQUIRED)
target_include_directories(wick_cuda PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_compile_features(wick_cuda PRIVATE cuda_std_20)
# The runtime is linked statically and libcuda not at all, so programs start on machines without a driver.
target_link_libraries(wick_cuda PRIVATE CUDA::cudart_static CUDA::cublas CUDA::cublasLt CUDA::cusolver CUDA::cusparse
  CUDA::nvrtc CUDA::nvtx3 ${CMAKE_DL_LIBS})
# runtime/process.cpp says why.
target_link_options(wick PRIVATE LINKER:--wrap=__cxa_atexit)
# Distances and sequences round as they do on the CPU.
set_source_files_properties(neighbours/filter.cu neighbours/distances.cu neighbours/few_points.cu
  neighbours/tree.cu random/draw.cu
  shape/ramp.cu PROPERTIES COMPILE_OPTIONS --fmad=false)
