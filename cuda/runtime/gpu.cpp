#include "gpu.h"

#include <algorithm>
#include <limits>
#include <string>

#include "backend/error.h"
#include "stream.h"

namespace wick::detail {
namespace cuda {
namespace {

struct Census {
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
};

const Census& census() noexcept {
  static const Census once;
  return once;
}

void require_gpu(int index) {
  if (census().status != cudaSuccess) {
    throw DeviceError(std::string("Cuda: no GPU is available: ") + cudaGetErrorString(census().status));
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

Gpu* open_gpu(int index) {
  check(cudaInitDevice(index, 0, 0), "initialise the GPU");
  const DeviceScope scope(index);
  const cudaDeviceProp properties = read_properties(index);
  auto gpu = std::make_unique<Gpu>(Gpu{.index = index,
                                       .architecture = 10 * properties.major + properties.minor,
                                       .multiprocessors = properties.multiProcessorCount,
                                       .shared_memory_limit = static_cast<int>(properties.sharedMemPerBlockOptin),
                                       .largest_grid = std::to_array(properties.maxGridSize),
                                       .largest_block = std::to_array(properties.maxThreadsDim),
                                       .total_memory = properties.totalGlobalMem,
                                       .pool = create_pool(index),
                                       .reclaimer = nullptr,
                                       .default_stream = nullptr,
                                       .usage = std::make_shared<GpuUsage>()});
  gpu->usage->limit_bytes = static_cast<int64_t>(gpu->total_memory);
  check(cudaStreamCreateWithFlags(&gpu->reclaimer, cudaStreamNonBlocking), "create a stream");
  gpu->default_stream = StreamState::make(*gpu, StreamState::Origin::Default);
  return gpu.release();
}

}  // namespace

void throw_status(cudaError_t status, const char* action) {
  cudaGetLastError();
  const std::string message = std::string("CUDA failed to ") + action + ": " + cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw DeviceError(message);
}

cudaError_t Gpu::synchronize() const {
  const DeviceScope scope(index);
  const std::scoped_lock lock(usage->captures);
  return cudaDeviceSynchronize();
}

bool Gpu::can_reach(const void* pointer) const {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), "look up a pointer");
  return attributes.type == cudaMemoryTypeDevice ? attributes.device == index
                                                 : attributes.type != cudaMemoryTypeUnregistered;
}

Gpu& Gpu::at(int index) {
  static ForEachGpu<Gpu> gpus;
  require_gpu(index);
  return gpus.get(index, [&] { return open_gpu(index); });
}

}  // namespace cuda

int gpu_count() noexcept {
  return cuda::census().status == cudaSuccess ? std::min(cuda::census().count, cuda::Gpu::most) : 0;
}

int current_gpu() {
  cuda::require_gpu(0);
  int index = 0;
  cuda::check(cudaGetDevice(&index), "find the current GPU");
  return index;
}

void set_current_gpu(int index) noexcept { cuda::ignore(cudaSetDevice(index)); }

DeviceProperties gpu_properties(int index) {
  const cuda::Gpu& gpu = cuda::Gpu::at(index);
  const cudaDeviceProp properties = cuda::read_properties(index);
  return {properties.name,        gpu.architecture,       gpu.multiprocessors, static_cast<int64_t>(gpu.total_memory),
          properties.l2CacheSize, gpu.shared_memory_limit};
}

}  // namespace wick::detail
