#include "memory.h"

#include <bit>
#include <utility>

#include "core/error.h"
#include "core/format_text.h"
#include "core/memory_cache.h"
#include "tracked_memory.h"

namespace wick::detail {
namespace cuda {
namespace {

constexpr int64_t smallest_block = 512;

int size_class_of(int64_t bytes) { return std::bit_width(static_cast<uint64_t>((bytes - 1) / smallest_block)); }
bool is_cacheable(int64_t bytes) { return size_class_of(bytes) < StreamState::size_classes; }
int64_t block_size(int64_t bytes) { return is_cacheable(bytes) ? smallest_block << size_class_of(bytes) : bytes; }

int64_t available_bytes(const Gpu& gpu) {
  const DeviceScope scope(gpu);
  size_t available = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&available, &total), "count the free memory");
  return static_cast<int64_t>(available);
}

/// Waits for the work that was queued before, as its frees may make room.
void release_cached(const Gpu& gpu) {
  const DeviceScope scope(gpu);
  gpu.retry_releases();
  const auto streams = StreamState::all(gpu);
  for (const auto& stream : streams) stream->free_cached();
  for (const auto& stream : streams) stream->wait_for_work();
  check(cudaStreamSynchronize(gpu.free_stream), "finish the GPU's work");
  if (gpu.pool != nullptr) check(cudaMemPoolTrimTo(gpu.pool, 0), "trim the memory pool");
}

/// Bytes that count towards a GPU's statistics and its limit.
class Reservation {
 public:
  Reservation(const Gpu& gpu, int64_t bytes) : usage_(*gpu.usage), bytes_(bytes) {
    int64_t before = usage_.allocated_bytes;
    do {
      if (const int64_t limit = usage_.limit_bytes; bytes > limit - before) {
        throw OutOfMemory(format_text("{} bytes do not fit on cuda:{}, where {} are allocated and the limit is {}",
                                      bytes, gpu.index, before, limit));
      }
    } while (!usage_.allocated_bytes.compare_exchange_weak(before, before + bytes));
  }
  Reservation(Reservation&& other) noexcept : usage_(other.usage_), bytes_(std::exchange(other.bytes_, 0)) {}
  ~Reservation() {
    if (bytes_ > 0) usage_.allocated_bytes -= bytes_;
  }

  /// The memory was found.
  void confirm() const {
    ++usage_.allocation_count;
    const int64_t now = usage_.allocated_bytes;
    for (int64_t peak = usage_.peak_bytes; peak < now && !usage_.peak_bytes.compare_exchange_weak(peak, now);) {
    }
  }

 private:
  GpuUsage& usage_;
  int64_t bytes_;
};

void* take_block(StreamState& stream, int64_t bytes) {
  const Gpu& gpu = stream.gpu();
  if (void* cached = is_cacheable(bytes) ? stream.take_cached(size_class_of(bytes)) : nullptr) return cached;
  const DeviceScope scope(gpu);
  stream.refuse_foreign_capture();
  gpu.retry_releases();
  for (const bool is_last_try : {false, true}) {
    if (is_last_try) release_cached(gpu);
    void* block = nullptr;
    const cudaError_t status = gpu.pool != nullptr ? cudaMallocFromPoolAsync(&block, bytes, gpu.pool, stream.handle())
                                                   : cudaMalloc(&block, bytes);
    if (status != cudaErrorMemoryAllocation) {
      check(status, "allocate memory");
      return block;
    }
    ignore(status);
  }
  throw OutOfMemory(format_text("{} bytes do not fit on cuda:{}, which has {} of {} free", bytes, gpu.index,
                                available_bytes(gpu), gpu.total_memory));
}

class PooledMemory final : public TrackedMemory {
 public:
  PooledMemory(StreamState& stream, int64_t bytes, Reservation reservation)
      : TrackedMemory(&stream, take_block(stream, block_size(bytes)), bytes), reservation_(std::move(reservation)) {
    reservation_.confirm();
  }

  ~PooledMemory() override {
    const Gpu& gpu = users_.owner->gpu();
    gpu.release_when_possible([&gpu, users = std::move(users_), block = data(), bytes = size()] {
      if (users.others.empty())
        return (is_cacheable(bytes) && users.owner->cache(block, size_class_of(bytes))) || users.owner->free(block);
      const DeviceScope scope(gpu);
      if (!users.make_free_stream_wait(gpu)) return false;
      gpu.free(block, gpu.free_stream);
      return true;
    });
  }

  void record_stream() override { record_stream_on(users_.owner->gpu()); }

 private:
  Reservation reservation_;
};

class AdoptedMemory final : public TrackedMemory {
 public:
  AdoptedMemory(const Gpu& gpu, void* data, int64_t bytes, std::function<void()> on_release)
      : TrackedMemory(nullptr, data, bytes), gpu_(gpu), on_release_(std::move(on_release)) {}

  ~AdoptedMemory() override {
    if (!on_release_) return;
    gpu_.release_when_possible([users = std::move(users_), on_release = std::move(on_release_)] {
      if (!users.wait()) return false;
      on_release();
      return true;
    });
  }

  void record_stream() override { record_stream_on(gpu_); }

 private:
  const Gpu& gpu_;
  std::function<void()> on_release_;
};

}  // namespace

std::shared_ptr<Memory> allocate(StreamState& stream, int64_t bytes) {
  const auto reserve = [&] {
    try {
      return Reservation(stream.gpu(), block_size(bytes));
    } catch (const OutOfMemory&) {
      stream.gpu().retry_releases();  // a graph that the application has destroyed may still count
      return Reservation(stream.gpu(), block_size(bytes));
    }
  };
  return std::make_shared<PooledMemory>(stream, bytes, reserve());
}

std::shared_ptr<Memory> allocate(const Gpu& gpu, int64_t bytes) {
  StreamState& stream = StreamState::current(gpu);
  CapturedGraph* captured = stream.captured_graph();
  return captured != nullptr ? captured->allocate(bytes) : allocate(stream, bytes);
}

}  // namespace cuda

std::shared_ptr<Memory> allocate_gpu_memory(int index, int64_t bytes) {
  return cuda::allocate(cuda::Gpu::at(index), bytes);
}

std::shared_ptr<Memory> adopt_gpu_memory(int index, void* data, int64_t bytes, std::function<void()> on_release) {
  const cuda::Gpu& gpu = cuda::Gpu::at(index);
  if (bytes > 0 && !(gpu.can_reach(data) && gpu.can_reach(static_cast<std::byte*>(data) + bytes - 1)))
    throw ValueError(format_text("the pointer is not to memory of cuda:{}", index));
  return std::make_shared<cuda::AdoptedMemory>(gpu, data, bytes, std::move(on_release));
}

MemoryStats gpu_memory_stats(int index) {
  const cuda::Gpu& gpu = cuda::Gpu::at(index);
  const cuda::GpuUsage& usage = *gpu.usage;
  const cuda::DeviceScope scope(gpu);
  gpu.retry_releases();
  uint64_t reserved = usage.allocated_bytes;
  if (gpu.pool != nullptr)
    cuda::check(cudaMemPoolGetAttribute(gpu.pool, cudaMemPoolAttrReservedMemCurrent, &reserved), "measure the pool");
  return {usage.allocated_bytes,      usage.peak_bytes,  static_cast<int64_t>(reserved),
          cuda::available_bytes(gpu), usage.limit_bytes, usage.allocation_count,
          cuda::pinned_bytes()};
}

void reset_gpu_peak(int index) {
  cuda::GpuUsage& usage = *cuda::Gpu::at(index).usage;
  usage.peak_bytes = usage.allocated_bytes.load();
}

void limit_gpu_memory(int index, int64_t bytes) {
  const cuda::Gpu& gpu = cuda::Gpu::at(index);
  uint64_t limit = std::min<uint64_t>(bytes, gpu.total_memory);
  const cuda::DeviceScope scope(gpu);
  if (gpu.pool != nullptr)
    cuda::check(cudaMemPoolSetAttribute(gpu.pool, cudaMemPoolAttrReleaseThreshold, &limit), "limit the memory pool");
  gpu.usage->limit_bytes = static_cast<int64_t>(limit);
}

void release_gpu_memory(int index) {
  const cuda::Gpu& gpu = cuda::Gpu::at(index);
  cuda::StreamState::current(gpu).refuse_in_own_capture("waits for the GPU");
  Cache::clear_all();
  cuda::release_cached(gpu);
  cuda::release_pinned(gpu);
}

}  // namespace wick::detail
