// Least squares for a tall matrix that is well conditioned: the normal equations, and one refinement with the true
// residual. A block's threads share this work far better than that of reflections.
#pragma once

#include "team.h"

namespace wick::detail::small {

/// For the unit lower triangle M and the diagonal D with M a^H a M^H = D. Both are kept in `square`.
template <class T>
struct NormalEquations {
  /// Up to this condition number, the error after one refinement is below that of QR.
  static constexpr double largest_condition = 4096;

  MatrixRef<T> a;
  MatrixRef<T> square;

  /// Returns at least the condition number, perhaps of a with unit columns. `squares` is a spare vector.
  template <class Team>
  WICK_HOST_DEVICE double factor(Team team, bool with_unit_columns, MatrixRef<T> squares) const {
    const int order = a.columns;
    // The rows of the upper triangle make a rectangle, if each short one is joined to a long one.
    for_each(team, 0, ceil_div(order, 2) * (order + 1), [&](int index) {
      const int pair = index / (order + 1);
      const int place = index % (order + 1);
      const int row = place > pair ? pair : order - 1 - pair;
      const int column = place > pair ? place - 1 : order - 1 - place;
      if (place <= pair && row == pair) return;
      square(row, column) = column_product(row, a, column);
      if (row == column) squares[row] = square(row, row);
    });
    team.sync();
    for (int step = 0; step < order; ++step) {
      if (!(pivot(step) > 0)) return INFINITY;
      const double reciprocal = 1 / pivot(step);
      for_each_entry(team, square.from(step + 1, 0), [&](int later, int column) {
        const int row = step + 1 + later;
        const T multiplier = conj(square(step, row)) * reciprocal;
        if (column == step) square(row, column) = T{} - multiplier;
        if (column < step || column >= row)
          square(row, column) = square(row, column) - multiplier * square(step, column);
      });
    }
    double size = 0;
    double inverse_size = 0;
    for_each(team, 0, order, [&](int row) {
      double own = with_unit_columns ? real(squares[row]) : 1;
      for (int column = 0; column < row; ++column)
        own += squared(square(row, column)) * (with_unit_columns ? real(squares[column]) : 1);
      inverse_size += own / pivot(row);
      size += with_unit_columns ? 1 : real(squares[row]);
    });
    const double bound = ::sqrt(team.sum(size) * team.sum(inverse_size));
    team.sync();
    return bound;
  }

  /// Leaves the residual in b. `step` and `halfway` are spare, and of x's size.
  template <class Team>
  WICK_HOST_DEVICE void solve(Team team, MatrixRef<T> b, MatrixRef<T> x, MatrixRef<T> step,
                              MatrixRef<T> halfway) const {
    WICK_NO_UNROLL
    for (int pass = 0; pass < 2; ++pass) {
      for_each_entry(team, x, [&](int row, int column) { step(row, column) = column_product(row, b, column); });
      for_each_entry(team, x, [&](int row, int column) {
        T total = step(row, column);
        for (int other = 0; other < row; ++other) total = total + square(row, other) * step(other, column);
        halfway(row, column) = total / pivot(row);
      });
      for_each_entry(team, x, [&](int row, int column) {
        T total = halfway(row, column);
        for (int other = row + 1; other < x.rows; ++other)
          total = total + conj(square(other, row)) * halfway(other, column);
        step(row, column) = total;
        x(row, column) = pass == 0 ? total : x(row, column) + total;
      });
      for_each(team, 0, b.rows * b.columns, [&](int index) {
        const int row = index % b.rows;
        const int column = index / b.rows;
        T rest = b(row, column);
        for (int term = 0; term < a.columns; ++term) rest = rest - a(row, term) * step(term, column);
        b(row, column) = rest;
      });
      team.sync();
    }
  }

 private:
  WICK_HOST_DEVICE double pivot(int step) const { return real(square(step, step)); }

  /// Of a column of a with one of another matrix.
  WICK_HOST_DEVICE T column_product(int own, MatrixRef<T> other, int column) const {
    T total{};
    for (int row = 0; row < a.rows; ++row) total = total + conj(a(row, own)) * other(row, column);
    return total;
  }
};

}  // namespace wick::detail::small
