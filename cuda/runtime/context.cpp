#include "context.h"

#include <limits>
#include <string>
#include <utility>

#include "core/error.h"
#include "memory.h"

namespace wick::detail::cuda {
namespace {

dim3 grid_of(int64_t blocks) {
  if (blocks > std::numeric_limits<int>::max()) {
    throw ShapeError("a kernel would need " + std::to_string(blocks) + " blocks, which is above CUDA's limit");
  }
  return {static_cast<unsigned>(blocks)};
}

cudaFuncAttributes attributes_of(const void* kernel) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "look at a kernel");
  return attributes;
}

}  // namespace

void allow_all_shared_memory(const Gpu& gpu, const void* kernel) {
  const cudaFuncAttributes attributes = attributes_of(kernel);
  const int most = gpu.shared_memory_limit - static_cast<int>(attributes.sharedSizeBytes);
  if (attributes.maxDynamicSharedSizeBytes < most)
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most), "allow shared memory");
}

void with_context(int gpu_index, FunctionRef<void(Context&)> work) {
  Context context(Gpu::at(gpu_index));
  work(context);
}

Context::Context(const Gpu& gpu) : gpu_(gpu), scope_(gpu), state_(StreamState::current(gpu)), stream_(state_.handle()) {
  state_.require_usable();
}

void* Context::scratch_bytes(size_t bytes) {
  std::shared_ptr<Memory> memory = allocate(gpu_, static_cast<int64_t>(bytes));
  void* const data = memory->data();
  keep(std::move(memory));
  return data;
}

void Context::launch(const void* kernel, int64_t blocks, int threads, size_t shared_bytes, void** arguments) const {
  // A kernel must opt in to more than 48 KiB of shared memory. 8 of those are left for its static variables.
  constexpr size_t default_shared_limit = size_t{40} << 10;
  if (std::cmp_greater(shared_bytes, gpu_.shared_memory_limit)) {
    throw DeviceError("a kernel needs " + std::to_string(shared_bytes) + " bytes of shared memory, but the GPU has " +
                      std::to_string(gpu_.shared_memory_limit));
  }
  if (shared_bytes > default_shared_limit) allow_all_shared_memory(gpu_, kernel);
  check(cudaLaunchKernel(kernel, grid_of(blocks), threads, arguments, shared_bytes, stream_), "launch a kernel");
}

void Context::launch_early(const void* kernel, int64_t blocks, int threads, void** arguments) const {
  // The edges of an application's graph stay plain. A kernel that was built for an older GPU does not wait.
  if (state_.own_graph() == nullptr || !gpu_.has_clusters || attributes_of(kernel).ptxVersion < 90)
    return launch(kernel, blocks, threads, 0, arguments);
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t configuration{grid_of(blocks), dim3(threads), 0, stream_, &early, 1};
  check(cudaLaunchKernelExC(&configuration, kernel, arguments), "launch a kernel");
}

bool Context::launch_cooperatively(const void* kernel, int64_t blocks, int threads, void** arguments) const {
  const cudaError_t status =
      cudaLaunchCooperativeKernel(kernel, static_cast<unsigned>(blocks), threads, arguments, 0, stream_);
  status == cudaErrorCooperativeLaunchTooLarge ? ignore(status) : check(status, "launch a cooperative kernel");
  return status == cudaSuccess;
}

}  // namespace wick::detail::cuda
