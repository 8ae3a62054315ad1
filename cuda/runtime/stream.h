// A stream, with the small blocks that were last used on it.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "core/runtime.h"
#include "gpu.h"

namespace wick::detail::cuda {

class CapturedGraph;

/// Throws ValueError. In the message, the reason follows the word "it".
[[noreturn]] void refuse_to_capture(const char* reason);

/// Memory that was used on the stream keeps this alive, which may be after a borrowed stream has been destroyed.
/// So the stream itself is touched only while some thread has it as its current one.
class StreamState final : public StreamImpl, public std::enable_shared_from_this<StreamState> {
 public:
  enum class Origin : uint8_t { Default, Created, Borrowed, ForCapture };

  /// Cached blocks have 512 bytes, 1024, and so on, to 1 MiB.
  static constexpr int size_classes = 12;

  StreamState(const Gpu& gpu, Origin origin, cudaStream_t borrowed);
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState() override;

  static std::shared_ptr<StreamState> make(const Gpu& gpu, Origin origin, cudaStream_t borrowed = nullptr);

  /// Wraps the application's stream. Unless that is being captured, its wrappers share one state, and so one cache.
  static std::shared_ptr<StreamState> borrow(const Gpu& gpu, cudaStream_t stream);
  static StreamState& current(const Gpu& gpu);

  /// The GPU's live streams, except those made for a capture.
  static std::vector<std::shared_ptr<StreamState>> all(const Gpu& gpu);

  int gpu_index() const override { return gpu_.index; }
  cudaStream_t handle() const override { return stream_; }
  bool query() override;
  void synchronize() override;
  void wait_for(cudaEvent_t event) override;
  StreamImpl* enter() override;
  void leave(StreamImpl* previous) noexcept override;

  const Gpu& gpu() const { return gpu_; }

  /// The graph that the stream's work goes into, whoever began the capture, or null.
  CapturedGraph* captured_graph() { return can_application_capture() ? application_graph() : own_graph_; }

  /// Null unless Graph::capture is capturing the stream's work.
  CapturedGraph* own_graph() const { return own_graph_; }
  void set_own_graph(CapturedGraph* graph) { own_graph_ = graph; }

  // These call `refuse_to_capture`: in any capture of the stream, and in that of Graph::capture.
  void refuse_in_capture(const char* reason) const;
  void refuse_in_own_capture(const char* reason) const;

  /// Throws ValueError if the application is capturing it, or, for the default stream, one that it waits for.
  void refuse_foreign_capture() const;

  /// As `refuse_foreign_capture`, unless work can go into that capture.
  void require_usable() const;

  /// Null if the class has no block.
  void* take_cached(int size_class);

  /// False if the class is full.
  bool cache(void* block, int size_class) noexcept;

  // These three return false, with nothing done, while the application's capture hides the stream's earlier work.
  /// Returns a block, which no other stream has used, to the pool.
  bool free(void* block) noexcept;

  /// Makes another stream, or the calling thread, wait for the work that has been queued so far.
  bool make_wait(cudaStream_t other) noexcept;
  bool wait_for_work() noexcept;

  void free_cached() noexcept;

  /// The whole GPU has been waited for.
  void note_idle() noexcept;

  /// Whether it is no thread's current stream, and has run all that it got as one.
  bool is_retired() noexcept;

 private:
  static constexpr int blocks_in_class = 32;

  struct SizeClass {
    std::array<void*, blocks_in_class> blocks;
    int count;
  };

  bool can_application_capture() const { return origin_ == Origin::Created || origin_ == Origin::Borrowed; }
  CapturedGraph* application_graph();
  bool is_captured_by_application() const noexcept;
  bool record_work_done() noexcept;
  bool free_locked(void* block) noexcept;

  const Gpu& gpu_;
  cudaStream_t stream_;
  Origin origin_;
  uint64_t borrowed_id_ = UINT64_MAX;  ///< unlike an address, it is never used again
  CapturedGraph* own_graph_ = nullptr;
  std::weak_ptr<CapturedGraph> application_graph_;
  uint64_t application_capture_id_ = 0;
  std::mutex mutex_;
  int users_;
  cudaEvent_t work_done_ = nullptr;
  bool is_recorded_ = true;  ///< whether its last user could record that event
  std::array<SizeClass, size_classes> cache_{};
};

}  // namespace wick::detail::cuda
