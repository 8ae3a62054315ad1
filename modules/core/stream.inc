// The order of GPU work: streams, events and graphs. Copies of each refer to the same one.

export namespace wick {

class Event;

class Stream {
 public:
  /// A new stream. As with cudaStreamCreate, its work is ordered with the default stream's.
  explicit Stream(Cuda device) : stream_(detail::create_stream(device.index())) {}
  Stream() : Stream(Cuda{}) {}

  /// The application's own stream, which must stay alive while it is used through this.
  [[nodiscard]] static Stream borrow(CUstream_st* stream) { return Stream(detail::borrow_stream(stream)); }

  /// The stream that this thread's work goes to: the default stream, outside any StreamGuard.
  [[nodiscard]] static Stream current(Cuda device = {}) { return Stream(detail::current_stream(device.index())); }

  /// The GPU that it belongs to.
  [[nodiscard]] Cuda device() const { return Cuda{stream_->gpu_index()}; }

  /// The cudaStream_t.
  [[nodiscard]] CUstream_st* native_handle() const { return stream_->handle(); }

  /// Whether all its work is done.
  [[nodiscard]] bool query() const { return stream_->query(); }

  /// Waits for all its work.
  void synchronize() const { stream_->synchronize(); }

  /// Its further work waits for the event. The host does not.
  void wait(const Event& event) const;

  /// Its further work waits for what the other stream has been given so far. The host does not.
  void wait(const Stream& other) const { detail::wait_for_stream(*stream_, *other.stream_); }

 private:
  friend class Event;
  friend class StreamGuard;

  explicit Stream(std::shared_ptr<detail::StreamImpl> stream) : stream_(std::move(stream)) {}

  std::shared_ptr<detail::StreamImpl> stream_;
};

/// While it lives, this thread's work on the stream's GPU goes to that stream.
class [[nodiscard]] StreamGuard {
 public:
  [[nodiscard]] explicit StreamGuard(const Stream& stream) : stream_(stream.stream_), previous_(stream_->enter()) {}
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;
  ~StreamGuard() { stream_->leave(previous_); }

 private:
  std::shared_ptr<detail::StreamImpl> stream_;
  detail::StreamImpl* previous_;
};

/// A point in a stream's work. Until it is recorded, it counts as reached.
class Event {
 public:
  explicit Event(Cuda device) : event_(detail::create_event(device.index())) {}
  Event() : Event(Cuda{}) {}

  /// The GPU that it belongs to.
  [[nodiscard]] Cuda device() const { return Cuda{event_->gpu_index()}; }

  /// The cudaEvent_t.
  [[nodiscard]] CUevent_st* native_handle() const { return event_->handle(); }

  /// Moves it to the end of what the stream has been given so far.
  void record(const Stream& stream) const { event_->record(*stream.stream_); }

  /// Records it on the current stream.
  void record() const { record(Stream::current(device())); }

  /// Whether it has been reached.
  [[nodiscard]] bool query() const { return event_->query(); }

  /// Waits until it has been reached.
  void synchronize() const { event_->synchronize(); }

  /// Waits for both events, and gives the milliseconds from this one to `end`.
  [[nodiscard]] double elapsed_time(const Event& end) const { return event_->elapsed_time(*end.event_); }

 private:
  std::shared_ptr<detail::EventImpl> event_;
};

inline void Stream::wait(const Event& event) const { stream_->wait_for(event.native_handle()); }

/// GPU work that was captured once, and is launched as a whole.
class Graph {
 public:
  /// Calls `work`, and captures instead of running what this thread gives to the GPU meanwhile. The graph keeps
  /// the memory of all tensors that it uses, and those that `work` makes get their values from each replay.
  /// A call that cannot be captured throws ValueError. This waits for the current stream.
  template <std::invocable Work>
  [[nodiscard]] static Graph capture(Work work, Cuda device = {}) {
    return Graph(detail::capture_graph(device.index(), run<Work>, &work));
  }

  /// Queues the work on the current stream. Random numbers are drawn anew.
  void replay() const {
    const detail::TraceScope traced("replay");
    graph_->replay();
  }

  // Copying stands in for moving, so that no graph is ever empty.
  Graph(const Graph&) = default;
  Graph& operator=(const Graph&) = default;

 private:
  explicit Graph(std::shared_ptr<detail::GraphImpl> graph) : graph_(std::move(graph)) {}

  template <class Work>
  static void run(void* work) {
    (*static_cast<Work*>(work))();
  }

  std::shared_ptr<detail::GraphImpl> graph_;
};

}  // namespace wick
