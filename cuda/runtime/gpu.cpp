#include "gpu.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "core/error.h"
#include "driver.h"
#include "stream.h"

namespace wick::detail {
namespace cuda {
namespace {

struct DeviceCount {
  int count = 0;
  cudaError_t status;

  DeviceCount() {
    const CudaCall call;
    note_cuda_started();
    status = cudaGetDeviceCount(&count);
  }
};

const DeviceCount& device_count() noexcept {
  static const DeviceCount once;
  return once;
}

constinit ForEachGpu<Gpu> gpus;
constinit thread_local const Gpu* gpu_in_scope = nullptr;

void require_gpu(int index) {
  if (is_forked())
    throw DeviceError("Cuda: a child cannot use a GPU if its parent used CUDA before the fork; call exec first");
  if (device_count().status != cudaSuccess) {
    throw DeviceError(std::string("Cuda: no GPU is available: ") + cudaGetErrorString(device_count().status));
  }
  if (index >= gpu_count()) {
    throw DeviceError("Cuda: there is no GPU " + std::to_string(index) + "; this machine has " +
                      std::to_string(gpu_count()));
  }
}

/// A pool of our own, which keeps freed memory: the default one is shared, and gives it back at each synchronisation.
cudaMemPool_t create_pool(int index) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = index;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "create a memory pool");
  uint64_t keep_all = std::numeric_limits<uint64_t>::max();
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all), "set up the memory pool");
  int may_make_streams_wait = 0;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &may_make_streams_wait),
        "set up the memory pool");
  return pool;
}

cudaDeviceProp read_properties(int index) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "read the GPU's properties");
  return properties;
}

CUcontext retain_context(int index) {
  CUcontext context = nullptr;
  // The runtime's codes are the driver's.
  check(static_cast<cudaError_t>(Driver::get().retain_primary_context(&context, index)), "initialise the GPU");
  return context;
}

Gpu* open_gpu(int index) {
  const CudaCall call;
  auto gpu = std::make_unique<Gpu>();
  gpu->index = index;
  gpu->context = retain_context(index);
  const DeviceScope scope(*gpu);
  const cudaDeviceProp properties = read_properties(index);
  gpu->architecture = 10 * properties.major + properties.minor;
  gpu->multiprocessors = properties.multiProcessorCount;
  gpu->shared_memory_limit = static_cast<int>(properties.sharedMemPerBlockOptin);
  gpu->largest_grid = std::to_array(properties.maxGridSize);
  gpu->largest_block = std::to_array(properties.maxThreadsDim);
  gpu->total_memory = properties.totalGlobalMem;
  int floats_for_double = 0;
  check(cudaDeviceGetAttribute(&floats_for_double, cudaDevAttrSingleToDoublePrecisionPerfRatio, index),
        "read a GPU's properties");
  gpu->has_fast_doubles = floats_for_double <= 4;
  gpu->has_half_cores = gpu->architecture >= 80;
  gpu->has_clusters = gpu->architecture >= 90;
  gpu->has_warpgroups = gpu->architecture == 90;
  gpu->can_pin_own_pages = properties.hostRegisterSupported != 0 && properties.canUseHostPointerForRegisteredMem != 0;
  gpu->pool = properties.memoryPoolsSupported != 0 ? create_pool(index) : nullptr;
  gpu->usage = std::make_shared<GpuUsage>();
  gpu->usage->limit_bytes = static_cast<int64_t>(gpu->total_memory);
  check(cudaStreamCreateWithFlags(&gpu->free_stream, cudaStreamNonBlocking), "create a stream");
  gpu->default_stream = StreamState::make(*gpu, StreamState::Origin::Default);
  return gpu.release();
}

}  // namespace

void throw_status(cudaError_t status, const char* action) {
  cudaGetLastError();
  const std::string message = std::string("CUDA failed to ") + action + ": " + cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction) {
    throw DeviceError(message +
                      "; this wick was built for other GPUs, so build it with -DCMAKE_CUDA_ARCHITECTURES=native");
  }
  throw DeviceError(message);
}

// NOLINTBEGIN(bugprone-exception-escape): the driver was found when the GPU was opened
DeviceScope::DeviceScope(const Gpu& gpu) noexcept
    : outer_gpu_(std::exchange(gpu_in_scope, &gpu)), outer_capture_mode_(CU_STREAM_CAPTURE_MODE_RELAXED) {
  if (outer_gpu_ == &gpu) return;
  const Driver& driver = Driver::get();
  CUcontext outer = nullptr;
  if (is_forked() || driver.current_context(&outer) != CUDA_SUCCESS) return;  // the next call reports it
  // To the runtime, no context means the first GPU's. So that one can stay, which spares later calls the change.
  const bool may_stay = outer == nullptr && gpu.index == 0;
  must_pop_ = outer != gpu.context && driver.push_context(gpu.context) == CUDA_SUCCESS && !may_stay;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  driver.exchange_capture_mode(&mode);
  outer_capture_mode_ = mode;
}

DeviceScope::~DeviceScope() {
  auto mode = static_cast<CUstreamCaptureMode>(outer_capture_mode_);
  if (mode != CU_STREAM_CAPTURE_MODE_RELAXED) Driver::get().exchange_capture_mode(&mode);
  if (must_pop_) leave_gpu();
  gpu_in_scope = outer_gpu_;
}
// NOLINTEND(bugprone-exception-escape)

void Gpu::free(void* block, cudaStream_t stream) const noexcept {
  if (pool != nullptr) return ignore(cudaFreeAsync(block, stream));
  ignore(cudaStreamSynchronize(stream));
  ignore(cudaFree(block));
}

void Gpu::retry_releases() const {
  std::vector<std::function<bool()>> releases;
  {
    const std::scoped_lock lock(usage->postponed_mutex);
    releases.swap(usage->postponed);
  }
  for (std::function<bool()>& release : releases) release_when_possible(std::move(release));
}

cudaError_t Gpu::synchronize() const {
  const DeviceScope scope(*this);
  const std::scoped_lock lock(usage->captures);
  return cudaDeviceSynchronize();
}

bool Gpu::can_reach(const void* pointer) const {
  const DeviceScope scope(*this);
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), "look up a pointer");
  return attributes.type == cudaMemoryTypeDevice ? attributes.device == index
                                                 : attributes.type != cudaMemoryTypeUnregistered;
}

Gpu& Gpu::at(int index) {
  require_gpu(index);
  return gpus.get(index, [&] { return open_gpu(index); });
}

Gpu& Gpu::any() {
  const int current = current_gpu();
  for (int step = 0; step < gpu_count(); ++step) {
    if (Gpu* gpu = gpus.find((current + step) % gpu_count())) return *gpu;
  }
  return at(current);
}

}  // namespace cuda

int gpu_count() noexcept {
  return !cuda::is_forked() && cuda::device_count().status == cudaSuccess
             ? std::min(cuda::device_count().count, cuda::Gpu::most)
             : 0;
}

void initialise_gpu(int index) { cuda::Gpu::at(index); }

bool gpu_can_reach(int index, const void* pointer) { return cuda::Gpu::at(index).can_reach(pointer); }

int current_gpu() {
  cuda::require_gpu(0);
  const cuda::CudaCall call;
  int index = 0;
  cuda::check(cudaGetDevice(&index), "find the current GPU");
  return index;
}

void enter_gpu(int index) {
  const cuda::Gpu& gpu = cuda::Gpu::at(index);
  const cuda::CudaCall call;
  cuda::check(static_cast<cudaError_t>(cuda::Driver::get().push_context(gpu.context)), "change the GPU");
}

void leave_gpu() noexcept {  // NOLINT(bugprone-exception-escape): enter_gpu has found the driver
  const cuda::CudaCall call;
  CUcontext left = nullptr;
  cuda::Driver::get().pop_context(&left);
}

DeviceProperties gpu_properties(int index) {
  const cuda::Gpu& gpu = cuda::Gpu::at(index);
  const cuda::DeviceScope scope(gpu);
  const cudaDeviceProp properties = cuda::read_properties(index);
  return {properties.name,        gpu.architecture,       gpu.multiprocessors, static_cast<int64_t>(gpu.total_memory),
          properties.l2CacheSize, gpu.shared_memory_limit};
}

}  // namespace wick::detail
