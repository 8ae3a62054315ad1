// The caching allocator. Small blocks are reused straight from a list for each stream; the rest go through the GPU's
// stream-ordered pool. A block is reused only behind the work of every stream that used it.
#pragma once

#include "core/array.h"
#include "gpu.h"

namespace wick::detail::cuda {

/// For the thread's current stream.
std::shared_ptr<Memory> allocate(const Gpu& gpu, int64_t bytes);

/// For that stream, also while a graph is being captured.
std::shared_ptr<Memory> allocate(StreamState& stream, int64_t bytes);

/// A word of pinned memory, at first 0, that kernels may set. The host must wait for them before it drops this.
class HostFlag {
 public:
  explicit HostFlag(const Gpu& gpu);
  HostFlag(const HostFlag&) = delete;
  HostFlag& operator=(const HostFlag&) = delete;
  ~HostFlag();

  int* address() const { return reinterpret_cast<int*>(memory_->data()); }

 private:
  GpuUsage& usage_;
  std::shared_ptr<Memory> memory_;
};

/// Gives back the pinned memory that is not in use.
void release_pinned(const Gpu& gpu);

/// In use or cached.
int64_t pinned_bytes();

}  // namespace wick::detail::cuda
