// Matrix products on cuBLAS.
#include "backend/product.h"
#include "integer_matmul.h"
#include "runtime/libraries.h"

namespace wick::detail::cuda {

template <>
void run(Context& context, const backend::Multiply& job) {
  const Array& product = job.product;
  const Matrices a(job.a);
  const Matrices b(job.b);
  const Matrices c(product);
  if (kind_of(product.dtype) == Kind::Integer) return multiply_integers(context, a, b, c, product.dtype);
  const cudaDataType type = data_type(job.a.dtype);
  const cudaDataType product_type = data_type(product.dtype);
  const cublasComputeType_t compute = compute_type(job.a.dtype);
  const Constant one = one_in(product.dtype);
  const Constant zero{};
  // To column-major cuBLAS, the row-major product is its transpose, b^T a^T.
  const auto transposing = [](const Matrices& factor) { return factor.row_major ? CUBLAS_OP_N : CUBLAS_OP_T; };
  cublasHandle_t handle = blas_handle(context);
  if (c.count == 1) {
    check(cublasGemmEx(handle, transposing(b), transposing(a), c.columns, c.rows, a.columns, &one, b.data, type,
                       b.leading, a.data, type, a.leading, &zero, c.data, product_type, c.columns, compute,
                       CUBLAS_GEMM_DEFAULT),
          "gemm");
  } else {
    check(cublasGemmStridedBatchedEx_64(handle, transposing(b), transposing(a), c.columns, c.rows, a.columns, &one,
                                        b.data, type, b.leading, b.batch_stride, a.data, type, a.leading,
                                        a.batch_stride, &zero, c.data, product_type, c.columns, c.batch_stride, c.count,
                                        compute, CUBLAS_GEMM_DEFAULT),
          "batched gemm");
  }
}

}  // namespace wick::detail::cuda
