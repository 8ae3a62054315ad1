#include "graph.h"

#include <algorithm>
#include <map>

#include "core/error.h"

namespace wick::detail::cuda {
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
    if (later != nullptr && later->spares_ != spares_.lock()) later->use(shared_from_this());
    block_->record_stream();
  }

 private:
  const Gpu& gpu_;
  std::shared_ptr<Memory> block_;
  std::weak_ptr<SpareBlocks> spares_;
};

CapturedGraph::CapturedGraph(const Gpu& gpu)
    : gpu_(gpu), number_(++capture_count), spares_(std::make_shared<SpareBlocks>()) {}

CapturedGraph::~CapturedGraph() {
  for (const auto& memory : memories_) --memory->holding_graphs_;
}

void CapturedGraph::use(std::shared_ptr<GraphOperand> memory) {
  const std::scoped_lock lock(mutex_);
  if (const auto [held, is_new] = memories_.insert(std::move(memory)); is_new) ++(*held)->holding_graphs_;
}

void CapturedGraph::keep(std::shared_ptr<const void> kernel_or_plan) {
  const std::scoped_lock lock(mutex_);
  kernels_.insert(std::move(kernel_or_plan));
}

void CapturedGraph::record_stream() const {
  for (const auto& memory : memories_) memory->record_stream();
}

/// After `y = y + 1`, each replay would read the old y, which nobody can write any more.
void CapturedGraph::finish() {
  spares_.reset();
  for (const auto& memory : memories_) {
    if (memory->earlier_captures_ >= number_ || memory.use_count() > memory->holding_graphs_) continue;
    throw ValueError(
        "Graph::capture: the work uses a tensor and then drops it, so every replay would start from its old values; "
        "in place of y = y + 1, write y.assign(y + 1)");
  }
}

std::shared_ptr<Memory> CapturedGraph::allocate(int64_t bytes) {
  SpareBlocks& spares = *spares_;
  std::shared_ptr<Memory> block;
  {
    const std::scoped_lock lock(spares.mutex);
    const auto fitting = spares.blocks.lower_bound(bytes);
    if (fitting != spares.blocks.end() && fitting->first / 2 <= bytes) block = spares.blocks.extract(fitting).mapped();
  }
  if (!block) (block = new_block(bytes))->record_stream();
  return std::make_shared<GraphAllocation>(gpu_, std::move(block), bytes, spares_);
}

void release_after_work(const Gpu& gpu, std::function<void()> release) {
  if (is_forked()) return;
  // Within a capture nothing may wait, so the graph takes the release over.
  if (CapturedGraph* captured = StreamState::current(gpu).own_graph())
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

}  // namespace wick::detail::cuda
