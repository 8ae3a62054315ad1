// cuBLAS, cuSOLVER and cuSPARSE, set up for a call: handles that it has to itself, on the thread's current stream.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <cusparse.h>

#include "context.h"
#include "core/dispatch.h"
#include "portable/matrix.h"

namespace wick::detail::cuda {

void check(cublasStatus_t status, const char* routine);
void check(cusolverStatus_t status, const char* routine);
void check(cusparseStatus_t status, const char* routine);

/// What cuBLAS asks for on Hopper. Taking it from our allocator ties it to the stream, so results repeat.
inline constexpr int64_t blas_workspace_bytes = int64_t{32} << 20;

cublasHandle_t blas_handle(Context& context);
cusolverDnHandle_t solver_handle(Context& context);
cusparseHandle_t sparse_handle(Context& context);

cudaDataType data_type(DType dtype);

/// Only the pedantic type keeps NVIDIA_TF32_OVERRIDE from turning floats into TF32.
inline cublasComputeType_t compute_type(DType factors) {
  if (factors == DType::Int8) return CUBLAS_COMPUTE_32I;
  if (is_short_real(factors)) return CUBLAS_COMPUTE_32F;
  return real_dtype(factors) == DType::Float64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F_PEDANTIC;
}

/// In the type that the libraries compute `dtype` in. A complex one starts with the real one.
inline Constant number_in(DType dtype, double value) {
  if (dtype == DType::Int32) return Constant::of(static_cast<int32_t>(value));
  return real_dtype(dtype) == DType::Float64 ? Constant::of(ComplexOf<double>{value, 0})
                                             : Constant::of(ComplexOf<float>{static_cast<float>(value), 0});
}

/// The libraries' name for T.
template <class T>
using Native = If<is_same<T, ComplexOf<float>>, cuComplex, If<is_same<T, ComplexOf<double>>, cuDoubleComplex, T>>;

/// On the GPU: the address of each matrix.
void* address_table(Context& context, const Matrices& matrices, int64_t element_size);

template <class T>
T** addresses(Context& context, const Matrices& matrices) {
  return static_cast<T**>(address_table(context, matrices, sizeof(T)));
}

/// The part of each matrix from one entry on, as a factor or a result of gemm.
struct Corner {
  const Matrices& of;
  int row;
  int column;
  bool is_adjoint = false;  ///< only of column-major matrices
};

/// target -= left right, for a column-major target of `rows` by `columns`.
template <class T>
void subtract_product(cublasHandle_t handle, Corner target, Corner left, Corner right, int rows, int columns,
                      int inner) {
  using S = Native<T>;
  const S one = bit_cast<S>(convert<T>(1));
  const S minus_one = bit_cast<S>(convert<T>(-1));
  const auto start = [](Corner part) { return part.of.at<S>(0) + part.of.offset(0, part.row, part.column); };
  const auto operation = [](Corner part) {
    return part.is_adjoint ? CUBLAS_OP_C : (part.of.row_major ? CUBLAS_OP_T : CUBLAS_OP_N);
  };
  const cudaDataType type = data_type(kernel_dtype<T>);
  check(cublasGemmStridedBatchedEx_64(handle, operation(left), operation(right), rows, columns, inner, &minus_one,
                                      start(left), type, left.of.leading, left.of.batch_stride, start(right), type,
                                      right.of.leading, right.of.batch_stride, &one, start(target), type,
                                      target.of.leading, target.of.batch_stride, target.of.count,
                                      compute_type(kernel_dtype<T>), CUBLAS_GEMM_DEFAULT),
        "gemm");
}

/// The two buffers that cuSOLVER's 64-bit calls take. Both last until the stream has run what is queued by then.
class Workspace {
 public:
  /// `query(device_bytes, host_bytes)` is the routine's bufferSize call.
  template <class Query>
  Workspace(Context& context, const char* routine, const Query& query) : stream_(context.stream()) {
    check(query(&device_bytes_, &host_bytes_), routine);
    device_ = context.scratch(static_cast<int64_t>(device_bytes_));
    if (host_bytes_ > 0) host_ = std::make_unique_for_overwrite<std::byte[]>(host_bytes_);
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  void* device() const { return device_; }
  size_t device_bytes() const { return device_bytes_; }
  void* host() const { return host_.get(); }
  size_t host_bytes() const { return host_bytes_; }

 private:
  cudaStream_t stream_;
  size_t device_bytes_ = 0;
  size_t host_bytes_ = 0;
  void* device_ = nullptr;
  std::unique_ptr<std::byte[]> host_;
};

}  // namespace wick::detail::cuda
