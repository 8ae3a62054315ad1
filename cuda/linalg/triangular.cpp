// Triangular systems: by blocks for few right sides, and otherwise by cuBLAS's trsm.
#include "backend/linalg.h"
#include "kernels.h"
#include "runtime/libraries.h"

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

template <>
void run(Context& context, const backend::SolveTriangular& job) {
  const auto& [triangles, part, right_sides] = job;
  const Matrices b(right_sides);
  visit_dtype(BlasElements{}, triangles.dtype, [&]<class T>(Tag<T>) {
    (b.columns <= most_columns_for_blocks ? solve_in_blocks<T> : solve_by_trsm<T>)(context, Matrices(triangles), part,
                                                                                   b);
  });
}

}  // namespace wick::detail::cuda
