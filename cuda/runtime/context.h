// What one backend call runs in.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "backend/array.h"
#include "gpu.h"

namespace wick::detail::cuda {

/// Makes the GPU current, finds the thread's stream, and holds the call's temporary memory.
class Context {
 public:
  /// `arrays` are those that the call touches; null ones are skipped.
  explicit Context(const Gpu& gpu, std::initializer_list<const Array*> arrays = {});

  const Gpu& gpu() const { return gpu_; }
  cudaStream_t stream() const { return stream_; }

  /// Never null. It lasts for the work that is queued while this context lives.
  template <class T = std::byte>
  T* scratch(int64_t count) {
    return static_cast<T*>(scratch_bytes(std::max<int64_t>(count, 1) * sizeof(T)));
  }

  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), int64_t blocks, int threads, size_t shared_bytes,
              std::type_identity_t<Parameters>... arguments) const {
    void* addresses[] = {&arguments...};
    launch(reinterpret_cast<const void*>(kernel), blocks, threads, shared_bytes, addresses);
  }

  void launch(const void* kernel, int64_t blocks, int threads, size_t shared_bytes, void** arguments) const;

 private:
  void* scratch_bytes(size_t bytes);

  const Gpu& gpu_;
  DeviceScope scope_;
  cudaStream_t stream_;
  std::vector<std::shared_ptr<Memory>> scratch_;
};

}  // namespace wick::detail::cuda
