// The routines of GpuLinearAlgebra that cuBLAS provides.
#include "libraries.h"
#include "linalg.h"

namespace wick::detail::cuda {

void GpuLinearAlgebra::multiply(const Array& left, const Array& right, const Array& product) {
  Context context(gpu_, {&left, &right, &product});
  const Matrices a(left);
  const Matrices b(right);
  const Matrices c(product);
  const cudaDataType type = data_type(product.dtype);
  const bool is_double = real_dtype(product.dtype) == DType::Float64;
  const cublasComputeType_t compute = is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  // A complex one and zero start with the real ones.
  const Constant one = is_double ? Constant::of(ComplexOf<double>{1, 0}) : Constant::of(ComplexOf<float>{1, 0});
  const Constant zero{};
  // To column-major cuBLAS, the row-major product is its transpose, b^T a^T.
  const auto transposing = [](const Matrices& factor) { return factor.layout.row_major ? CUBLAS_OP_N : CUBLAS_OP_T; };
  cublasHandle_t handle = blas_handle(context);
  if (c.count == 1) {
    check(
        cublasGemmEx(handle, transposing(b), transposing(a), c.columns, c.rows, a.columns, &one, b.data, type,
                     b.leading, a.data, type, a.leading, &zero, c.data, type, c.columns, compute, CUBLAS_GEMM_DEFAULT),
        "gemm");
  } else {
    check(cublasGemmStridedBatchedEx_64(handle, transposing(b), transposing(a), c.columns, c.rows, a.columns, &one,
                                        b.data, type, b.leading, b.batch_stride, a.data, type, a.leading,
                                        a.batch_stride, &zero, c.data, type, c.columns, c.batch_stride, c.count,
                                        compute, CUBLAS_GEMM_DEFAULT),
          "batched gemm");
  }
}

void GpuLinearAlgebra::solve_upper(const Array& triangles, Apply apply, const Array& right_sides) {
  Context context(gpu_, {&triangles, &right_sides});
  const Matrices r(triangles);
  const Matrices b(right_sides);
  cublasHandle_t handle = blas_handle(context);
  const cublasOperation_t operation = apply == Apply::Plain ? CUBLAS_OP_N : CUBLAS_OP_C;
  visit_dtype(BlasElements{}, triangles.dtype, [&]<class T>(Tag<T>) {
    using S = Native<T>;
    const S one = bit_cast<S>(convert<T>(1));
    if (r.count == 1) {
      check(routine_for<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm)(
                handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, operation, CUBLAS_DIAG_NON_UNIT, b.rows, b.columns,
                &one, r.at<S>(0), r.leading, b.at<S>(0), b.leading),
            "trsm");
    } else {
      check(routine_for<T>(cublasStrsmBatched_64, cublasDtrsmBatched_64, cublasCtrsmBatched_64, cublasZtrsmBatched_64)(
                handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, operation, CUBLAS_DIAG_NON_UNIT, b.rows, b.columns,
                &one, addresses<S>(context, r), r.leading, addresses<S>(context, b), b.leading, r.count),
            "batched trsm");
    }
  });
}

}  // namespace wick::detail::cuda
