#include "recording.h"

#include <map>

#include "memory.h"

namespace wick::detail {
namespace cuda {

/// Those that the work captured so far is done with, by size. Any thread may drop a tensor.
struct Recording::SpareBlocks {
  std::mutex mutex;
  std::multimap<int64_t, std::shared_ptr<Memory>> blocks;
};

/// A tensor's hold on a block. If that ends within the capture, later work may have the block.
class Recording::Lease final : public Memory {
 public:
  Lease(std::shared_ptr<Memory> block, int64_t bytes, std::weak_ptr<SpareBlocks> spares)
      : Memory(block->data(), bytes), block_(std::move(block)), spares_(std::move(spares)) {}

  ~Lease() override {
    if (const auto spares = spares_.lock()) {
      const std::scoped_lock lock(spares->mutex);
      spares->blocks.emplace(block_->size(), block_);
    }
  }

  void note_use() override { block_->note_use(); }

 private:
  std::shared_ptr<Memory> block_;
  std::weak_ptr<SpareBlocks> spares_;
};

/// While it lives, the thread's work on the GPU goes into the graph.
class Recording::Capture {
 public:
  explicit Capture(Recording& recording)
      : outer(StreamState::current(recording.gpu_)),
        stream(StreamState::make(recording.gpu_, StreamState::Origin::ForCapture)),
        recording_(recording),
        lock_(recording.gpu_.usage->captures),
        previous_(stream->enter()) {
    // The relaxed mode lets the thread allocate and load kernels meanwhile, and restricts no other thread.
    const cudaError_t status = cudaStreamBeginCapture(stream->handle(), cudaStreamCaptureModeRelaxed);
    if (status != cudaSuccess) stream->leave(previous_);
    check(status, "start a capture");
    stream->set_recording(&recording);
    recording.capture_ = this;
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  /// Leaves no graph if CUDA has given the capture up.
  ~Capture() {
    cudaGraph_t graph = nullptr;
    ignore(cudaStreamEndCapture(stream->handle(), &graph));
    recording_.graph_.reset(graph);
    recording_.capture_ = nullptr;
    stream->set_recording(nullptr);
    stream->leave(previous_);
  }

  StreamState& outer;
  std::shared_ptr<StreamState> stream;
  std::shared_ptr<SpareBlocks> spares = std::make_shared<SpareBlocks>();

 private:
  Recording& recording_;
  std::shared_lock<std::shared_mutex> lock_;
  Queue* previous_;
};

Recording::Recording(const Gpu& gpu, const std::function<void()>& work) : gpu_(gpu) {
  StreamState::current(gpu).refuse_in_capture("starts another capture");
  {
    const Capture capture(*this);
    work();
  }
  if (!graph_) throw_status(cudaErrorStreamCaptureInvalidated, "capture a graph");
  const DeviceScope scope(gpu.index);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph_.get()), "instantiate a graph");
  executable_.reset(executable);
  StreamState::current(gpu).synchronize();  // so that any stream may use the memory
}

std::shared_ptr<Memory> Recording::allocate(int64_t bytes) {
  SpareBlocks& spares = *capture_->spares;
  std::shared_ptr<Memory> block;
  {
    const std::scoped_lock lock(spares.mutex);
    const auto fitting = spares.blocks.lower_bound(bytes);
    if (fitting != spares.blocks.end() && fitting->first / 2 <= bytes) block = spares.blocks.extract(fitting).mapped();
  }
  if (!block) use(block = cuda::allocate(capture_->outer, bytes));
  return std::make_shared<Lease>(std::move(block), bytes, capture_->spares);
}

void Recording::amend_last_launch(Amendment amendment) {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* latest = nullptr;
  size_t count = 0;
  check(cudaStreamGetCaptureInfo(capture_->stream->handle(), &status, nullptr, nullptr, &latest, nullptr, &count),
        "look at a capture");
  amendments_.emplace_back(latest[0], std::move(amendment));
}

void Recording::replay() {
  const StreamState& stream = StreamState::current(gpu_);
  stream.refuse_in_capture("replays another graph");
  stream.refuse_foreign_capture();
  const DeviceScope scope(gpu_.index);
  const std::scoped_lock lock(mutex_);
  for (const auto& memory : memories_) memory->note_use();
  for (const auto& [node, amend] : amendments_) amend(executable_.get(), node);
  check(cudaGraphLaunch(executable_.get(), stream.handle()), "launch a graph");
}

}  // namespace cuda

std::shared_ptr<Replayer> capture(int gpu_index, void (*run)(void* work), void* work) {
  return std::make_shared<cuda::Recording>(cuda::Gpu::at(gpu_index), [&] { run(work); });
}

}  // namespace wick::detail
