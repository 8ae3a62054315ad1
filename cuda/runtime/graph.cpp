#include "graph.h"

#include <algorithm>
#include <exception>
#include <map>

#include "core/error.h"
#include "memory.h"

namespace wick::detail {
namespace cuda {

namespace {

constinit std::atomic<uint64_t> capture_count = 0;

/// Calls `release_after_work` when it goes.
class LaterRelease {
 public:
  LaterRelease(const Gpu& gpu, std::function<void()> release) : gpu_(gpu), release_(std::move(release)) {}
  LaterRelease(const LaterRelease&) = delete;
  LaterRelease& operator=(const LaterRelease&) = delete;
  ~LaterRelease() { release_after_work(gpu_, std::move(release_)); }

 private:
  const Gpu& gpu_;
  std::function<void()> release_;
};

}  // namespace

uint64_t GraphOperand::captures_begun() noexcept { return capture_count.load(std::memory_order_relaxed); }

/// Those that the work captured so far is done with, by size. Any thread may drop a tensor.
struct CapturedGraph::SpareBlocks {
  std::mutex mutex;
  std::multimap<int64_t, std::shared_ptr<Memory>> blocks;
};

/// A tensor's memory from within a capture. If it is dropped before the capture ends, later work may reuse the block.
class CapturedGraph::GraphAllocation final : public GraphOperand {
 public:
  GraphAllocation(const Gpu& gpu, std::shared_ptr<Memory> block, int64_t bytes, std::weak_ptr<SpareBlocks> spares)
      : GraphOperand(block->data(), bytes), gpu_(gpu), block_(std::move(block)), spares_(std::move(spares)) {}

  ~GraphAllocation() override {
    if (const auto spares = spares_.lock()) {
      const std::scoped_lock lock(spares->mutex);
      spares->blocks.emplace(block_->size(), block_);
    }
  }

  void record_stream() override {
    CapturedGraph* later = StreamState::current(gpu_).captured_graph();
    if (later != nullptr && spares_.expired()) later->use(shared_from_this());
    block_->record_stream();
  }

 private:
  const Gpu& gpu_;
  std::shared_ptr<Memory> block_;
  std::weak_ptr<SpareBlocks> spares_;
};

/// While it lives, the thread's work on the GPU goes into the graph.
class CapturedGraph::Capture {
 public:
  explicit Capture(CapturedGraph& captured)
      : outer(StreamState::current(captured.gpu_)),
        stream(StreamState::make(captured.gpu_, StreamState::Origin::ForCapture)),
        captured_(captured),
        lock_(captured.gpu_.usage->captures),
        previous_(stream->enter()) {
    const DeviceScope scope(captured.gpu_);
    // The relaxed mode lets the thread allocate and load kernels meanwhile, and restricts no other thread.
    const cudaError_t status = cudaStreamBeginCapture(stream->handle(), cudaStreamCaptureModeRelaxed);
    if (status != cudaSuccess) stream->leave(previous_);
    check(status, "start a capture");
    stream->set_captured_graph(&captured);
    captured.capture_ = this;
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  /// Leaves no graph if CUDA has given the capture up.
  ~Capture() {
    const DeviceScope scope(captured_.gpu_);
    cudaGraph_t graph = nullptr;
    ignore(cudaStreamEndCapture(stream->handle(), &graph));
    captured_.graph_.reset(graph);
    captured_.capture_ = nullptr;
    stream->set_captured_graph(nullptr);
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
      const std::scoped_lock alone(captured_.gpu_.usage->captures);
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
  std::shared_ptr<SpareBlocks> spares = std::make_shared<SpareBlocks>();

 private:
  CapturedGraph& captured_;
  std::shared_lock<std::shared_mutex> lock_;
  StreamImpl* previous_;
};

CapturedGraph::CapturedGraph(const Gpu& gpu) : gpu_(gpu), number_(++capture_count) {}

// It delegates, so that the destructor runs if it throws.
CapturedGraph::CapturedGraph(const Gpu& gpu, const std::function<void()>& work) : CapturedGraph(gpu) {
  StreamState::current(gpu).refuse_in_capture("starts another capture");
  {
    const Capture capture(*this);
    work();
  }
  const DeviceScope scope(gpu);
  if (!graph_) throw_status(cudaErrorStreamCaptureInvalidated, "capture a graph");
  refuse_dropped_operands();
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph_.get()), "instantiate a graph");
  executable_.reset(executable);
  StreamState::current(gpu).synchronize();  // so that any stream may use the memory
}

CapturedGraph::~CapturedGraph() {
  for (const auto& memory : memories_) --memory->holding_graphs_;
  const DeviceScope scope(gpu_);
  executable_.reset();
  graph_.reset();
}

void release_after_work(const Gpu& gpu, std::function<void()> release) {
  if (is_forked()) return;
  // Within a capture nothing may wait, so the graph takes the release over.
  if (CapturedGraph* captured = StreamState::current(gpu).captured_graph())
    return captured->keep(std::make_shared<LaterRelease>(gpu, std::move(release)));
  gpu.release_when_possible([&gpu, release = std::move(release)] {
    const DeviceScope scope(gpu);
    // To wait for the whole GPU would ruin the application's captures.
    if (!std::ranges::all_of(StreamState::all(gpu), &StreamState::wait_for_work)) return false;
    release();
    return true;
  });
}

void outside_captures(const Gpu& gpu, const std::function<void()>& work) {
  if (CapturedGraph* captured = StreamState::current(gpu).captured_graph()) return captured->pause(work);
  const std::scoped_lock alone(gpu.usage->captures);
  work();
}

void CapturedGraph::pause(const std::function<void()>& work) { capture_->pause(work); }

void CapturedGraph::use(std::shared_ptr<GraphOperand> memory) {
  if (const auto [held, is_new] = memories_.insert(std::move(memory)); is_new) ++(*held)->holding_graphs_;
}

/// After `y = y + 1`, each replay would read the old y, which nobody can write any more.
void CapturedGraph::refuse_dropped_operands() const {
  for (const auto& memory : memories_) {
    if (memory->earlier_captures_ >= number_ || memory.use_count() > memory->holding_graphs_) continue;
    throw ValueError(
        "Graph::capture: the work uses a tensor and then drops it, so every replay would start from its old values; "
        "in place of y = y + 1, write y.assign(y + 1)");
  }
}

std::shared_ptr<Memory> CapturedGraph::allocate(int64_t bytes) {
  SpareBlocks& spares = *capture_->spares;
  std::shared_ptr<Memory> block;
  {
    const std::scoped_lock lock(spares.mutex);
    const auto fitting = spares.blocks.lower_bound(bytes);
    if (fitting != spares.blocks.end() && fitting->first / 2 <= bytes) block = spares.blocks.extract(fitting).mapped();
  }
  if (!block) (block = cuda::allocate(capture_->outer, bytes))->record_stream();
  return std::make_shared<GraphAllocation>(gpu_, std::move(block), bytes, capture_->spares);
}

void CapturedGraph::update_last_node(NodeUpdate update) {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* latest = nullptr;
  size_t count = 0;
  check(cudaStreamGetCaptureInfo(capture_->stream->handle(), &status, nullptr, nullptr, &latest, nullptr, &count),
        "look at a capture");
  updates_.emplace_back(latest[0], std::move(update));
}

void CapturedGraph::replay() {
  const StreamState& stream = StreamState::current(gpu_);
  stream.refuse_in_capture("replays another graph");
  const DeviceScope scope(gpu_);
  stream.refuse_foreign_capture();
  const std::scoped_lock lock(mutex_);
  for (const auto& memory : memories_) memory->record_stream();
  for (const auto& [node, update] : updates_) update(executable_.get(), node);
  check(cudaGraphLaunch(executable_.get(), stream.handle()), "launch a graph");
}

}  // namespace cuda

std::shared_ptr<GraphImpl> capture_graph(int gpu_index, void (*run)(void* work), void* work) {
  return std::make_shared<cuda::CapturedGraph>(cuda::Gpu::at(gpu_index), [&] { run(work); });
}

}  // namespace wick::detail
