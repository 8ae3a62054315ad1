// One GPU: its limits, and what wick keeps for it.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "core/runtime.h"
#include "process.h"
#include "status.h"

struct CUctx_st;  // NOLINT(readability-identifier-naming): a CUcontext points to this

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

  /// Frees that must wait for a stream capture of the application's to end. Each returns whether it could be done.
  std::mutex postponed_mutex;
  std::vector<std::function<bool()>> postponed;

  /// The memory of HostFlags that are not in use: no more than there were checked calls at once.
  std::mutex flags_mutex;
  std::vector<std::shared_ptr<Memory>> spare_flags;
};

struct Gpu {
  static constexpr int most = 64;

  int index;
  int architecture;  ///< such as 90. Code is compiled for it, and methods go by the features below
  int multiprocessors;
  int shared_memory_limit;  ///< for a block that opts in
  std::array<int, 3> largest_grid;
  std::array<int, 3> largest_block;
  size_t total_memory;
  bool has_fast_doubles;   ///< whether they run at half the rate of floats, and not at a 32nd or less
  bool has_half_cores;     ///< tensor cores that take 16 x 8 x 16 halves, and asynchronous copies: from Ampere on
  bool has_clusters;       ///< of thread blocks: from Hopper on
  bool has_warpgroups;     ///< that multiply on the tensor cores: Hopper alone
  bool can_pin_own_pages;  ///< whether kernels reach registered host memory by its own address
  CUctx_st* context;       ///< the primary one
  cudaMemPool_t pool;      ///< null if the GPU has no pools
  /// Frees memory once several streams are done with it, so that none of them has to wait for another.
  cudaStream_t free_stream;
  std::shared_ptr<StreamState> default_stream;
  std::shared_ptr<GpuUsage> usage;

  /// Whether it has the tensor cores of an H100, for doubles too.
  bool has_hopper_cores() const { return has_warpgroups && has_fast_doubles; }

  /// Waits for all its work. This thread must not be capturing a graph.
  cudaError_t synchronize() const;

  /// Whether the pointer is to this GPU's memory, or to pinned or managed memory.
  bool can_reach(const void* pointer) const;

  /// Throws DeviceError if there is no such GPU.
  static Gpu& at(int index);

  /// For work that any GPU can do: the thread's current one, unless wick has used only others.
  static Gpu& any();

  /// Frees a block once the stream has run what it has been given.
  void free(void* block, cudaStream_t stream) const noexcept;

  /// Calls `release()`, and again later for as long as it returns false.
  template <class Release>
  void release_when_possible(Release release) const {
    if (is_forked() || release()) return;
    const std::scoped_lock lock(usage->postponed_mutex);
    usage->postponed.emplace_back(std::move(release));
  }

  void retry_releases() const;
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

  /// Null if it has not been made.
  T* find(int index) const { return slots_.at(index); }

 private:
  std::array<std::atomic<T*>, Gpu::most> slots_{};
  std::mutex mutex_;
};

/// Every call of CUDA is within one. It makes the GPU's context current, and then puts back the thread's. Only
/// the first GPU's stays where there was none; cudaSetDevice would open another. It also exempts the thread from the
/// restrictions of the application's stream captures, which a call such as cudaMalloc would otherwise ruin.
class DeviceScope {
 public:
  explicit DeviceScope(const Gpu& gpu) noexcept;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  CudaCall call_;
  const Gpu* outer_gpu_;
  int outer_capture_mode_;
  bool must_pop_ = false;
};

}  // namespace wick::detail::cuda
