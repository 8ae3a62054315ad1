// The BLAS routines in which LAPACK spends its time, on wick's threads. A large call is cut into independent calls of
// OpenBLAS, so that no thread ever waits for a particular other one. The caller is within a BlasCall.
#pragma once

#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <vector>

#include "core/dispatch.h"
#include "cpu/runtime/blas_call.h"
#include "cpu/runtime/parallel.h"

namespace wick::detail::cpu {

/// The libraries' name for T.
template <class T>
using Native = If<ComplexNumber<T>, std::complex<RealPart<T>>, T>;

/// Calls `body(piece)` for each piece, on any threads.
template <class Body>
void for_each_piece(int pieces, const Body& body) {
  if (pieces == 1) return body(0);
  const BlasPause pause;
  run_in_parallel(pieces, 1, [&](int64_t begin, int64_t end) {
    const BlasCall call;
    for (auto piece = static_cast<int>(begin); piece < end; ++piece) body(piece);
  });
}

/// The first index of a piece of `length`. Pieces start at multiples of the kernels' tiles.
inline int piece_start(int length, int piece, int pieces) {
  const int tile = length >= 64 * pieces ? 16 : 4;
  return piece == pieces ? length : static_cast<int>(int64_t{length} * piece / pieces / tile * tile);
}

/// The least multiplications that repay another thread, with a matrix and with a vector as the second factor.
inline constexpr double least_matrix_work = 1 << 18;
inline constexpr double least_vector_work = 1 << 15;

/// How many pieces `shares` times the least work is cut into, if there are only `most`.
inline int piece_count(double shares, int64_t most) {
  return static_cast<int>(
      std::max(std::min<double>({shares, static_cast<double>(most), 1.0 * BlasCall::threads()}), 1.0));
}

/// Calls `body(first, count)` on pieces that cover `length`.
template <class Body>
void split(int length, double shares, const Body& body) {
  const int pieces = piece_count(shares, length / 8);
  for_each_piece(pieces, [&](int piece) {
    const int first = piece_start(length, piece, pieces);
    body(first, piece_start(length, piece + 1, pieces) - first);
  });
}

/// The arguments are those of the routines of the same names, for column-major matrices and positive increments.
/// For real numbers, `hemv`, `herk` and `her2k` are the symmetric routines.
template <class T>
class Blas {
 public:
  using S = Native<T>;
  using Real = RealPart<T>;

  /// A matrix as a factor, perhaps transposed.
  struct Factor {
    const S* data;
    int leading;
    CBLAS_TRANSPOSE form = CblasNoTrans;

    Factor from(int64_t row, int64_t column) const {
      return {data + (form == CblasNoTrans ? row + column * leading : column + row * leading), leading, form};
    }
    Factor adjoint() const { return {data, leading, form == CblasNoTrans ? conjugating : CblasNoTrans}; }
  };

  struct Target {
    S* data;
    int leading;

    Target from(int64_t row, int64_t column) const { return {data + row + column * leading, leading}; }
    operator Factor() const { return {data, leading}; }
  };

  struct Triangle {
    CBLAS_SIDE side;
    CBLAS_UPLO part;
    CBLAS_DIAG diagonal;
    Factor matrix;
  };

  static constexpr CBLAS_TRANSPOSE conjugating = ComplexNumber<T> ? CblasConjTrans : CblasTrans;

  static void gemm(int m, int n, int k, S alpha, Factor a, Factor b, S beta, Target c) {
    const int pieces = piece_count(weight * m * n * k / least_matrix_work,
                                   int64_t{ceil_div<int64_t>(m, 16)} * ceil_div<int64_t>(n, 16));
    // Each piece packs its rows of a and its columns of b, so the squarest pieces do the least of that.
    int down = 1;
    const auto packed = [&](int rows) { return 1.0 * m / rows + 1.0 * n * rows / pieces; };
    for (int rows = 2; rows <= pieces; ++rows) down = pieces % rows == 0 && packed(rows) < packed(down) ? rows : down;
    const int across = pieces / down;
    for_each_piece(pieces, [&](int piece) {
      const int row = piece_start(m, piece % down, down);
      const int column = piece_start(n, piece / down, across);
      gemm_alone(piece_start(m, piece % down + 1, down) - row, piece_start(n, piece / down + 1, across) - column, k,
                 alpha, a.from(row, 0), b.from(0, column), beta, c.from(row, column));
    });
  }

  /// The factor, as it is taken, has m rows and n columns.
  static void gemv(int m, int n, S alpha, Factor a, const S* x, int x_step, S beta, S* y, int y_step) {
    split(m, weight * m * n / least_vector_work, [&](int row, int rows) {
      gemv_alone(rows, n, alpha, a.from(row, 0), x, x_step, beta, y + int64_t{row} * y_step, y_step);
    });
  }

  /// With y conjugated.
  static void ger(int m, int n, S alpha, const S* x, int x_step, const S* y, int y_step, Target a) {
    split(n, weight * m * n / least_vector_work, [&](int column, int columns) {
      routine_for<T>(cblas_sger, cblas_dger, cblas_cgerc, cblas_zgerc)(CblasColMajor, m, columns, by_value(alpha), x,
                                                                       x_step, y + int64_t{column} * y_step, y_step,
                                                                       a.from(0, column).data, a.leading);
    });
  }

  static void trsm(const Triangle& t, int m, int n, S alpha, Target b) {
    with_triangle(routine_for<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm), t, m, n, alpha, b);
  }

  static void trmm(const Triangle& t, int m, int n, S alpha, Target b) {
    with_triangle(routine_for<T>(cblas_strmm, cblas_dtrmm, cblas_ctrmm, cblas_ztrmm), t, m, n, alpha, b);
  }

  static void hemv(CBLAS_UPLO part, int n, S alpha, Factor a, const S* x, int x_step, S beta, S* y, int y_step) {
    const auto alone = [&](int first, int order, S factor, S* result, int step) {
      routine_for<T>(cblas_ssymv, cblas_dsymv, cblas_chemv, cblas_zhemv)(
          CblasColMajor, part, order, by_value(alpha), a.from(first, first).data, a.leading,
          x + int64_t{first} * x_step, x_step, by_value(factor), result, step);
    };
    const int pieces = part == CblasLower ? piece_count(weight * n * n / (2 * least_vector_work), n / 64) : 1;
    if (pieces == 1) return alone(0, n, beta, y, y_step);
    // Each piece of the columns has a sum of its own.
    std::vector<S> sums(int64_t{n} * pieces);
    for_each_piece(pieces, [&](int piece) {
      S* const sum = &sums[int64_t{n} * piece];
      const int first = triangle_start(n, piece, pieces);
      const int end = triangle_start(n, piece + 1, pieces);
      alone(first, end - first, 1, sum + first, 1);
      constexpr int cached_columns = 16;  // they are read twice
      for (int column = first; column < end && end < n; column += cached_columns) {
        const int columns = std::min(cached_columns, end - column);
        gemv_alone(n - end, columns, alpha, a.from(end, column), x + int64_t{column} * x_step, x_step, 1, sum + end, 1);
        gemv_alone(columns, n - end, alpha, a.from(end, column).adjoint(), x + int64_t{end} * x_step, x_step, 1,
                   sum + column, 1);
      }
    });
    for (int64_t row = 0; row < n; ++row) {
      S total = beta == S{} ? S{} : beta * y[row * y_step];
      for (int64_t piece = 0; piece < pieces; ++piece) total += sums[piece * n + row];
      y[row * y_step] = total;
    }
  }

  /// Adds to the lower triangle.
  static void herk(int n, int k, Real alpha, Factor a, Target c) {
    split_triangle(n, weight * n * n * k / 2, [&](int first, int end) {
      routine_for<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk)(CblasColMajor, CblasLower, a.form, end - first,
                                                                         k, alpha, a.from(first, 0).data, a.leading, 1,
                                                                         c.from(first, first).data, c.leading);
      gemm_alone(n - end, end - first, k, alpha, a.from(end, 0), a.from(first, 0).adjoint(), 1, c.from(end, first));
    });
  }

  static void her2k(CBLAS_UPLO part, int n, int k, S alpha, Factor a, Factor b, Real beta, Target c) {
    split_triangle(n, part == CblasLower ? weight * n * n * k : 0, [&](int first, int end) {
      routine_for<T>(cblas_ssyr2k, cblas_dsyr2k, cblas_cher2k, cblas_zher2k)(
          CblasColMajor, part, a.form, end - first, k, by_value(alpha), a.from(first, 0).data, a.leading,
          b.from(first, 0).data, b.leading, beta, c.from(first, first).data, c.leading);
      S conjugate = alpha;
      if constexpr (ComplexNumber<T>) conjugate = std::conj(alpha);
      gemm_alone(n - end, end - first, k, alpha, a.from(end, 0), b.from(first, 0).adjoint(), beta, c.from(end, first));
      gemm_alone(n - end, end - first, k, conjugate, b.from(end, 0), a.from(first, 0).adjoint(), 1, c.from(end, first));
    });
  }

 private:
  static constexpr double weight = ComplexNumber<T> ? 4 : 1;  ///< real multiplications in one

  /// CBLAS takes real factors by value and complex ones by address.
  static auto by_value(const S& factor) {
    if constexpr (ComplexNumber<T>) {
      return &factor;
    } else {
      return factor;
    }
  }

  /// The first column of a piece of a lower triangle. All pieces have as many entries.
  static int triangle_start(int order, int piece, int pieces) {
    return piece == pieces ? order : static_cast<int>(order * (1 - std::sqrt(1 - 1.0 * piece / pieces))) / 4 * 4;
  }

  /// Calls `body(first, end)` on pieces of the columns.
  template <class Body>
  static void split_triangle(int order, double work, const Body& body) {
    const int pieces = piece_count(work / least_matrix_work, order / 32);
    for_each_piece(pieces, [&](int piece) {
      body(triangle_start(order, piece, pieces), triangle_start(order, piece + 1, pieces));
    });
  }

  static void gemm_alone(int m, int n, int k, S alpha, Factor a, Factor b, S beta, Target c) {
    if (m == 0 || n == 0) return;
    routine_for<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(CblasColMajor, a.form, b.form, m, n, k,
                                                                       by_value(alpha), a.data, a.leading, b.data,
                                                                       b.leading, by_value(beta), c.data, c.leading);
  }

  static void gemv_alone(int m, int n, S alpha, Factor a, const S* x, int x_step, S beta, S* y, int y_step) {
    if (a.form != CblasNoTrans) std::swap(m, n);
    routine_for<T>(cblas_sgemv, cblas_dgemv, cblas_cgemv, cblas_zgemv)(
        CblasColMajor, a.form, m, n, by_value(alpha), a.data, a.leading, x, x_step, by_value(beta), y, y_step);
  }

  static void with_triangle(auto routine, const Triangle& t, int m, int n, S alpha, Target b) {
    const bool is_left = t.side == CblasLeft;
    split(is_left ? n : m, weight * m * n * (is_left ? m : n) / (2 * least_matrix_work), [&](int first, int count) {
      routine(CblasColMajor, t.side, t.part, t.matrix.form, t.diagonal, is_left ? m : count, is_left ? count : n,
              by_value(alpha), t.matrix.data, t.matrix.leading, (is_left ? b.from(0, first) : b.from(first, 0)).data,
              b.leading);
    });
  }
};

}  // namespace wick::detail::cpu
