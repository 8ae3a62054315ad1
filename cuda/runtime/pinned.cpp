// Pinned host memory. Pinning is slow and unpinning waits for the GPU, so freed blocks are kept.
#include <bit>
#include <format>
#include <map>

#include "backend/error.h"
#include "memory.h"
#include "tracked_memory.h"

namespace wick::detail {
namespace cuda {
namespace {

/// Eight sizes between powers of two, so that blocks fit again and waste little.
int64_t block_size(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::max<uint64_t>(std::bit_floor<uint64_t>(bytes) / 8, 512));
  return ceil_div(std::min(bytes, int64_t{1} << 62), step) * step;
}

class SpareBlocks {
 public:
  /// Never destroyed, as static tensors may need it until the very end.
  static SpareBlocks& shared() {
    static auto* const blocks = new SpareBlocks;
    return *blocks;
  }

  void* take(int64_t bytes) {
    if (const std::scoped_lock lock(mutex_); auto spare = blocks_.extract(bytes)) return spare.mapped();
    for (const bool is_last_try : {false, true}) {
      if (is_last_try) {
        check(cudaStreamSynchronize(Gpu::at(current_gpu()).reclaimer), "finish the GPU's work");
        release();
      }
      void* block = nullptr;
      const cudaError_t status = cudaHostAlloc(&block, bytes, cudaHostAllocPortable);
      if (status == cudaSuccess) return block;
      ignore(status);
    }
    throw OutOfMemory(std::format("{} bytes of the CPU's memory cannot be pinned", bytes));
  }

  void give_back(void* block, int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    blocks_.emplace(bytes, block);
  }

  void release() {
    std::multimap<int64_t, void*> released;
    {
      const std::scoped_lock lock(mutex_);
      released.swap(blocks_);
    }
    for (const auto& [bytes, block] : released) check(cudaFreeHost(block), "unpin memory");
  }

 private:
  std::mutex mutex_;
  std::multimap<int64_t, void*> blocks_;
};

class Block {
 public:
  explicit Block(int64_t bytes) : bytes_(block_size(bytes)), data_(SpareBlocks::shared().take(bytes_)) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() { SpareBlocks::shared().give_back(data_, bytes_); }

  void* data() const { return data_; }

 private:
  int64_t bytes_;
  void* data_;
};

class PinnedMemory final : public TrackedMemory {
 public:
  PinnedMemory(const Gpu& gpu, std::unique_ptr<Block> block, int64_t bytes)
      : TrackedMemory(nullptr, block->data(), bytes), gpu_(gpu), block_(std::move(block)) {}

  ~PinnedMemory() override {
    if (!has_guests()) return;
    const auto drop = [](void* block) { delete static_cast<Block*>(block); };
    ignore(cudaLaunchHostFunc(after_last_use(gpu_), drop, block_.release()));
  }

  void note_use() override { note_use_on(Gpu::at(current_gpu())); }
  bool is_pinned() const override { return true; }

 private:
  const Gpu& gpu_;
  std::unique_ptr<Block> block_;
};

}  // namespace

void release_pinned() { SpareBlocks::shared().release(); }

}  // namespace cuda

std::shared_ptr<Memory> allocate_pinned(int64_t bytes) {
  const cuda::Gpu& gpu = cuda::Gpu::at(current_gpu());
  return std::make_shared<cuda::PinnedMemory>(gpu, std::make_unique<cuda::Block>(bytes), bytes);
}

}  // namespace wick::detail
