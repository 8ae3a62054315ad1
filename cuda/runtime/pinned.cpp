// Pinned host memory. Pinning is slow and unpinning waits for the GPU, so freed blocks are kept, up to a limit.
#include <sys/mman.h>
#include <sys/utsname.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <list>
#include <optional>

#include "core/error.h"
#include "core/fork.h"
#include "core/format_text.h"
#include "memory.h"
#include "tracked_memory.h"

namespace wick::detail {
namespace cuda {
namespace {

constinit std::atomic<int64_t> all_pinned_bytes = 0;

/// Eight sizes between powers of two, so that blocks fit again and waste little.
int64_t block_size(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::max<uint64_t>(std::bit_floor<uint64_t>(bytes) / 8, 4096));
  return ceil_div(std::clamp<int64_t>(bytes, 1, int64_t{1} << 62), step) * step;
}

/// Before 5.12, the parent's next write after a fork could move its page away from under the GPU.
bool does_fork_copy_pinned_pages() {
  utsname system{};
  return uname(&system) == 0 && strverscmp(system.release, "5.12") >= 0;
}

/// Where it can, it pins private pages of its own. Those of cudaHostAlloc are shared with a child after a fork.
class Block {
 public:
  /// It holds null if there is no room.
  Block(const Gpu& gpu, int64_t bytes)
      : gpu_(gpu), bytes_(bytes), is_registered_(gpu.can_pin_own_pages && does_fork_copy_pinned_pages()) {
    const DeviceScope scope(gpu);
    if (!is_registered_) {
      ignore(cudaHostAlloc(&data_, bytes, cudaHostAllocPortable));
    } else if (void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
               pages != MAP_FAILED) {
      madvise(pages, bytes, MADV_HUGEPAGE);
      const cudaError_t status = cudaHostRegister(pages, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped);
      ignore(status);
      if (status == cudaSuccess) data_ = pages;
      if (status != cudaSuccess) munmap(pages, bytes);
    }
    if (data_ != nullptr) all_pinned_bytes += bytes;
  }

  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  ~Block() {
    if (data_ == nullptr || is_forked()) return;
    const DeviceScope scope(gpu_);
    ignore(is_registered_ ? cudaHostUnregister(data_) : cudaFreeHost(data_));
    if (is_registered_) munmap(data_, bytes_);
    all_pinned_bytes -= bytes_;
  }

  void* data() const { return data_; }
  int64_t size() const { return bytes_; }

 private:
  const Gpu& gpu_;
  int64_t bytes_;
  bool is_registered_;
  void* data_ = nullptr;
};

/// Blocks move between lists, which calls neither CUDA nor the allocator.
using Blocks = std::list<Block>;

class SpareBlocks {
 public:
  static constexpr int64_t most_bytes = int64_t{512} << 20;
  static constexpr int64_t most_blocks = 1024;

  /// Never destroyed, as static tensors may need it until the very end.
  static SpareBlocks& shared() {
    static auto* const blocks = new SpareBlocks;
    return *blocks;
  }

  /// One block.
  Blocks take(const Gpu& gpu, int64_t bytes) {
    Blocks taken;
    {
      const ForkSafeLock<SpareBlocks> lock;
      const auto fits = [&](const Block& block) { return block.size() >= bytes && block.size() / 2 < bytes; };
      if (const auto spare = std::ranges::find_if(blocks_, fits); spare != blocks_.end()) move_out(spare, taken);
    }
    if (!taken.empty()) return taken;
    make_room(bytes);
    if (taken.emplace_back(gpu, bytes).data() != nullptr) return taken;
    release_pinned(gpu);
    taken.clear();
    if (taken.emplace_back(gpu, bytes).data() != nullptr) return taken;
    throw OutOfMemory(format_text("{} bytes of the CPU's memory cannot be pinned", bytes));
  }

  /// A stream's callback may call this.
  void give_back(Blocks& one) {
    const ForkSafeLock<SpareBlocks> lock;
    bytes_ += one.front().size();
    blocks_.splice(blocks_.begin(), one);
  }

  /// Unpins the oldest blocks, until one more keeps the limits or none is left. With no size, only their number counts.
  void make_room(std::optional<int64_t> bytes) {
    Blocks unpinned;  // outlives the lock
    const ForkSafeLock<SpareBlocks> lock;
    while (!blocks_.empty() && ((bytes && bytes_ + *bytes > most_bytes) || std::ssize(blocks_) >= most_blocks))
      move_out(std::prev(blocks_.end()), unpinned);
  }

 private:
  void move_out(Blocks::iterator block, Blocks& target) {
    bytes_ -= block->size();
    target.splice(target.end(), blocks_, block);
  }

  Blocks blocks_;  ///< the newest first
  int64_t bytes_ = 0;
};

class PinnedMemory final : public TrackedMemory {
 public:
  PinnedMemory(const Gpu& gpu, Blocks block, int64_t bytes)
      : TrackedMemory(nullptr, block.front().data(), bytes), gpu_(gpu), block_(std::move(block)) {}

  ~PinnedMemory() override {
    // A small block does not drive out a large one that is used again and again.
    const int64_t bytes = block_.front().size();
    SpareBlocks::shared().make_room(bytes < SpareBlocks::most_bytes / SpareBlocks::most_blocks ? std::nullopt
                                                                                               : std::optional(bytes));
    if (users_.others.empty() || is_forked()) {
      SpareBlocks::shared().give_back(block_);
      return;
    }
    Blocks* const owned = std::make_unique<Blocks>(std::move(block_)).release();  // by the callback
    gpu_.release_when_possible([&gpu = gpu_, users = std::move(users_), owned] {
      const DeviceScope scope(gpu);
      if (!users.make_free_stream_wait(gpu)) return false;
      const auto give_back = [](void* one) {
        SpareBlocks::shared().give_back(*std::unique_ptr<Blocks>(static_cast<Blocks*>(one)));
      };
      ignore(cudaLaunchHostFunc(gpu.free_stream, give_back, owned));
      return true;
    });
  }

  void record_stream() override {
    if (!is_forked()) record_stream_on(Gpu::any());
  }
  bool is_pinned() const override { return true; }

 private:
  const Gpu& gpu_;
  Blocks block_;
};

}  // namespace

HostFlag::HostFlag(const Gpu& gpu) : usage_(*gpu.usage) {
  if (const std::scoped_lock lock(usage_.flags_mutex); !usage_.spare_flags.empty()) {
    memory_ = std::move(usage_.spare_flags.back());
    usage_.spare_flags.pop_back();
  }
  if (!memory_) memory_ = allocate_pinned(sizeof(int));
  *address() = 0;
}

HostFlag::~HostFlag() {
  const std::scoped_lock lock(usage_.flags_mutex);
  usage_.spare_flags.push_back(std::move(memory_));
}

void release_pinned(const Gpu& gpu) {
  const DeviceScope scope(gpu);
  {
    const std::scoped_lock lock(gpu.usage->flags_mutex);
    gpu.usage->spare_flags.clear();
  }
  check(cudaStreamSynchronize(gpu.free_stream), "finish the GPU's work");
  SpareBlocks::shared().make_room(SpareBlocks::most_bytes);
}

int64_t pinned_bytes() { return all_pinned_bytes; }

}  // namespace cuda

std::shared_ptr<Memory> allocate_pinned(int64_t bytes) {
  const cuda::Gpu& gpu = cuda::Gpu::any();
  return std::make_shared<cuda::PinnedMemory>(gpu, cuda::SpareBlocks::shared().take(gpu, cuda::block_size(bytes)),
                                              bytes);
}

}  // namespace wick::detail
