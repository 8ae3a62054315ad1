// The calls of the driver for which the runtime has nothing, or something slower. libcuda is not linked, so that
// programs start without it.
#pragma once

#include <cuda.h>

#include "status.h"

namespace wick::detail::cuda {

class Driver {
  template <class Function>
  static Function* find(const char* name) {
    void* function = nullptr;
    check(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableLegacyStream), "find the driver");
    return reinterpret_cast<Function*>(function);
  }

 public:
  /// There must be a GPU.
  static const Driver& get() {
    static const Driver driver;
    return driver;
  }

  decltype(&cuDevicePrimaryCtxRetain) retain_primary_context =
      find<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain");
  decltype(&cuCtxGetCurrent) current_context = find<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(&cuCtxPushCurrent) push_context = find<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent");
  decltype(&cuCtxPopCurrent) pop_context = find<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent");
  decltype(&cuStreamIsCapturing) is_capturing = find<decltype(cuStreamIsCapturing)>("cuStreamIsCapturing");
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_capture_mode =
      find<decltype(cuThreadExchangeStreamCaptureMode)>("cuThreadExchangeStreamCaptureMode");
};

}  // namespace wick::detail::cuda
