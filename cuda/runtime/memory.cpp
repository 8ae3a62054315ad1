#include "memory.h"

#include <algorithm>
#include <bit>
#include <string>

#include "backend/error.h"
#include "stream.h"

namespace wick::detail::cuda {
namespace {

constexpr int64_t smallest_block = 512;

int size_class_of(int64_t bytes) { return std::bit_width(static_cast<uint64_t>((bytes - 1) / smallest_block)); }
bool is_cacheable(int64_t bytes) { return size_class_of(bytes) < StreamState::size_classes; }

[[noreturn]] void throw_out_of_memory(const Gpu& gpu, int64_t bytes) {
  size_t available = 0;
  size_t total = 0;
  ignore(cudaMemGetInfo(&available, &total));
  throw OutOfMemory(std::to_string(bytes) + " bytes do not fit on cuda:" + std::to_string(gpu.index) + ", which has " +
                    std::to_string(available) + " of " + std::to_string(total) + " free");
}

void* take_block(StreamState& stream, int64_t bytes) {
  const Gpu& gpu = stream.gpu();
  if (is_cacheable(bytes)) {
    if (void* cached = stream.take_cached(size_class_of(bytes))) return cached;
    bytes = smallest_block << size_class_of(bytes);
  }
  if (static_cast<size_t>(bytes) > gpu.total_memory) throw_out_of_memory(gpu, bytes);
  void* block = nullptr;
  cudaError_t status = cudaMallocFromPoolAsync(&block, bytes, gpu.pool, stream.handle());
  if (status == cudaErrorMemoryAllocation) {
    // Other streams' pending frees may make room.
    ignore(status);
    stream.free_cached();
    check(cudaDeviceSynchronize(), "finish the GPU's work");
    check(cudaMemPoolTrimTo(gpu.pool, 0), "trim the memory pool");
    status = cudaMallocFromPoolAsync(&block, bytes, gpu.pool, stream.handle());
  }
  if (status == cudaErrorMemoryAllocation) {
    ignore(status);
    throw_out_of_memory(gpu, bytes);
  }
  check(status, "allocate memory");
  return block;
}

/// Knows the streams that have used it.
class TrackedMemory : public Memory {
 public:
  void note_use() final {
    StreamState& stream = StreamState::current(home_->gpu());
    if (&stream == home_.get()) return;
    const std::scoped_lock lock(mutex_);
    if (std::ranges::none_of(guests_, [&](const auto& guest) { return guest.get() == &stream; })) {
      guests_.push_back(stream.shared_from_this());
    }
  }

 protected:
  TrackedMemory(StreamState& home, void* data, int64_t bytes) : Memory(data, bytes), home_(home.shared_from_this()) {}

  StreamState& home() const { return *home_; }
  bool has_guests() const { return !guests_.empty(); }

  void for_each_stream(void (StreamState::*action)() noexcept) const {
    (home().*action)();
    for (const auto& guest : guests_) (*guest.*action)();
  }

 private:
  std::shared_ptr<StreamState> home_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<StreamState>> guests_;
};

class PooledMemory final : public TrackedMemory {
 public:
  PooledMemory(StreamState& stream, int64_t bytes) : TrackedMemory(stream, take_block(stream, bytes), bytes) {}

  ~PooledMemory() override {
    if (has_guests()) {
      for_each_stream(&StreamState::hold_back_reclaimer);
      ignore(cudaFreeAsync(data(), home().gpu().reclaimer));
    } else if (!is_cacheable(size()) || !home().cache(data(), size_class_of(size()))) {
      home().free(data());
    }
  }
};

class AdoptedMemory final : public TrackedMemory {
 public:
  AdoptedMemory(StreamState& stream, void* data, int64_t bytes, std::function<void()> on_release)
      : TrackedMemory(stream, data, bytes), on_release_(std::move(on_release)) {}

  ~AdoptedMemory() override {
    if (!on_release_) return;
    for_each_stream(&StreamState::wait_for_work);
    on_release_();
  }

 private:
  std::function<void()> on_release_;
};

}  // namespace

std::shared_ptr<Memory> allocate(const Gpu& gpu, int64_t bytes) {
  return std::make_shared<PooledMemory>(StreamState::current(gpu), bytes);
}

std::shared_ptr<Memory> adopt(const Gpu& gpu, void* data, int64_t bytes, std::function<void()> on_release) {
  if (bytes > 0 && !gpu.can_reach(data)) {
    throw ValueError("from_pointer: the pointer is not to memory of cuda:" + std::to_string(gpu.index));
  }
  return std::make_shared<AdoptedMemory>(StreamState::current(gpu), data, bytes, std::move(on_release));
}

}  // namespace wick::detail::cuda
