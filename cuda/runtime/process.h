// CUDA at the edges of a process's life: in a child after `fork`, and during `exit`.
#pragma once

namespace wick::detail::cuda {

/// Whether this is a child of a process that had started CUDA. It can use no GPU, and the locks here may be held for
/// ever.
bool is_forked() noexcept;

/// Call it before CUDA starts. `is_forked` is true in each child that is forked afterwards.
void note_cuda_started() noexcept;

/// While one lives, the thread is in NVIDIA's libraries, which are not shut down meanwhile. Once they are, a thread
/// other than the exiting one stops here, and waits for the process to end.
class CudaCall {
 public:
  CudaCall() noexcept;
  CudaCall(const CudaCall&) = delete;
  CudaCall& operator=(const CudaCall&) = delete;
  ~CudaCall();
};

}  // namespace wick::detail::cuda
