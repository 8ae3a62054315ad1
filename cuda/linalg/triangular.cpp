// Triangular systems: by warps for few right sides, and otherwise in tiles or by cuBLAS's trsm.
#include "backend/linalg.h"
#include "kernels.h"
#include "runtime/libraries.h"
#include "tiles.h"

namespace wick::detail::cuda {
namespace {

/// With so few right sides, the time goes to waiting for each unknown.
constexpr int most_columns_for_warps = 32;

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
  const Matrices t(triangles);
  const Matrices b(right_sides);
  if (b.columns <= most_columns_for_warps) return substitute(context, t, part, b, triangles.dtype);
  if (suits_tiles(context.gpu(), triangles.dtype)) return solve_in_tiles(context, triangles, part, right_sides);
  visit_dtype(BlasElements{}, triangles.dtype, [&]<class T>(Tag<T>) { solve_by_trsm<T>(context, t, part, b); });
}

}  // namespace wick::detail::cuda
