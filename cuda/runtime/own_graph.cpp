// A graph of Graph::capture. Work is captured on a stream of its own, and replayed on any.
#include <exception>

#include "graph.h"
#include "memory.h"

namespace wick::detail {
namespace cuda {
namespace {

// NOLINTNEXTLINE(misc-multiple-inheritance)
class OwnGraph final : public CapturedGraph, public GraphImpl {
 public:
  OwnGraph(const Gpu& gpu, const std::function<void()>& work);
  ~OwnGraph() override;

  void replay() override;
  void pause(const std::function<void()>& work) override;
  void update_last_node(NodeUpdate update) override;

 private:
  class Capture;

  struct Destroyer {
    void operator()(cudaGraph_t graph) const { ignore(cudaGraphDestroy(graph)); }
    void operator()(cudaGraphExec_t graph) const { ignore(cudaGraphExecDestroy(graph)); }
  };

  explicit OwnGraph(const Gpu& gpu) : CapturedGraph(gpu) {}

  std::shared_ptr<Memory> new_block(int64_t bytes) override;

  Capture* capture_ = nullptr;
  std::vector<std::pair<cudaGraphNode_t, NodeUpdate>> updates_;
  std::unique_ptr<CUgraph_st, Destroyer> graph_;
  std::unique_ptr<CUgraphExec_st, Destroyer> executable_;
  std::mutex replaying_;
};

/// While it lives, the thread's work on the GPU goes into the graph.
class OwnGraph::Capture {
 public:
  explicit Capture(OwnGraph& captured)
      : outer(StreamState::current(captured.gpu())),
        stream(StreamState::make(captured.gpu(), StreamState::Origin::ForCapture)),
        captured_(captured),
        lock_(captured.gpu().usage->captures),
        previous_(stream->enter()) {
    const DeviceScope scope(captured.gpu());
    // The relaxed mode lets the thread allocate and load kernels meanwhile, and restricts no other thread.
    const cudaError_t status = cudaStreamBeginCapture(stream->handle(), cudaStreamCaptureModeRelaxed);
    if (status != cudaSuccess) stream->leave(previous_);
    check(status, "start a capture");
    stream->set_own_graph(&captured);
    captured.capture_ = this;
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  /// Leaves no graph if CUDA has given the capture up.
  ~Capture() {
    const DeviceScope scope(captured_.gpu());
    cudaGraph_t graph = nullptr;
    ignore(cudaStreamEndCapture(stream->handle(), &graph));
    captured_.graph_.reset(graph);
    captured_.capture_ = nullptr;
    stream->set_own_graph(nullptr);
    stream->leave(previous_);
  }

  void pause(const std::function<void()>& work) {
    cudaStreamCaptureStatus status{};
    const cudaGraphNode_t* latest = nullptr;
    size_t count = 0;
    check(cudaStreamGetCaptureInfo(stream->handle(), &status, nullptr, nullptr, &latest, nullptr, &count),
          "look at a capture");
    const std::vector dependencies(latest, latest + count);
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(stream->handle(), &graph), "pause a capture");
    lock_.unlock();
    std::exception_ptr failure;
    try {
      const std::scoped_lock alone(captured_.gpu().usage->captures);
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    lock_.lock();
    check(cudaStreamBeginCaptureToGraph(stream->handle(), graph, dependencies.data(), nullptr, count,
                                        cudaStreamCaptureModeRelaxed),
          "resume a capture");
    if (failure) std::rethrow_exception(failure);
  }

  StreamState& outer;
  std::shared_ptr<StreamState> stream;

 private:
  OwnGraph& captured_;
  std::shared_lock<std::shared_mutex> lock_;
  StreamImpl* previous_;
};

// It delegates, so that the destructor runs if it throws.
OwnGraph::OwnGraph(const Gpu& gpu, const std::function<void()>& work) : OwnGraph(gpu) {
  StreamState::current(gpu).refuse_in_capture("starts another capture");
  {
    const Capture capture(*this);
    work();
  }
  const DeviceScope scope(gpu);
  if (!graph_) throw_status(cudaErrorStreamCaptureInvalidated, "capture a graph");
  finish();
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph_.get()), "instantiate a graph");
  executable_.reset(executable);
  StreamState::current(gpu).synchronize();  // so that any stream may use the memory
}

OwnGraph::~OwnGraph() {
  const DeviceScope scope(gpu());
  executable_.reset();
  graph_.reset();
}

void OwnGraph::pause(const std::function<void()>& work) { capture_->pause(work); }

std::shared_ptr<Memory> OwnGraph::new_block(int64_t bytes) { return cuda::allocate(capture_->outer, bytes); }

void OwnGraph::update_last_node(NodeUpdate update) {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* latest = nullptr;
  size_t count = 0;
  check(cudaStreamGetCaptureInfo(capture_->stream->handle(), &status, nullptr, nullptr, &latest, nullptr, &count),
        "look at a capture");
  updates_.emplace_back(latest[0], std::move(update));
}

void OwnGraph::replay() {
  const StreamState& stream = StreamState::current(gpu());
  stream.refuse_in_capture("replays another graph");
  const DeviceScope scope(gpu());
  stream.refuse_foreign_capture();
  const std::scoped_lock lock(replaying_);
  record_stream();
  for (const auto& [node, update] : updates_) update(executable_.get(), node);
  check(cudaGraphLaunch(executable_.get(), stream.handle()), "launch a graph");
}

}  // namespace
}  // namespace cuda

std::shared_ptr<GraphImpl> capture_graph(int gpu_index, void (*run)(void* work), void* work) {
  return std::make_shared<cuda::OwnGraph>(cuda::Gpu::at(gpu_index), [&] { run(work); });
}

}  // namespace wick::detail
