// The SVD by Jacobi's one-sided method, which rotates pairs of columns until all are orthogonal.
#pragma once

#include "householder.h"

namespace wick::detail::small {

template <class T>
class Jacobi {
 public:
  using Real = RealPart<T>;

  Jacobi(int columns, ScratchLayout& layout)
      : values_(layout.slot<Real>(1, columns)),
        cosines_(layout.slot<Real>(1, ceil_div(columns, 2))),
        sines_(layout.slot<T>(1, ceil_div(columns, 2))) {}

  /// The lengths of the columns, in descending order.
  WICK_HOST_DEVICE const Slot<Real>& values() const { return values_; }

  /// Turns g, whose largest entry is near 1, into g v, with orthogonal columns. `v` has no rows if it is not wanted.
  template <class Team>
  WICK_HOST_DEVICE bool run(Team team, std::byte* scratch, MatrixRef<T> g, MatrixRef<T> v) const {
    set_identity(team, v);
    for (int sweeps = 0; sweep(team, scratch, g, v); ++sweeps) {
      if (sweeps == most_sweeps) return false;
    }
    const MatrixRef<Real> lengths = values_.in(scratch);
    for_each(team, 0, g.columns, [&](int column) { lengths[column] = ::sqrt(squared_length(g, column)); });
    team.sync();
    sort_values(team, lengths, true, [&](int first, int second) {
      swap_columns(team, g, first, second);
      swap_columns(team, v, first, second);
    });
    return true;
  }

 private:
  static constexpr int most_sweeps = 60;

  struct Pair {
    int left;
    int right;
  };

  /// A round-robin tournament: the last column sits still, and the others move round it.
  WICK_HOST_DEVICE static Pair pair_in_round(int round, int table, int rounds) {
    const auto wrapped = [&](int seat) { return seat < rounds ? seat : seat - rounds; };
    return {wrapped(round + table), table == 0 ? rounds : wrapped(round + rounds - table)};
  }

  /// Each pair of columns meets once. False if none had to be rotated.
  template <class Team>
  WICK_HOST_DEVICE bool sweep(Team team, std::byte* scratch, MatrixRef<T> g, MatrixRef<T> v) const {
    const int tables = cosines_.columns;
    const int rounds = 2 * tables - 1;
    const int threads_at_table = larger(team.size() / tables, 1);
    const MatrixRef<Real> cosines = cosines_.in(scratch);
    const MatrixRef<T> sines = sines_.in(scratch);
    int has_rotated = 0;
    for (int round = 0; round < rounds; ++round) {
      for_each(team, 0, tables, [&](int table) {
        const Pair pair = pair_in_round(round, table, rounds);
        sines[table] = T{};
        if (pair.right < g.columns) has_rotated |= find_rotation(g, pair, cosines[table], sines[table]);
      });
      team.sync();
      for_each(team, 0, tables * threads_at_table, [&](int task) {
        const int first_row = threads_at_table == 1 ? 0 : task / tables;
        const int table = task - first_row * tables;
        if (rough_magnitude(sines[table]) == 0) return;
        const Pair pair = pair_in_round(round, table, rounds);
        rotate(g, pair, cosines[table], sines[table], first_row, threads_at_table);
        rotate(v, pair, cosines[table], sines[table], first_row, threads_at_table);
      });
      team.sync();
    }
    return team.max(has_rotated) != 0;
  }

  WICK_HOST_DEVICE static bool find_rotation(MatrixRef<T> g, Pair pair, Real& cosine, T& sine) {
    Real left_square = 0;
    Real right_square = 0;
    T product{};
    for (int row = 0; row < g.rows; ++row) {
      left_square += squared(g(row, pair.left));
      right_square += squared(g(row, pair.right));
      product = product + conj(g(row, pair.left)) * g(row, pair.right);
    }
    // A column that is far below a rounding error of the matrix counts as zero.
    constexpr Real negligible = rounding<Real> * rounding<Real>;
    if (smaller(left_square, right_square) <= negligible * negligible) return false;
    const Real overlap = magnitude(product);
    const Real noise = 2 * rounding<Real> * ::sqrt(static_cast<Real>(g.rows + 2) * left_square) * ::sqrt(right_square);
    if (overlap <= noise) return false;
    const Real half_gap = (right_square - left_square) / 2;
    const T tangent = product / (half_gap + ::copysign(::hypot(half_gap, overlap), half_gap));
    cosine = inverse_root(1 + squared(tangent));
    sine = tangent * cosine;
    return true;
  }

  /// Adds corrections rather than multiplying by the cosine, which rounds to 1 for small angles and would stretch.
  WICK_HOST_DEVICE static void rotate(MatrixRef<T> matrix, Pair pair, Real cosine, T sine, int first_row,
                                      int row_step) {
    const Real shrinkage = squared(sine) / (1 + cosine);
    for (int row = first_row; row < matrix.rows; row += row_step) {
      const T left = matrix(row, pair.left);
      const T right = matrix(row, pair.right);
      matrix(row, pair.left) = left - (left * shrinkage + right * conj(sine));
      matrix(row, pair.right) = right - (right * shrinkage - left * sine);
    }
  }

  Slot<Real> values_;
  Slot<Real> cosines_;
  Slot<T> sines_;
};

template <class T>
struct SvdRoutine {
  Slot<T> matrix;
  Slot<T> left;
  Slot<T> right;
  Slot<T> taus;
  Jacobi<T> jacobi;

  SvdRoutine(const SmallProblem& problem, ScratchLayout& layout)
      : matrix(layout.input<T>(problem.rows, problem.columns)),
        left(layout.slot<T>(problem.basis_columns > 0 ? problem.rows : 0, problem.basis_columns)),
        right(layout.slot<T>(problem.basis_columns > 0 ? problem.columns : 0, problem.columns)),
        taus(layout.slot<T>(1, problem.columns)),
        jacobi(problem.columns, layout) {
    layout.output(jacobi.values());
    if (problem.basis_columns == 0) return;
    layout.output(left);
    layout.output(right);
  }

  template <class Team>
  WICK_HOST_DEVICE MatrixStatus operator()(Team team, std::byte* scratch) const {
    using Real = RealPart<T>;
    const MatrixRef<T> g = matrix.in(scratch);
    const MatrixRef<T> v = right.in(scratch);
    const Real largest = largest_entry(team, g);
    if (!is_finite(largest)) return MatrixStatus::NonFiniteA;
    const Real scale = fn::Binade::apply(largest);
    multiply_entries(team, g, 1 / scale);
    if (!jacobi.run(team, scratch, g, v)) return MatrixStatus::NotConverged;
    for_each(team, 0, g.columns, [&](int column) { jacobi.values().in(scratch)[column] *= scale; });
    if (left.columns == 0) return MatrixStatus::Ok;

    // QR normalises the columns, up to their signs, and also completes the basis where they are zero.
    const MatrixRef<T> u = left.in(scratch);
    factor_qr(team, g, taus.in(scratch));
    form_q(team, g, taus.in(scratch), u);
    for_each_entry(team, u.corner(u.rows, g.columns), [&](int row, int column) {
      if (real(g(column, column)) < 0) u(row, column) = T{} - u(row, column);
    });
    for_each_entry(team, v, [&](int row, int column) {
      if (column > row) return;
      const T below = v(row, column);
      v(row, column) = conj(v(column, row));
      v(column, row) = conj(below);
    });
    return MatrixStatus::Ok;
  }
};

}  // namespace wick::detail::small
