#include "stream.h"

#include <utility>

#include "backend/error.h"

namespace wick::detail {
namespace cuda {
namespace {

thread_local std::array<StreamState*, Gpu::most> entered_streams{};

}  // namespace

StreamState::StreamState(Gpu& gpu, cudaStream_t stream, Origin origin)
    : gpu_(gpu), stream_(stream), origin_(origin), users_(origin == Origin::Default ? 1 : 0) {
  const DeviceScope scope(gpu.index);
  check(cudaEventCreateWithFlags(&work_done_, cudaEventDisableTiming), "create an event");
  if (origin == Origin::Created) {
    const cudaError_t status = cudaStreamCreate(&stream_);
    if (status != cudaSuccess) ignore(cudaEventDestroy(work_done_));
    check(status, "create a stream");
  }
}

StreamState::~StreamState() {
  free_cached();
  ignore(cudaEventDestroy(work_done_));
  if (origin_ == Origin::Created) ignore(cudaStreamDestroy(stream_));
}

StreamState& StreamState::current(const Gpu& gpu) {
  StreamState* entered = entered_streams[gpu.index];
  return entered != nullptr ? *entered : *gpu.default_stream;
}

void StreamState::synchronize() {
  const DeviceScope scope(gpu_.index);
  check(cudaStreamSynchronize(stream_), "finish a stream's work");
}

Queue* StreamState::enter() {
  const std::scoped_lock lock(mutex_);
  ++users_;
  return std::exchange(entered_streams[gpu_.index], this);
}

void StreamState::leave(Queue* previous) noexcept {
  const DeviceScope scope(gpu_.index);
  const std::scoped_lock lock(mutex_);
  mark_work();
  --users_;
  entered_streams[gpu_.index] = static_cast<StreamState*>(previous);
}

/// With no users, the mark that the last one left still stands.
void StreamState::mark_work() noexcept {
  if (users_ > 0) ignore(cudaEventRecord(work_done_, stream_));
}

void* StreamState::take_cached(int size_class) {
  const std::scoped_lock lock(mutex_);
  SizeClass& cached = cache_[size_class];
  return cached.count > 0 ? cached.blocks[--cached.count] : nullptr;
}

bool StreamState::cache(void* block, int size_class) noexcept {
  const std::scoped_lock lock(mutex_);
  SizeClass& cached = cache_[size_class];
  if (cached.count == blocks_in_class) return false;
  cached.blocks[cached.count++] = block;
  return true;
}

void StreamState::free_locked(void* block) noexcept {
  if (users_ == 0) ignore(cudaStreamWaitEvent(gpu_.reclaimer, work_done_));
  ignore(cudaFreeAsync(block, users_ > 0 ? stream_ : gpu_.reclaimer));
}

void StreamState::free(void* block) noexcept {
  const DeviceScope scope(gpu_.index);
  const std::scoped_lock lock(mutex_);
  free_locked(block);
}

void StreamState::free_cached() noexcept {
  const DeviceScope scope(gpu_.index);
  const std::scoped_lock lock(mutex_);
  for (SizeClass& cached : cache_) {
    while (cached.count > 0) free_locked(cached.blocks[--cached.count]);
  }
}

void StreamState::hold_back_reclaimer() noexcept {
  const DeviceScope scope(gpu_.index);
  const std::scoped_lock lock(mutex_);
  mark_work();
  ignore(cudaStreamWaitEvent(gpu_.reclaimer, work_done_));
}

void StreamState::wait_for_work() noexcept {
  const DeviceScope scope(gpu_.index);
  {
    const std::scoped_lock lock(mutex_);
    mark_work();
  }
  ignore(cudaEventSynchronize(work_done_));
}

}  // namespace cuda

std::shared_ptr<Queue> create_queue(int gpu_index) {
  return std::make_shared<cuda::StreamState>(cuda::Gpu::at(gpu_index), nullptr, cuda::StreamState::Origin::Created);
}

std::shared_ptr<Queue> borrow_queue(cudaStream_t stream) {
  int gpu_index = current_gpu();
  if (stream == nullptr || stream == cudaStreamLegacy) return cuda::Gpu::at(gpu_index).default_stream;
  cuda::check(cudaStreamGetDevice(stream, &gpu_index), "find a stream's GPU");
  return std::make_shared<cuda::StreamState>(cuda::Gpu::at(gpu_index), stream, cuda::StreamState::Origin::Borrowed);
}

std::shared_ptr<Queue> current_queue(int gpu_index) {
  return cuda::StreamState::current(cuda::Gpu::at(gpu_index)).shared_from_this();
}

}  // namespace wick::detail
