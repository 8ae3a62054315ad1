wick_add_program(wick_bench bench.cpp)

if(WICK_CUDA)
  find_package(CUDAToolkit REQUIRED)
  wick_add_program(wick_latency latency.cpp)
  target_link_libraries(wick_latency PRIVATE CUDA::cudart_static)
endif()
