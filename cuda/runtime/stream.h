// A stream, with the small blocks that were last used on it.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "backend/gpu.h"
#include "gpu.h"

namespace wick::detail::cuda {

/// Memory that was used on the stream keeps this alive, which may be after a borrowed stream has been destroyed.
/// So the stream itself is touched only while some thread has it as its current one.
class StreamState final : public Queue, public std::enable_shared_from_this<StreamState> {
 public:
  enum class Origin : uint8_t { Default, Created, Borrowed };

  /// Cached blocks have 512 bytes, 1024, and so on, to 1 MiB.
  static constexpr int size_classes = 12;

  StreamState(Gpu& gpu, cudaStream_t stream, Origin origin);
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState() override;

  static StreamState& current(const Gpu& gpu);

  int gpu_index() const override { return gpu_.index; }
  cudaStream_t handle() const override { return stream_; }
  void synchronize() override;
  Queue* enter() override;
  void leave(Queue* previous) noexcept override;

  const Gpu& gpu() const { return gpu_; }

  /// Null if the class has no block.
  void* take_cached(int size_class);

  /// False if the class is full.
  bool cache(void* block, int size_class) noexcept;

  /// Returns a block, which no other stream has used, to the pool.
  void free(void* block) noexcept;
  void free_cached() noexcept;

  /// Makes the GPU's reclaimer, or the calling thread, wait for the work that has been queued so far.
  void hold_back_reclaimer() noexcept;
  void wait_for_work() noexcept;

 private:
  static constexpr int blocks_in_class = 32;

  struct SizeClass {
    std::array<void*, blocks_in_class> blocks;
    int count;
  };

  void mark_work() noexcept;
  void free_locked(void* block) noexcept;

  Gpu& gpu_;
  cudaStream_t stream_;
  Origin origin_;
  std::mutex mutex_;
  int users_;
  cudaEvent_t work_done_ = nullptr;
  std::array<SizeClass, size_classes> cache_{};
};

}  // namespace wick::detail::cuda
