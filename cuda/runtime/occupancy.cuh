// What launch bounds may ask of the architecture that is being compiled for.
#pragma once

namespace wick::detail::cuda {

/// A multiprocessor holds at least so many.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
inline constexpr int resident_threads = 2048;
#else
inline constexpr int resident_threads = 1024;
#endif

}  // namespace wick::detail::cuda
