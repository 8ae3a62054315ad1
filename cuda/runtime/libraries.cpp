#include "libraries.h"

#include <algorithm>
#include <string>

#include "backend/shape.h"
#include "core/error.h"

namespace wick::detail::cuda {
namespace {

/// Lends a GPU's handles of one library, each to one call at a time. None is ever destroyed: that would ruin the
/// captures of other threads. There are as many as have been in use at once.
template <class Handle>
class HandlePool {
 public:
  /// A handle that `has_memory` of its own goes to another stream only once the last one has finished with it.
  template <class Status>
  static Handle lend(Context& context, Status (*create)(Handle*), bool has_memory = false) {
    static ForEachGpu<HandlePool> pools;
    HandlePool& pool = pools.get(context.gpu().index, [] { return new HandlePool; });
    Entry* entry = pool.take_idle(context.stream_state());
    if (entry == nullptr) {
      auto made = std::make_unique<Entry>();
      check(create(&made->handle), "create");
      if (has_memory) check(cudaEventCreateWithFlags(&made->finished, cudaEventDisableTiming), "create an event");
      entry = made.release();
    }
    entry->user = context.stream_state().weak_from_this();
    context.keep(std::shared_ptr<Entry>(
        entry, [&pool, stream = context.stream()](Entry* lent) { pool.give_back(lent, stream); }));
    return entry->handle;
  }

 private:
  struct Entry {
    Handle handle = nullptr;
    cudaEvent_t finished = nullptr;
    std::weak_ptr<StreamState> user;
  };

  Entry* take_idle(const StreamState& stream) {
    const std::scoped_lock lock(mutex_);
    auto found = std::ranges::find_if(
        idle_, [&](const Entry* entry) { return entry->finished == nullptr || entry->user.lock().get() == &stream; });
    if (found == idle_.end())
      found = std::ranges::find_if(idle_, [](const Entry* entry) { return is_ready(cudaEventQuery(entry->finished)); });
    if (found == idle_.end()) return nullptr;
    Entry* const entry = *found;
    idle_.erase(found);
    return entry;
  }

  void give_back(Entry* entry, cudaStream_t stream) {
    if (entry->finished != nullptr) ignore(cudaEventRecord(entry->finished, stream));
    const std::scoped_lock lock(mutex_);
    idle_.push_back(entry);
  }

  std::mutex mutex_;
  std::vector<Entry*> idle_;
};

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
  cublasHandle_t handle = HandlePool<cublasHandle_t>::lend(context, cublasCreate);
  check(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "set-up");
  check(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST), "set-up");
  check(cublasSetStream(handle, context.stream()), "set-up");  // this discards the workspace
  check(cublasSetWorkspace(handle, context.scratch(blas_workspace_bytes), blas_workspace_bytes), "set-up");
  return handle;
}

cusolverDnHandle_t solver_handle(Context& context) {
  context.stream_state().refuse_in_capture("needs cuSOLVER at this size");
  cusolverDnHandle_t handle = HandlePool<cusolverDnHandle_t>::lend(context, cusolverDnCreate, true);
  check(cusolverDnSetStream(handle, context.stream()), "set-up");
  return handle;
}

cusparseHandle_t sparse_handle(Context& context) {
  cusparseHandle_t handle = HandlePool<cusparseHandle_t>::lend(context, cusparseCreate);
  check(cusparseSetStream(handle, context.stream()), "set-up");
  return handle;
}

cudaDataType data_type(DType dtype) {
  if (kind_of(dtype) == Kind::Integer) return dtype == DType::Int8 ? CUDA_R_8I : CUDA_R_32I;
  constexpr std::array from_half_on{CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
  return from_half_on.at(static_cast<size_t>(dtype) - static_cast<size_t>(DType::Float16));
}

void* address_table(Context& context, const Matrices& matrices, int64_t element_size) {
  auto* table = context.scratch<uint64_t>(matrices.count);
  const IntegerRamp ramp{reinterpret_cast<uint64_t>(matrices.data),
                         static_cast<uint64_t>(matrices.batch_stride * element_size)};
  run(context, backend::FillRamp{ramp, array_over(table, {matrices.count})});
  return table;
}

Workspace::~Workspace() {
  if (!host_) return;
  const auto release = [](void* bytes) { delete[] static_cast<std::byte*>(bytes); };
  ignore(cudaLaunchHostFunc(stream_, release, host_.release()));
}

}  // namespace wick::detail::cuda
