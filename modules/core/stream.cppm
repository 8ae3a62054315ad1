// The order of GPU work: streams, events and graphs. Copies of each refer to the same one.
module;

#include <concepts>
#include <memory>

#include "../backend/gpu.h"
#include "../backend/trace.h"

export module wick:stream;

import :device;

export namespace wick {

class Event;

class Stream {
 public:
  /// A new stream. As with cudaStreamCreate, its work is ordered with the default stream's.
  explicit Stream(Cuda device) : queue_(detail::create_queue(device.index())) {}
  Stream() : Stream(Cuda{}) {}

  /// The application's own stream, which must stay alive while it is used through this.
  [[nodiscard]] static Stream borrow(CUstream_st* stream) { return Stream(detail::borrow_queue(stream)); }

  /// The stream that this thread's work goes to: the default stream, outside any StreamGuard.
  [[nodiscard]] static Stream current(Cuda device = {}) { return Stream(detail::current_queue(device.index())); }

  [[nodiscard]] Cuda device() const { return Cuda{queue_->gpu_index()}; }

  /// The cudaStream_t.
  [[nodiscard]] CUstream_st* native_handle() const { return queue_->handle(); }

  /// Whether all its work is done.
  [[nodiscard]] bool query() const { return queue_->is_done(); }
  void synchronize() const { queue_->synchronize(); }

  /// Its further work waits for the event, or for what the other stream has been given so far. The host does not.
  void wait(const Event& event) const;
  void wait(const Stream& other) const { detail::follow(*queue_, *other.queue_); }

 private:
  friend class Event;
  friend class StreamGuard;

  explicit Stream(std::shared_ptr<detail::Queue> queue) : queue_(std::move(queue)) {}

  std::shared_ptr<detail::Queue> queue_;
};

/// While it lives, this thread's work on the stream's GPU goes to that stream.
class [[nodiscard]] StreamGuard {
 public:
  [[nodiscard]] explicit StreamGuard(const Stream& stream) : queue_(stream.queue_), previous_(queue_->enter()) {}
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;
  ~StreamGuard() { queue_->leave(previous_); }

 private:
  std::shared_ptr<detail::Queue> queue_;
  detail::Queue* previous_;
};

/// A point in a stream's work. Until it is recorded, it counts as reached.
class Event {
 public:
  explicit Event(Cuda device) : marker_(detail::create_marker(device.index())) {}
  Event() : Event(Cuda{}) {}

  [[nodiscard]] Cuda device() const { return Cuda{marker_->gpu_index()}; }

  /// The cudaEvent_t.
  [[nodiscard]] CUevent_st* native_handle() const { return marker_->handle(); }

  /// Moves it to the end of what the stream, or the current one, has been given so far.
  void record(const Stream& stream) const { marker_->record(*stream.queue_); }
  void record() const { record(Stream::current(device())); }

  /// Whether it has been reached.
  [[nodiscard]] bool query() const { return marker_->is_reached(); }
  void synchronize() const { marker_->synchronize(); }

  /// Waits for both events, and gives the milliseconds from this one to `end`.
  [[nodiscard]] double elapsed_time(const Event& end) const { return marker_->milliseconds_to(*end.marker_); }

 private:
  std::shared_ptr<detail::Marker> marker_;
};

inline void Stream::wait(const Event& event) const { queue_->wait_for(event.native_handle()); }

/// GPU work that was captured once, and is launched as a whole.
class Graph {
 public:
  /// Calls `work`, and captures instead of running what this thread gives to the GPU meanwhile. The graph keeps
  /// the memory of all tensors that it uses, and those that `work` makes get their values from each replay.
  /// A call that cannot be captured throws ValueError. This waits for the current stream.
  template <std::invocable Work>
  [[nodiscard]] static Graph capture(Work work, Cuda device = {}) {
    return Graph(detail::capture(device.index(), run<Work>, &work));
  }

  /// Queues the work on the current stream. Random numbers are drawn anew.
  void replay() const {
    const detail::Traced traced("replay");
    replayer_->replay();
  }

  // Copying stands in for moving, so that no graph is ever empty.
  Graph(const Graph&) = default;
  Graph& operator=(const Graph&) = default;

 private:
  explicit Graph(std::shared_ptr<detail::Replayer> replayer) : replayer_(std::move(replayer)) {}

  template <class Work>
  static void run(void* work) {
    (*static_cast<Work*>(work))();
  }

  std::shared_ptr<detail::Replayer> replayer_;
};

}  // namespace wick
