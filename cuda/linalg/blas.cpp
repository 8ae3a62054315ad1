// The routines of GpuLinearAlgebra that cuBLAS provides.
#include "kernels.h"
#include "libraries.h"
#include "linalg.h"

namespace wick::detail::cuda {
namespace {

/// trsm is slow on a large triangle with few right sides, so it gets only the blocks on the diagonal, and gemm the
/// rest.
constexpr int diagonal_block = 256;
constexpr int most_columns_for_blocks = 64;

/// Below this many matrices for each 64 rows, trsm on one after another beats the batched kernels.
bool suits_batched_trsm(const Matrices& t) { return t.count > 1 && t.rows <= 64 * t.count; }

template <class T>
void solve_triangles(Context& context, const Matrices& t, Part part, const Matrices& b) {
  using S = Native<T>;
  cublasHandle_t handle = blas_handle(context);
  const StoredTriangle stored(t, part);
  const cublasFillMode_t side = stored.is_upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
  const cublasOperation_t transposing = stored.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  const cublasDiagType_t diagonal = stored.is_unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
  const S one = bit_cast<S>(convert<T>(1));
  const S minus_one = bit_cast<S>(convert<T>(-1));
  if (suits_batched_trsm(t)) {
    check(routine_for<T>(cublasStrsmBatched_64, cublasDtrsmBatched_64, cublasCtrsmBatched_64, cublasZtrsmBatched_64)(
              handle, CUBLAS_SIDE_LEFT, side, transposing, diagonal, b.rows, b.columns, &one, addresses<S>(context, t),
              t.leading, addresses<S>(context, b), b.leading, t.count),
          "batched trsm");
    return;
  }
  const int block = b.columns > 1 && b.columns <= most_columns_for_blocks ? diagonal_block : t.rows;
  for (int64_t index = 0; index < t.count; ++index) {
    const auto in_t = [&](int row, int column) { return t.at<S>(0) + t.offset(index, row, column); };
    S* const x = b.at<S>(index);
    for (int done = 0, size = 0; done < t.rows; done += size) {
      size = std::min(block, t.rows - done);
      const int rest = t.rows - done - size;
      const int first = holds_upper(part) ? rest : done;
      const int first_of_rest = holds_upper(part) ? 0 : done + size;
      check(routine_for<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm)(
                handle, CUBLAS_SIDE_LEFT, side, transposing, diagonal, size, b.columns, &one, in_t(first, first),
                t.leading, x + first, b.leading),
            "trsm");
      if (rest == 0) continue;
      check(routine_for<T>(cublasSgemm, cublasDgemm, cublasCgemm, cublasZgemm)(
                handle, transposing, CUBLAS_OP_N, rest, b.columns, size, &minus_one, in_t(first_of_rest, first),
                t.leading, x + first, b.leading, &one, x + first_of_rest, b.leading),
            "gemm");
    }
  }
}

}  // namespace

void GpuLinearAlgebra::multiply(const Array& left, const Array& right, const Array& product) {
  Context context(gpu_, {&left, &right, &product});
  const Matrices a(left);
  const Matrices b(right);
  const Matrices c(product);
  if (kind_of(product.dtype) == Kind::Integer) return multiply_integers(context, a, b, c, product.dtype);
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

void GpuLinearAlgebra::solve_triangular(const Array& triangles, Part part, const Array& right_sides) {
  Context context(gpu_, {&triangles, &right_sides});
  visit_dtype(BlasElements{}, triangles.dtype,
              [&]<class T>(Tag<T>) { solve_triangles<T>(context, Matrices(triangles), part, Matrices(right_sides)); });
}

}  // namespace wick::detail::cuda
