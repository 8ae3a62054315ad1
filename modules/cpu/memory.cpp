#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <string>
#include <utility>

#include "primitives.h"

namespace wick::detail {
namespace cpu {
namespace {

constexpr int64_t cache_line = 64;
constexpr int64_t huge_page = int64_t{2} << 20;

void* aligned(int64_t alignment, int64_t bytes) {
  void* data = nullptr;
  return posix_memalign(&data, alignment, bytes) == 0 ? data : nullptr;
}

/// Page faults cost more than most operations on a large result. So large blocks get huge pages, and the latest
/// freed ones are kept for reuse. If the kernel runs short, it may take back the pages of all but the very latest: that
/// one is likely to be wanted at once, and the offer makes its next use slower.
class LargeBlocks {
 public:
  static constexpr int64_t smallest = 2 * huge_page;

  /// Never destroyed, as static tensors may need it until the very end.
  static LargeBlocks& shared() {
    static auto* const blocks = new LargeBlocks;
    return *blocks;
  }

  /// Null if there is no room.
  void* take(int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto same = std::ranges::find(kept_, bytes, &Block::bytes);
    if (same != kept_.end()) {
      void* data = same->data;
      kept_bytes_ -= bytes;
      std::shift_left(same, kept_.end(), 1);
      kept_.back() = {};
      return data;
    }
    shrink_to(std::max<int64_t>(kept_bytes_ - bytes, 0));  // so that keeping blocks does not raise the peak
    void* data = aligned(huge_page, bytes);
    if (data == nullptr) {
      shrink_to(0);
      data = aligned(huge_page, bytes);
    }
    if (data != nullptr) madvise(data, bytes, MADV_HUGEPAGE);
    return data;
  }

  void give_back(void* data, int64_t bytes) noexcept {
    if (bytes > most_kept) {
      std::free(data);
      return;
    }
    const std::scoped_lock lock(mutex_);
    shrink_to(std::min(most_kept - bytes, kept_bytes_ - kept_.back().bytes));
    if (kept_bytes_ > 0) madvise(kept_.front().data, kept_.front().bytes / huge_page * huge_page, MADV_FREE);
    std::shift_right(kept_.begin(), kept_.end(), 1);
    kept_.front() = {data, bytes};
    kept_bytes_ += bytes;
  }

  void release() {
    const std::scoped_lock lock(mutex_);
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
      std::free(oldest->data);
      kept_bytes_ -= std::exchange(*oldest, {}).bytes;
    }
  }

  std::mutex mutex_;
  std::array<Block, 8> kept_{};  ///< the newest first
  int64_t kept_bytes_ = 0;
};

class OwnedMemory final : public Memory {
 public:
  explicit OwnedMemory(int64_t bytes)
      : Memory(bytes >= LargeBlocks::smallest ? LargeBlocks::shared().take(bytes) : aligned(cache_line, bytes), bytes) {
    if (data() == nullptr) throw OutOfMemory(std::to_string(bytes) + " bytes do not fit in the CPU's memory");
  }

  ~OwnedMemory() override {
    if (size() >= LargeBlocks::smallest) {
      LargeBlocks::shared().give_back(data(), size());
    } else {
      std::free(data());
    }
  }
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

std::shared_ptr<Memory> allocate(int64_t bytes) { return std::make_shared<OwnedMemory>(bytes); }

std::shared_ptr<Memory> adopt(void* data, int64_t bytes, std::function<void()> on_release) {
  return std::make_shared<AdoptedMemory>(data, bytes, std::move(on_release));
}

}  // namespace cpu

void release_cpu_memory() { cpu::LargeBlocks::shared().release(); }

}  // namespace wick::detail
