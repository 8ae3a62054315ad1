#include <sys/mman.h>

#include <cstdlib>
#include <string>

#include "primitives.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t cache_line = 64;
constexpr int64_t huge_page = int64_t{2} << 20;

void* allocate_aligned(int64_t bytes) {
  // Page faults cost more than most operations on a large result, and huge pages take 512 times fewer.
  const bool is_large = bytes >= 2 * huge_page;
  void* data = nullptr;
  if (posix_memalign(&data, is_large ? huge_page : cache_line, bytes) != 0) {
    throw OutOfMemory(std::to_string(bytes) + " bytes do not fit in the CPU's memory");
  }
  if (is_large) madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

class OwnedMemory final : public Memory {
 public:
  explicit OwnedMemory(int64_t bytes) : Memory(allocate_aligned(bytes), bytes) {}
  ~OwnedMemory() override { std::free(data()); }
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

}  // namespace wick::detail::cpu
