#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <string>
#include <utility>

#include "core/error.h"
#include "core/fork.h"
#include "core/runtime.h"
#include "pages.h"

namespace wick::detail {
namespace cpu {
namespace {

constexpr int64_t cache_line = 64;
constexpr int64_t huge_page = int64_t{2} << 20;

/// Aligned for huge pages, and null if there is no room.
void* map_block(int64_t bytes) {
  if (bytes > highest<int64_t> - 2 * huge_page) return nullptr;
  const int64_t page = getpagesize();
  const int64_t kept = ceil_div(bytes, page) * page;
  auto* const start = static_cast<std::byte*>(map_pages(kept + huge_page));
  if (start == nullptr) return nullptr;
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(start) % huge_page);
  if (skipped > 0) munmap(start, skipped);
  munmap(start + skipped + kept, huge_page - skipped);
  madvise(start + skipped, kept, MADV_HUGEPAGE);
  return start + skipped;
}

/// Page faults cost more than most operations on a large result. So large blocks get huge pages, and the latest
/// freed ones are kept for reuse. If the kernel runs short, it may take back the pages of all but the very latest: that
/// one is likely to be wanted at once, and the offer makes its next use slower.
class LargeBlocks {
 public:
  static constexpr int64_t smallest = 2 * huge_page;

  /// Null if there is no room.
  void* take(int64_t bytes) {
    const ForkSafeLock<LargeBlocks> lock;
    const auto same = std::ranges::find(kept_, bytes, &Block::bytes);
    if (same != kept_.end()) {
      void* data = same->data;
      kept_bytes_ -= bytes;
      std::shift_left(same, kept_.end(), 1);
      kept_.back() = {};
      return data;
    }
    shrink_to(std::max<int64_t>(kept_bytes_ - bytes, 0));  // so that keeping blocks does not raise the peak
    if (void* data = map_block(bytes)) return data;
    shrink_to(0);
    return map_block(bytes);
  }

  void give_back(void* data, int64_t bytes) noexcept {
    if (bytes > most_kept) {
      munmap(data, bytes);
      return;
    }
    const ForkSafeLock<LargeBlocks> lock;
    shrink_to(std::min(most_kept - bytes, kept_bytes_ - kept_.back().bytes));
    if (kept_bytes_ > 0) madvise(kept_.front().data, kept_.front().bytes / huge_page * huge_page, MADV_FREE);
    std::shift_right(kept_.begin(), kept_.end(), 1);
    kept_.front() = {data, bytes};
    kept_bytes_ += bytes;
  }

  void release() {
    const ForkSafeLock<LargeBlocks> lock;
    shrink_to(0);
  }

 private:
  static constexpr int64_t most_kept = int64_t{512} << 20;

  struct Block {
    void* data;
    int64_t bytes;
  };

  void shrink_to(int64_t bytes) noexcept {
    for (auto oldest = kept_.rbegin(); kept_bytes_ > bytes; ++oldest) {
      munmap(oldest->data, oldest->bytes);
      kept_bytes_ -= std::exchange(*oldest, {}).bytes;
    }
  }

  std::array<Block, 8> kept_{};  ///< the newest first
  int64_t kept_bytes_ = 0;
};

constinit LargeBlocks large_blocks;

void* require_room(void* data, int64_t bytes) {
  if (data == nullptr) throw OutOfMemory(std::to_string(bytes) + " bytes do not fit in the CPU's memory");
  return data;
}

class LargeMemory final : public Memory {
 public:
  explicit LargeMemory(int64_t bytes) : Memory(require_room(large_blocks.take(bytes), bytes), bytes) {}
  ~LargeMemory() override { large_blocks.give_back(data(), size()); }
};

/// It aligns a plain block itself. glibc cuts aligned ones from larger blocks, and cannot use them again for the same
/// request.
class SmallMemory final : public Memory {
 public:
  explicit SmallMemory(int64_t bytes) : SmallMemory(require_room(std::malloc(bytes + cache_line), bytes), bytes) {}
  ~SmallMemory() override { std::free(block_); }

 private:
  SmallMemory(void* block, int64_t bytes)
      : Memory(static_cast<std::byte*>(block) + cache_line - reinterpret_cast<uintptr_t>(block) % cache_line, bytes),
        block_(block) {}

  void* block_;
};

class AdoptedMemory final : public Memory {
 public:
  AdoptedMemory(void* data, int64_t bytes, std::function<void()> on_release)
      : Memory(data, bytes), on_release_(std::move(on_release)) {}
  ~AdoptedMemory() override {
    if (on_release_) on_release_();
  }

 private:
  std::function<void()> on_release_;
};

}  // namespace

}  // namespace cpu

std::shared_ptr<Memory> allocate_cpu_memory(int64_t bytes) {
  if (bytes >= cpu::LargeBlocks::smallest) return std::make_shared<cpu::LargeMemory>(bytes);
  return std::make_shared<cpu::SmallMemory>(bytes);
}

std::shared_ptr<Memory> adopt_cpu_memory(void* data, int64_t bytes, std::function<void()> on_release) {
  return std::make_shared<cpu::AdoptedMemory>(data, bytes, std::move(on_release));
}

void release_cpu_memory() {
  cpu::large_blocks.release();
  malloc_trim(0);
}

}  // namespace wick::detail
