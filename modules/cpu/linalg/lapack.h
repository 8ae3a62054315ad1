// LAPACKE, with C++'s complex numbers, and the factorisations that OpenBLAS would not hand to wick's threads.
#pragma once

#include <complex>

// NOLINTBEGIN(readability-identifier-naming): LAPACKE's own switches
#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
// NOLINTEND(readability-identifier-naming)
#include <lapacke.h>

#include "cpu/product/blas.h"

namespace wick::detail::cpu {

/// Each halves its columns until a thread may as well take them alone.
template <class T>
struct Factorisations {
  using Target = Blas<T>::Target;

  // NOLINTNEXTLINE(misc-no-recursion): each level has half of the columns
  static void getrf(int m, int n, Target a, int32_t* pivots) {
    constexpr int narrowest = 64;
    const int steps = std::min(m, n);
    if (steps <= narrowest || 1.0 * m * n * steps < 16 * least_matrix_work || BlasCall::threads() == 1) {
      routine_for<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work, LAPACKE_cgetrf_work, LAPACKE_zgetrf_work)(
          LAPACK_COL_MAJOR, m, n, a.data, a.leading, pivots);
      return;
    }
    const auto swap_rows = [&](Target columns, int count, int first, int end) {
      routine_for<T>(LAPACKE_slaswp_work, LAPACKE_dlaswp_work, LAPACKE_claswp_work, LAPACKE_zlaswp_work)(
          LAPACK_COL_MAJOR, count, columns.data, a.leading, first + 1, end, pivots, 1);
    };
    const int half = piece_start(steps, 1, 2);
    getrf(m, half, a, pivots);
    split(n - half, 1.0 * (n - half) * half * half / least_matrix_work, [&](int first, int count) {
      swap_rows(a.from(0, half + first), count, 0, half);
      Blas<T>::trsm({CblasLeft, CblasLower, CblasUnit, a}, half, count, 1, a.from(0, half + first));
    });
    Blas<T>::gemm(m - half, n - half, half, -1, a.from(half, 0), a.from(0, half), 1, a.from(half, half));
    getrf(m - half, n - half, a.from(half, half), pivots + half);
    for (int step = half; step < steps; ++step) pivots[step] += half;
    split(half, 4.0 * half * half / least_vector_work,
          [&](int first, int count) { swap_rows(a.from(0, first), count, half, steps); });
  }

  /// Of the lower triangle. Returns whether it has failed.
  // NOLINTNEXTLINE(misc-no-recursion): likewise
  static bool potrf(int n, Target a) {
    constexpr int narrowest = 128;
    if (n <= narrowest || BlasCall::threads() == 1) {
      return routine_for<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work, LAPACKE_cpotrf_work, LAPACKE_zpotrf_work)(
                 LAPACK_COL_MAJOR, 'L', n, a.data, a.leading) != 0;
    }
    const int half = piece_start(n, 1, 2);
    if (potrf(half, a)) return true;
    Blas<T>::trsm({CblasRight, CblasLower, CblasNonUnit, {a.data, a.leading, Blas<T>::conjugating}}, n - half, half, 1,
                  a.from(half, 0));
    Blas<T>::herk(n - half, half, -1, a.from(half, 0), a.from(half, half));
    return potrf(n - half, a.from(half, half));
  }
};

}  // namespace wick::detail::cpu
