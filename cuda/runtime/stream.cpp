#include "stream.h"

#include <utility>

#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"
#include "driver.h"
#include "graph.h"

namespace wick::detail {
namespace cuda {
namespace {

constinit thread_local std::array<StreamState*, Gpu::most> entered_streams{};

/// Nearly any other call on such a stream ruins the capture. The default stream counts while one that waits for it is
/// captured.
bool is_captured(cudaStream_t stream) noexcept {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return Driver::get().is_capturing(stream, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace

StreamState::StreamState(const Gpu& gpu, Origin origin, cudaStream_t borrowed)
    : gpu_(gpu), stream_(borrowed), origin_(origin), users_(origin == Origin::Default ? 1 : 0) {
  const DeviceScope scope(gpu);
  check(cudaEventCreateWithFlags(&work_done_, cudaEventDisableTiming), "create an event");
  if (origin == Origin::Default || origin == Origin::Borrowed) return;
  const cudaError_t status =
      cudaStreamCreateWithFlags(&stream_, origin == Origin::Created ? cudaStreamDefault : cudaStreamNonBlocking);
  if (status != cudaSuccess) ignore(cudaEventDestroy(work_done_));
  check(status, "create a stream");
}

StreamState::~StreamState() {
  if (is_forked()) return;
  const DeviceScope scope(gpu_);
  free_cached();
  ignore(cudaEventDestroy(work_done_));
  if (origin_ == Origin::Created || origin_ == Origin::ForCapture) ignore(cudaStreamDestroy(stream_));
}

std::shared_ptr<StreamState> StreamState::make(const Gpu& gpu, Origin origin, cudaStream_t borrowed) {
  auto made = std::make_shared<StreamState>(gpu, origin, borrowed);
  const std::scoped_lock lock(gpu.usage->streams_mutex);
  std::erase_if(gpu.usage->streams, [](const auto& stream) { return stream.expired(); });
  if (origin != Origin::ForCapture) gpu.usage->streams.push_back(made);
  return made;
}

std::shared_ptr<StreamState> StreamState::borrow(const Gpu& gpu, cudaStream_t stream) {
  const DeviceScope scope(gpu);
  if (is_captured(stream)) return make(gpu, Origin::Borrowed, stream);
  unsigned long long id = 0;
  check(cudaStreamGetId(stream, &id), "identify a stream");
  const std::scoped_lock lock(gpu.usage->borrowing);
  for (const auto& known : all(gpu)) {
    if (known->borrowed_id_ == id) return known;
  }
  auto made = make(gpu, Origin::Borrowed, stream);
  made->borrowed_id_ = id;
  return made;
}

std::vector<std::shared_ptr<StreamState>> StreamState::all(const Gpu& gpu) {
  std::vector<std::shared_ptr<StreamState>> alive;
  const std::scoped_lock lock(gpu.usage->streams_mutex);
  for (const auto& known : gpu.usage->streams) {
    if (auto stream = known.lock()) alive.push_back(std::move(stream));
  }
  return alive;
}

StreamState& StreamState::current(const Gpu& gpu) {
  StreamState* entered = entered_streams[gpu.index];
  return entered != nullptr ? *entered : *gpu.default_stream;
}

void refuse_to_capture(const char* reason) {
  const char* operation = TraceScope::outermost();
  throw ValueError(format_text("{}: a graph cannot capture this call, as it {}",
                               operation != nullptr ? operation : "Graph::capture", reason));
}

void StreamState::refuse_in_own_capture(const char* reason) const {
  if (own_graph_ != nullptr) refuse_to_capture(reason);
}

void StreamState::refuse_in_capture(const char* reason) const {
  const CudaCall call;
  if (can_application_capture() ? is_captured(stream_) : own_graph_ != nullptr) refuse_to_capture(reason);
}

CapturedGraph* StreamState::application_graph() {
  const CudaCall call;
  if (is_forked() || !is_captured(stream_)) return nullptr;
  const DeviceScope scope(gpu_);
  cudaStreamCaptureStatus status{};
  unsigned long long id = 0;
  cudaGraph_t graph = nullptr;
  check(cudaStreamGetCaptureInfo(stream_, &status, &id, &graph), "look at a capture");
  if (status != cudaStreamCaptureStatusActive) throw_status(cudaErrorStreamCaptureInvalidated, "join a capture");
  if (const std::scoped_lock lock(mutex_); id == application_capture_id_) {
    if (const auto known = application_graph_.lock()) return known.get();
  }
  const std::shared_ptr<CapturedGraph> attached = attach_to_graph(gpu_, graph);
  const std::scoped_lock lock(mutex_);
  application_graph_ = attached;
  application_capture_id_ = id;
  return attached.get();
}

bool StreamState::is_captured_by_application() const noexcept { return own_graph_ == nullptr && is_captured(stream_); }

void StreamState::refuse_foreign_capture() const {
  if (is_forked()) Gpu::at(gpu_.index);  // which throws
  if (!is_captured_by_application()) return;
  if (origin_ == Origin::Default) {
    throw ValueError(
        "Stream: the application is capturing a stream that the default stream waits for; use a StreamGuard, or create "
        "that stream with cudaStreamNonBlocking");
  }
  throw ValueError("Stream: the application is capturing this stream, which then takes only work that is queued");
}

void StreamState::require_usable() const {
  if (is_forked() || origin_ == Origin::Default) refuse_foreign_capture();
}

bool StreamState::query() {
  refuse_in_own_capture("asks about the GPU's progress");
  const DeviceScope scope(gpu_);
  refuse_foreign_capture();
  return is_ready(cudaStreamQuery(stream_));
}

void StreamState::synchronize() {
  current(gpu_).refuse_in_own_capture("waits for the GPU");
  const DeviceScope scope(gpu_);
  refuse_foreign_capture();
  check(cudaStreamSynchronize(stream_), "finish a stream's work");
}

void StreamState::wait_for(cudaEvent_t event) {
  current(gpu_).refuse_in_own_capture("orders streams");
  const DeviceScope scope(gpu_);
  refuse_foreign_capture();
  check(cudaStreamWaitEvent(stream_, event), "make a stream wait");
}

StreamImpl* StreamState::enter() {
  if (const StreamState& before = current(gpu_); &before != this) before.refuse_in_own_capture("changes the stream");
  const DeviceScope scope(gpu_);
  require_usable();
  const std::scoped_lock lock(mutex_);
  ++users_;
  return std::exchange(entered_streams[gpu_.index], this);
}

void StreamState::leave(StreamImpl* previous) noexcept {
  entered_streams[gpu_.index] = static_cast<StreamState*>(previous);
  if (is_forked()) return;
  const DeviceScope scope(gpu_);
  const std::scoped_lock lock(mutex_);
  is_recorded_ = record_work_done();
  --users_;
  if (!is_recorded_) {
    // No event follows its work, so it keeps its cached blocks until the whole GPU has been waited for.
    const std::scoped_lock postponing(gpu_.usage->postponed_mutex);
    gpu_.usage->postponed.emplace_back([self = weak_from_this().lock()] { return self->is_retired(); });
  }
}

/// With no users, the event that the last one recorded still follows all the work.
bool StreamState::record_work_done() noexcept {
  if (users_ == 0) return is_recorded_;
  if (is_captured_by_application()) return false;
  if (own_graph_ == nullptr) ignore(cudaEventRecord(work_done_, stream_));
  return true;
}

void StreamState::note_idle() noexcept {
  const std::scoped_lock lock(mutex_);
  is_recorded_ = true;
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

bool StreamState::free_locked(void* block) noexcept {
  if (users_ > 0 ? is_captured_by_application() : !is_recorded_) return false;
  if (users_ == 0) ignore(cudaStreamWaitEvent(gpu_.free_stream, work_done_));
  gpu_.free(block, users_ > 0 ? stream_ : gpu_.free_stream);
  return true;
}

bool StreamState::free(void* block) noexcept {
  const DeviceScope scope(gpu_);
  const std::scoped_lock lock(mutex_);
  return free_locked(block);
}

void StreamState::free_cached() noexcept {
  const DeviceScope scope(gpu_);
  const std::scoped_lock lock(mutex_);
  for (SizeClass& cached : cache_) {
    while (cached.count > 0 && free_locked(cached.blocks[cached.count - 1])) --cached.count;
  }
}

bool StreamState::make_wait(cudaStream_t other) noexcept {
  const DeviceScope scope(gpu_);
  const std::scoped_lock lock(mutex_);
  if (!record_work_done()) return false;
  ignore(cudaStreamWaitEvent(other, work_done_));
  return true;
}

bool StreamState::wait_for_work() noexcept {
  const DeviceScope scope(gpu_);
  if (const std::scoped_lock lock(mutex_); !record_work_done()) return false;
  ignore(cudaEventSynchronize(work_done_));
  return true;
}

bool StreamState::is_retired() noexcept {
  const DeviceScope scope(gpu_);
  const std::scoped_lock lock(mutex_);
  return users_ == 0 && is_recorded_ && cudaEventQuery(work_done_) == cudaSuccess;
}

}  // namespace cuda

void synchronize_gpu(int index) {
  const cuda::Gpu& gpu = cuda::Gpu::at(index);
  cuda::StreamState::current(gpu).refuse_in_own_capture("waits for the GPU");
  const cuda::DeviceScope scope(gpu);
  cuda::StreamState::current(gpu).refuse_foreign_capture();
  gpu.default_stream->refuse_foreign_capture();
  cuda::check(gpu.synchronize(), "finish the GPU's work");
  for (const auto& stream : cuda::StreamState::all(gpu)) stream->note_idle();
}

std::shared_ptr<StreamImpl> create_stream(int gpu_index) {
  return cuda::StreamState::make(cuda::Gpu::at(gpu_index), cuda::StreamState::Origin::Created);
}

std::shared_ptr<StreamImpl> borrow_stream(cudaStream_t stream) {
  int gpu_index = current_gpu();
  if (stream == nullptr || stream == cudaStreamLegacy) return cuda::Gpu::at(gpu_index).default_stream;
  if (stream == cudaStreamPerThread)
    throw ValueError("Stream::borrow: cudaStreamPerThread is another stream in each thread; make a Stream instead");
  if (gpu_count() > 1) {
    const cuda::DeviceScope scope(cuda::Gpu::any());
    if (cuda::is_captured(stream)) {
      throw ValueError(
          "Stream::borrow: the application is capturing this stream, and to ask for its GPU would ruin that");
    }
    cuda::check(cudaStreamGetDevice(stream, &gpu_index), "find a stream's GPU");
  }
  return cuda::StreamState::borrow(cuda::Gpu::at(gpu_index), stream);
}

bool is_capturing(int gpu_index) {
  return cuda::StreamState::current(cuda::Gpu::at(gpu_index)).captured_graph() != nullptr;
}

std::shared_ptr<StreamImpl> current_stream(int gpu_index) {
  return cuda::StreamState::current(cuda::Gpu::at(gpu_index)).shared_from_this();
}

}  // namespace wick::detail
