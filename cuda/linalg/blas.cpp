// The routines of GpuLinearAlgebra that cuBLAS provides.
#include "kernels.h"
#include "libraries.h"
#include "linalg.h"

namespace wick::detail::cuda {
namespace {

/// With so few right sides trsm takes about a microsecond for each row.
constexpr int most_columns_for_blocks = 32;

/// Our kernel takes the blocks on the diagonal, and gemm what lies beside them.
template <class T>
void solve_in_blocks(Context& context, const Matrices& t, Part part, const Matrices& b) {
  cublasHandle_t handle = t.rows > DiagonalBlock::largest ? blas_handle(context) : nullptr;
  for (int done = 0, size = 0; done < t.rows; done += size) {
    size = std::min(DiagonalBlock::largest, t.rows - done);
    const int rest = t.rows - done - size;
    const int first = holds_upper(part) ? rest : done;
    const int first_of_rest = holds_upper(part) ? 0 : done + size;
    solve_block(context, t, part, b, {first, size}, kernel_dtype<T>);
    if (rest == 0) break;
    subtract_product<T>(handle, {b, first_of_rest, 0}, {t, first_of_rest, first}, {b, first, 0}, rest, b.columns, size);
  }
}

template <class T>
void solve_by_trsm(Context& context, const Matrices& t, Part part, const Matrices& b) {
  using S = Native<T>;
  cublasHandle_t handle = blas_handle(context);
  check(cublasSetMathMode(handle, CUBLAS_PEDANTIC_MATH), "set-up");  // or NVIDIA_TF32_OVERRIDE would count
  const StoredTriangle stored(t, part);
  const auto call = [&](auto routine, auto triangles, auto right_sides, auto... count) {
    const S one = bit_cast<S>(convert<T>(1));
    check(routine(handle, CUBLAS_SIDE_LEFT, stored.is_upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
                  stored.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                  stored.is_unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, b.rows, b.columns, &one, triangles,
                  t.leading, right_sides, b.leading, count...),
          "trsm");
  };
  if (t.count == 1) {
    call(routine_for<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm), t.at<S>(0), b.at<S>(0));
  } else {
    call(routine_for<T>(cublasStrsmBatched_64, cublasDtrsmBatched_64, cublasCtrsmBatched_64, cublasZtrsmBatched_64),
         addresses<S>(context, t), addresses<S>(context, b), t.count);
  }
}

}  // namespace

void GpuLinearAlgebra::multiply(const Array& left, const Array& right, const Array& product) {
  Context context(gpu_, {&left, &right, &product});
  const Matrices a(left);
  const Matrices b(right);
  const Matrices c(product);
  if (kind_of(product.dtype) == Kind::Integer) return multiply_integers(context, a, b, c, product.dtype);
  const cudaDataType type = data_type(left.dtype);
  const cudaDataType product_type = data_type(product.dtype);
  const cublasComputeType_t compute = compute_type(left.dtype);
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

void GpuLinearAlgebra::solve_triangular(const Array& triangles, Part part, const Array& right_sides) {
  Context context(gpu_, {&triangles, &right_sides});
  const Matrices b(right_sides);
  visit_dtype(BlasElements{}, triangles.dtype, [&]<class T>(Tag<T>) {
    (b.columns <= most_columns_for_blocks ? solve_in_blocks<T> : solve_by_trsm<T>)(context, Matrices(triangles), part,
                                                                                   b);
  });
}

}  // namespace wick::detail::cuda
