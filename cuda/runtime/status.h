// CUDA's status codes, as exceptions.
#pragma once

#include <cuda_runtime_api.h>

namespace wick::detail::cuda {

[[noreturn]] void throw_status(cudaError_t status, const char* action);

/// `action` completes "failed to".
inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) throw_status(status, action);
}

/// Of a query about a stream or an event.
inline bool is_ready(cudaError_t status) {
  if (status != cudaErrorNotReady) check(status, "run the queued work");
  return status == cudaSuccess;
}

/// For destructors, which also run after the runtime has shut down. Keeps the error from surfacing in a later call.
inline void ignore(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();
}

}  // namespace wick::detail::cuda
