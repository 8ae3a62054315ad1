// One GPU: its limits, and what wick keeps for it.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "backend/gpu.h"
#include "status.h"

namespace wick::detail::cuda {

class StreamState;

/// What changes as a GPU is used.
struct GpuUsage {
  std::atomic<int64_t> allocated_bytes;
  std::atomic<int64_t> peak_bytes;
  std::atomic<int64_t> limit_bytes;
  std::atomic<int64_t> allocation_count;
  std::mutex streams_mutex;
  std::vector<std::weak_ptr<StreamState>> streams;
  std::mutex borrowing;  ///< so that a stream that two threads borrow gets one state
  /// Shared by the threads that capture graphs, as waiting for the whole GPU would spoil those.
  std::shared_mutex captures;
};

struct Gpu {
  static constexpr int most = 64;

  int index;
  int architecture;  ///< such as 90
  int multiprocessors;
  int shared_memory_limit;  ///< for a block that opts in
  std::array<int, 3> largest_grid;
  std::array<int, 3> largest_block;
  size_t total_memory;
  cudaMemPool_t pool;
  /// Frees memory once several streams are done with it, so that none of them has to wait for another.
  cudaStream_t reclaimer;
  std::shared_ptr<StreamState> default_stream;
  std::shared_ptr<GpuUsage> usage;

  /// Waits for all its work. This thread must not be capturing a graph.
  cudaError_t synchronize() const;

  /// Whether the pointer is to this GPU's memory, or to pinned or managed memory.
  bool can_reach(const void* pointer) const;

  /// Throws DeviceError if there is no such GPU.
  static Gpu& at(int index);
};

/// A T for each GPU, made on first use. It is never destroyed, as static tensors may need it until the very end.
template <class T>
class ForEachGpu {
 public:
  template <class Make>
  T& get(int index, const Make& make) {
    std::atomic<T*>& slot = slots_.at(index);
    if (slot == nullptr) {
      const std::scoped_lock lock(mutex_);
      if (slot == nullptr) slot = make();
    }
    return *slot;
  }

 private:
  std::array<std::atomic<T*>, Gpu::most> slots_{};
  std::mutex mutex_;
};

/// Makes a GPU the thread's current one while it lives.
class DeviceScope {
 public:
  explicit DeviceScope(int index) noexcept {
    if (gpu_count() == 1) return;
    ignore(cudaGetDevice(&previous_));
    if (previous_ == index) {
      previous_ = -1;
    } else {
      ignore(cudaSetDevice(index));
    }
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (previous_ >= 0) ignore(cudaSetDevice(previous_));
  }

 private:
  int previous_ = -1;
};

}  // namespace wick::detail::cuda
