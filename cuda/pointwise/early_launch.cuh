// Programmatic dependent launch: from Hopper on, a kernel may be launched while the one before it still runs.
#pragma once

namespace wick::detail::cuda {

/// The first statement of each kernel that `Context::launch_early` may launch.
__device__ __forceinline__ void wait_for_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace wick::detail::cuda
