#include "libraries.h"

#include <string>

#include "generate/generate.h"

namespace wick::detail::cuda {
namespace {

/// What cuBLAS asks for on Hopper. Taking it from our allocator ties it to the stream, so results repeat.
constexpr int64_t blas_workspace_bytes = int64_t{32} << 20;

struct HandleDestroyer {
  void operator()(cublasHandle_t handle) const { cublasDestroy(handle); }
  void operator()(cusolverDnHandle_t handle) const { cusolverDnDestroy(handle); }
  void operator()(cusparseHandle_t handle) const { cusparseDestroy(handle); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, HandleDestroyer>;

/// A handle serves one thread and one GPU.
template <class Handle, class Status>
Handle thread_handle(const Gpu& gpu, Status (*create)(Handle*)) {
  thread_local std::array<Owned<Handle>, Gpu::most> handles;
  Owned<Handle>& owned = handles.at(gpu.index);
  if (!owned) {
    Handle handle = nullptr;
    check(create(&handle), "create");
    owned.reset(handle);
  }
  return owned.get();
}

}  // namespace

void check(cublasStatus_t status, const char* routine) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message = std::string("cuBLAS failed in ") + routine + ": " + cublasGetStatusString(status);
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory(message);
  throw DeviceError(message);
}

void check(cusolverStatus_t status, const char* routine) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  const std::string message = std::string("cuSOLVER failed in ") + routine + " with status " + std::to_string(status);
  if (status == CUSOLVER_STATUS_ALLOC_FAILED) throw OutOfMemory(message);
  throw DeviceError(message + (status == CUSOLVER_STATUS_INVALID_VALUE ? ": the matrix may be too large for it" : ""));
}

void check(cusparseStatus_t status, const char* routine) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  const std::string message = std::string("cuSPARSE failed in ") + routine + ": " + cusparseGetErrorString(status);
  if (status == CUSPARSE_STATUS_ALLOC_FAILED) throw OutOfMemory(message);
  throw DeviceError(message);
}

cublasHandle_t blas_handle(Context& context) {
  cublasHandle_t handle = thread_handle(context.gpu(), cublasCreate);
  check(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "set-up");
  check(cublasSetStream(handle, context.stream()), "set-up");  // this discards the workspace
  check(cublasSetWorkspace(handle, context.scratch(blas_workspace_bytes), blas_workspace_bytes), "set-up");
  return handle;
}

cusolverDnHandle_t solver_handle(const Context& context) {
  context.stream_state().refuse_in_capture("needs cuSOLVER at this size");
  cusolverDnHandle_t handle = thread_handle(context.gpu(), cusolverDnCreate);
  check(cusolverDnSetStream(handle, context.stream()), "set-up");
  return handle;
}

cusparseHandle_t sparse_handle(const Context& context) {
  cusparseHandle_t handle = thread_handle(context.gpu(), cusparseCreate);
  check(cusparseSetStream(handle, context.stream()), "set-up");
  return handle;
}

cudaDataType data_type(DType dtype) {
  constexpr std::array from_half_on{CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
  return from_half_on.at(static_cast<size_t>(dtype) - static_cast<size_t>(DType::Float16));
}

void* address_table(Context& context, const Matrices& matrices, int64_t element_size) {
  auto* table = context.scratch<uint64_t>(matrices.count);
  const IntegerRamp ramp{reinterpret_cast<uint64_t>(matrices.data),
                         static_cast<uint64_t>(matrices.batch_stride * element_size)};
  generate(context, ramp, DType::UInt64, table, matrices.count);
  return table;
}

Workspace::~Workspace() {
  if (!host_) return;
  const auto release = [](void* bytes) { delete[] static_cast<std::byte*>(bytes); };
  ignore(cudaLaunchHostFunc(stream_, release, host_.release()));
}

}  // namespace wick::detail::cuda
