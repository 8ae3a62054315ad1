wick_add_library(wick_signal signal)
target_link_libraries(wick_signal PUBLIC wick::wick)
target_sources(wick_signal
  PUBLIC FILE_SET CXX_MODULES BASE_DIRS .. FILES signal.cppm
  PRIVATE FILE_SET internal TYPE CXX_MODULES FILES overlap_save.cppm
  PRIVATE convolve.cpp fft.cpp overlap_save.cpp stft.cpp transform.cpp)

file(GLOB cpu_sources CONFIGURE_DEPENDS ../cpu/signal/*.cpp)
wick_add_part(wick_signal_cpu ${cpu_sources})
wick_cpu_options(wick_signal_cpu)

# Any library with FFTW3's interface will do.
find_path(WICK_FFTW_INCLUDE fftw3.h REQUIRED)
find_library(WICK_FFTW_DOUBLE fftw3 REQUIRED)
find_library(WICK_FFTW_FLOAT fftw3f REQUIRED)
find_package(hwy 1.2 REQUIRED)
target_include_directories(wick_signal_cpu SYSTEM PRIVATE ${WICK_FFTW_INCLUDE})
target_link_libraries(wick_signal_cpu PRIVATE hwy::hwy ${WICK_FFTW_DOUBLE} ${WICK_FFTW_FLOAT})

if(WICK_CUDA)
  set(cuda ${PROJECT_SOURCE_DIR}/cuda)
  set(embedded "")
  embed(signal_kernels ../core/host_device.h ../core/half.h ../core/element.h ../portable/functions/signature.h
        ../portable/functions/arithmetic.h ../portable/small/scalar.h ../portable/signal/volumes.h
        ../portable/signal/hermitian.h ../portable/signal/filter.h ../portable/signal/frames.h ../portable/signal/blocks.h
        ../portable/signal/correlation.h ${cuda}/pointwise/arguments.h ${cuda}/signal/launches.h
        ${cuda}/signal/pieces.cuh ${cuda}/signal/staging.cuh ${cuda}/signal/direct.cuh)
  file(CONFIGURE OUTPUT embedded_signal.h @ONLY CONTENT "#pragma once\nnamespace embedded {\n@embedded@}\n")

  # It reaches CUDA only through wick and cuFFT, and so needs no runtime of its own.
  find_package(CUDAToolkit REQUIRED)
  file(GLOB cuda_sources CONFIGURE_DEPENDS ${cuda}/signal/*.cpp)
  wick_add_part(wick_signal_cuda ${cuda_sources})
  target_include_directories(wick_signal_cuda PRIVATE ${cuda} ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(wick_signal_cuda PRIVATE CUDA::cufft)
endif()
