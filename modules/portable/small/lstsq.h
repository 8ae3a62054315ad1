// Least squares. The normal equations or QR solve a tall matrix that is clearly of full rank, and the SVD decides the
// rank of any other. Columns are divided by their units first, so the shortest solution has to be sought in the true
// units afterwards.
#pragma once

#include "normal_equations.h"
#include "svd.h"
#include "triangular.h"

namespace wick::detail::small {

template <class T>
class LstsqRoutine {
 public:
  LstsqRoutine(const SmallProblem& problem, ScratchLayout& layout)
      : matrix_(layout.input<T>(problem.rows, problem.columns)),
        right_side_(layout.input<T>(problem.rows, problem.right_columns)),
        solution_(layout.slot<T>(problem.columns, problem.right_columns)),
        weights_(layout.slot<T>(problem.columns, problem.right_columns)),
        halfway_(layout.slot<T>(layout.is_for_several_threads() ? problem.columns : 0, problem.right_columns)),
        square_(layout.slot<T>(problem.columns, problem.columns)),
        taus_(layout.slot<T>(1, problem.columns)),
        units_(layout.slot<double>(1, problem.columns)),
        residuals_(layout.slot<double>(1, problem.right_columns)),
        rank_(layout.slot<int64_t>(1, 1)),
        jacobi_(problem.columns, layout),
        cutoff_(problem.rank_rule.cutoff),
        scales_columns_(problem.rank_rule.scales_columns) {
    layout.output(solution_);
    layout.output(residuals_);
    layout.output(rank_);
  }

  template <class Team>
  WICK_HOST_DEVICE MatrixStatus operator()(Team team, std::byte* scratch) const {
    const MatrixRef<T> a = matrix_.in(scratch);
    const MatrixRef<T> b = right_side_.in(scratch);
    const double largest = largest_entry(team, a);
    if (!is_finite(largest)) return MatrixStatus::NonFiniteA;
    const double largest_of_b = largest_entry(team, b);
    if (!is_finite(largest_of_b)) return MatrixStatus::NonFiniteB;
    const double factor = factor_into_range(larger(largest, largest_of_b));
    if (factor != 1) {
      multiply_entries(team, a, factor);
      multiply_entries(team, b, factor);
    }
    divide_by_powers_of_two(team, scratch, largest * factor);

    const Fit fit = solve_normal_equations(team, scratch) ? Fit{a.columns, 0} : solve_stably(team, scratch);
    if (fit.rank < 0) return MatrixStatus::NotConverged;
    for_each(team, 0, b.columns, [&](int column) {
      residuals_.in(scratch)[column] = squared_length(b.from(fit.explained_rows, 0), column) / factor / factor;
    });
    if (team.rank() == 0) rank_.in(scratch)[0] = fit.rank;
    return is_finite(largest_entry(team, solution_.in(scratch))) ? MatrixStatus::Ok : MatrixStatus::Overflow;
  }

 private:
  struct Fit {
    int rank;            ///< -1 if it was not found
    int explained_rows;  ///< what the solution explains lies in these top rows of b, or else has been taken out of it
  };

  /// Returns false, and leaves a and b as they are, unless a is tall and well conditioned.
  template <class Team>
  WICK_HOST_DEVICE bool solve_normal_equations(Team team, std::byte* scratch) const {
    if (Team::lanes == 1 || matrix_.rows < 2 * matrix_.columns) return false;
    const NormalEquations<T> equations{matrix_.in(scratch), square_.in(scratch)};
    const double bound = equations.factor(team, scales_columns_, taus_.in(scratch));
    if (!(bound <= equations.largest_condition && bound * cutoff_ < 1)) return false;
    const MatrixRef<T> x = solution_.in(scratch);
    equations.solve(team, right_side_.in(scratch), x, weights_.in(scratch), halfway_.in(scratch));
    for_each_entry(team, x, [&](int row, int column) { x(row, column) = x(row, column) / units_.in(scratch)[row]; });
    return true;
  }

  template <class Team>
  WICK_HOST_DEVICE Fit solve_stably(Team team, std::byte* scratch) const {
    const MatrixRef<T> a = matrix_.in(scratch);
    const bool is_tall = a.rows >= a.columns;
    if (is_tall) solve_by_qr(team, scratch);
    const MatrixRef<T> g = a.corner(smaller(a.rows, a.columns), a.columns);
    if (scales_columns_) normalise(team, g, units_.in(scratch));
    int rank = a.columns;
    const double bound = is_tall ? condition_bound(team, g, square_.in(scratch)) : INFINITY;
    if (!(bound * cutoff_ < 1)) {
      if (!jacobi_.run(team, scratch, g, square_.in(scratch))) return {-1, 0};
      const MatrixRef<double> values = jacobi_.values().in(scratch);
      for (rank = 0; rank < g.rows && values[rank] > cutoff_ * values[0];) ++rank;
    }
    const bool qr_stands = rank == a.columns && is_finite(bound);
    if (!qr_stands) solve_by_svd(team, scratch, g, rank);
    return {rank, qr_stands ? rank : 0};
  }

  template <class Team>
  WICK_HOST_DEVICE void divide_by_powers_of_two(Team team, std::byte* scratch, double largest) const {
    const MatrixRef<T> a = matrix_.in(scratch);
    for_each(team, 0, a.columns, [&](int column) {
      const double own = largest_entry(SingleThread{}, a.from(0, column).corner(a.rows, 1));
      const double unit = units_.in(scratch)[column] = fn::Binade::apply(scales_columns_ && own > 0 ? own : largest);
      for (int row = 0; row < a.rows; ++row) a(row, column) = a(row, column) * (1 / unit);
    });
    team.sync();
  }

  /// Leaves R in a, and Q^H b in b.
  template <class Team>
  WICK_HOST_DEVICE void solve_by_qr(Team team, std::byte* scratch) const {
    const MatrixRef<T> a = matrix_.in(scratch);
    const MatrixRef<T> b = right_side_.in(scratch);
    const MatrixRef<T> x = solution_.in(scratch);
    const MatrixRef<T> r = a.corner(a.columns, a.columns);
    factor_qr(team, a, taus_.in(scratch));
    for (int step = 0; step < a.columns; ++step)
      reflect(team, a.from(step, step), conj(taus_.in(scratch)[step]), b.from(step, 0));
    clear_below_diagonal(team, r);
    for_each_entry(team, x, [&](int row, int column) { x(row, column) = b(row, column); });
    substitute(team, r, Part::Upper, x);
    for_each_entry(team, x, [&](int row, int column) { x(row, column) = x(row, column) / units_.in(scratch)[row]; });
  }

  template <class Team>
  WICK_HOST_DEVICE static void normalise(Team team, MatrixRef<T> g, MatrixRef<double> units) {
    for_each(team, 0, g.columns, [&](int column) {
      const double length = ::sqrt(squared_length(g, column));
      if (length == 0) return;
      units[column] *= length;
      for (int row = 0; row < g.rows; ++row) g(row, column) = g(row, column) * (1 / length);
    });
    team.sync();
  }

  /// At least the condition number of a triangular matrix; NaN or infinite if it is singular.
  template <class Team>
  WICK_HOST_DEVICE static double condition_bound(Team team, MatrixRef<T> r, MatrixRef<T> inverse) {
    set_identity(team, inverse);
    substitute(team, r, Part::Upper, inverse);
    double square = 0;
    double inverse_square = 0;
    for_each(team, 0, r.columns, [&](int column) {
      square += squared_length(r, column);
      inverse_square += squared_length(inverse, column);
    });
    const double bound = ::sqrt(team.sum(square) * team.sum(inverse_square));
    team.sync();
    return bound;
  }

  /// The solutions are the x with V^H (units x) = weights, for the first `rank` columns of V.
  template <class Team>
  WICK_HOST_DEVICE void solve_by_svd(Team team, std::byte* scratch, MatrixRef<T> g, int rank) const {
    const MatrixRef<T> b = right_side_.in(scratch).corner(g.rows, right_side_.columns);
    const MatrixRef<T> weights = weights_.in(scratch).corner(rank, b.columns);
    for_each(team, 0, b.columns, [&](int column) {
      for (int kept = 0; kept < rank; ++kept)
        weights(kept, column) = remove_part(b, column, g, kept, squared_length(g, kept));
    });
    team.sync();
    if (team.rank() == 0) {
      if (matrix_.rows < matrix_.columns) {
        solve_in_row_space(square_.in(scratch), units_.in(scratch), weights, solution_.in(scratch));
      } else {
        solve_outside_null_space(square_.in(scratch), units_.in(scratch), weights, solution_.in(scratch));
      }
    }
    team.sync();
  }

  /// Subtracts from a column its part along another, whose squared length is given. Returns that part's weight.
  WICK_HOST_DEVICE static T remove_part(MatrixRef<T> target, int column, MatrixRef<T> basis, int along,
                                        double square = 1) {
    T weight{};
    for (int row = 0; row < target.rows; ++row) weight = weight + conj(basis(row, along)) * target(row, column);
    weight = weight / square;
    for (int row = 0; row < target.rows; ++row) target(row, column) = target(row, column) - basis(row, along) * weight;
    return weight;
  }

  /// Gram and Schmidt's method, twice over. Unlike reflections, it does not mix rows of very different sizes.
  /// The equations basis^H x = weights keep their meaning.
  WICK_HOST_DEVICE static void orthonormalise(MatrixRef<T> basis, MatrixRef<T> weights) {
    for (int next = 0; next < basis.columns; ++next) {
      const auto divide = [&](double divisor) {
        if (divisor == 0) return;
        for (int row = 0; row < basis.rows; ++row) basis(row, next) = basis(row, next) / divisor;
        for (int column = 0; column < weights.columns; ++column)
          weights(next, column) = weights(next, column) / divisor;
      };
      for (int pass = 0; pass < 2; ++pass) {
        for (int done = 0; done < next; ++done) {
          const T part = conj(remove_part(basis, next, basis, done));
          for (int column = 0; column < weights.columns; ++column)
            weights(next, column) = weights(next, column) - part * weights(done, column);
        }
        divide(largest_entry(SingleThread{}, basis.from(0, next).corner(basis.rows, 1)));
      }
      divide(::sqrt(squared_length(basis, next)));
    }
  }

  WICK_HOST_DEVICE static void combine(MatrixRef<T> basis, MatrixRef<T> weights, MatrixRef<T> x) {
    for_each_entry(SingleThread{}, x, [&](int row, int column) {
      T total{};
      for (int kept = 0; kept < weights.rows; ++kept) total = total + basis(row, kept) * weights(kept, column);
      x(row, column) = total;
    });
  }

  WICK_HOST_DEVICE static void solve_in_row_space(MatrixRef<T> v, MatrixRef<double> units, MatrixRef<T> weights,
                                                  MatrixRef<T> x) {
    const MatrixRef<T> basis = v.corner(v.rows, weights.rows);
    for_each_entry(SingleThread{}, basis,
                   [&](int row, int column) { basis(row, column) = basis(row, column) * units[row]; });
    orthonormalise(basis, weights);
    combine(basis, weights, x);
  }

  WICK_HOST_DEVICE void solve_outside_null_space(MatrixRef<T> v, MatrixRef<double> units, MatrixRef<T> weights,
                                                 MatrixRef<T> x) const {
    combine(v, weights, x);
    for_each_entry(SingleThread{}, x, [&](int row, int column) { x(row, column) = x(row, column) / units[row]; });
    if (!scales_columns_) return;
    const MatrixRef<T> null_space = v.from(0, weights.rows);
    for (int row = 0; row < v.rows; ++row) {
      // Rounding noise would tie an independent column in a tiny unit to the dependent ones.
      const MatrixRef<T> entries = null_space.from(row, 0).corner(1, null_space.columns);
      const bool is_dependent = largest_entry(SingleThread{}, entries) > cutoff_;
      for (int column = 0; column < entries.columns; ++column)
        entries[column] = is_dependent ? entries[column] / units[row] : T{};
    }
    orthonormalise(null_space, weights.corner(0, 0));
    // The first pass can cancel most digits of x, and the second removes what that leaves.
    for (int pass = 0; pass < 2 * null_space.columns; ++pass) {
      for (int column = 0; column < x.columns; ++column) remove_part(x, column, null_space, pass % null_space.columns);
    }
  }

  Slot<T> matrix_;
  Slot<T> right_side_;
  Slot<T> solution_;
  Slot<T> weights_;
  Slot<T> halfway_;
  Slot<T> square_;  ///< the inverse of R, and then V
  Slot<T> taus_;
  Slot<double> units_;
  Slot<double> residuals_;
  Slot<int64_t> rank_;
  Jacobi<T> jacobi_;
  double cutoff_;
  bool scales_columns_;
};

}  // namespace wick::detail::small
