// Triangular systems, and Cholesky's factorisation.
#pragma once

#include "team.h"

namespace wick::detail::small {

/// One triangle of a square matrix, which solves for a column of b in its place.
template <class T>
struct Substitution {
  MatrixRef<T> t;
  Part part;
  MatrixRef<T> b;

  WICK_HOST_DEVICE int row_at(int step) const { return holds_upper(part) ? t.rows - 1 - step : step; }
  WICK_HOST_DEVICE T solved(int row, T rest) const { return is_strict(part) ? rest : rest / t(row, row); }

  WICK_HOST_DEVICE void solve_alone(int column) const {
    WICK_UNROLL_IF_CONSTANT
    for (int step = 0; step < t.rows; ++step) {
      const int row = row_at(step);
      const int first = holds_upper(part) ? row + 1 : 0;
      T rest = b(row, column);
      const T* factor = &t(row, first);
      const T* known = &b(first, column);
      for (int index = 0; index < step; ++index, known += b.pitch) rest = rest - factor[index] * *known;
      b(row, column) = solved(row, rest);
    }
  }

  template <class Team>
  WICK_HOST_DEVICE void solve_together(Team team, int column) const {
    if constexpr (Team::has_thread_for_each) {
      // Each thread keeps its row's entry, and passes it on once it is solved.
      const int row = smaller(team.rank(), t.rows - 1);
      T own = team.rank() < t.rows ? b(row, column) : T{};
      for (int step = 0; step < t.rows; ++step) {
        const int known = row_at(step);
        const T value = solved(known, team.from_thread(known, own));
        const bool is_open = holds_upper(part) ? row < known : row > known;
        own = is_open ? own - t(row, known) * value : (row == known ? value : own);
      }
      if (team.rank() < t.rows) b(row, column) = own;
    } else {
      for (int step = 0; step < t.rows - 1; ++step) {
        const int known = row_at(step);
        const T value = solved(known, b(known, column));
        for_each(team, holds_upper(part) ? 0 : known + 1, holds_upper(part) ? known : t.rows,
                 [&](int row) { b(row, column) = b(row, column) - t(row, known) * value; });
        team.sync();
      }
      for_each(team, 0, t.rows, [&](int row) { b(row, column) = solved(row, b(row, column)); });
    }
  }
};

/// Overwrites b with the solution for one triangle of the square t.
template <class Team, class T>
WICK_HOST_DEVICE void substitute(Team team, MatrixRef<T> t, Part part, MatrixRef<T> b) {
  constexpr int fewest_columns_to_share = 8;
  const Substitution<T> system{t, part, b};
  if (Team::lanes == 1 || b.columns >= fewest_columns_to_share) {
    for_each(team, 0, b.columns, [&](int column) { system.solve_alone(column); });
  } else {
    WICK_NO_UNROLL
    for (int column = 0; column < b.columns; ++column) system.solve_together(team, column);
  }
  team.sync();
}

/// Whether a solution from `substitute` is not finite. Its last unknown depends on all others, and so shows that.
template <class Team, class T>
WICK_HOST_DEVICE bool has_overflowed(Team team, Part part, MatrixRef<T> x) {
  int found = 0;
  for_each(team, 0, x.columns,
           [&](int column) { found |= !fn::Isfinite::apply(x(holds_upper(part) ? 0 : x.rows - 1, column)); });
  return team.max(found) != 0;
}

template <class Team, class T>
WICK_HOST_DEVICE bool has_zero_on_diagonal(Team team, MatrixRef<T> matrix) {
  int found = 0;
  for_each(team, 0, smaller(matrix.rows, matrix.columns),
           [&](int index) { found |= rough_magnitude(matrix(index, index)) == 0; });
  return team.max(found) != 0;
}

template <class T>
struct TriangularRoutine {
  Slot<T> matrix;
  Slot<T> right_side;
  Part part;

  TriangularRoutine(const SmallProblem& problem, ScratchLayout& layout)
      : matrix(layout.input<T>(problem.rows, problem.rows)),
        right_side(layout.input<T>(problem.rows, problem.right_columns)),
        part(problem.part) {
    layout.output(right_side);
  }

  template <class Team>
  WICK_HOST_DEVICE MatrixStatus operator()(Team team, std::byte* scratch) const {
    const MatrixRef<T> t = matrix.in(scratch);
    const MatrixRef<T> x = right_side.in(scratch);
    const RealPart<T> largest = largest_entry(team, t, part);
    if (!is_finite(largest)) return MatrixStatus::NonFiniteA;
    if (!is_finite(largest_entry(team, x))) return MatrixStatus::NonFiniteB;
    if (!is_strict(part) && has_zero_on_diagonal(team, t)) return MatrixStatus::Singular;
    if (!is_strict(part) && !is_safe_size(largest)) {
      for_each(team, 0, t.rows, [&](int row) {
        const MatrixRef<T> entries =
            holds_upper(part) ? t.from(row, row).corner(1, t.rows - row) : t.from(row, 0).corner(1, row + 1);
        const RealPart<T> factor = factor_into_range(largest_entry(SingleThread{}, entries));
        multiply_entries(SingleThread{}, entries, factor);
        multiply_entries(SingleThread{}, x.from(row, 0).corner(1, x.columns), factor);
      });
      team.sync();
    }
    substitute(team, t, part, x);
    return has_overflowed(team, part, x) ? MatrixStatus::Overflow : MatrixStatus::Ok;
  }
};

template <class T>
struct CholeskyRoutine {
  Slot<T> matrix;

  CholeskyRoutine(const SmallProblem& problem, ScratchLayout& layout)
      : matrix(layout.input<T>(problem.rows, problem.rows)) {
    layout.output(matrix);
  }

  template <class Team>
  WICK_HOST_DEVICE MatrixStatus operator()(Team team, std::byte* scratch) const {
    const MatrixRef<T> a = matrix.in(scratch);
    if (!is_finite(largest_entry(team, a, Part::Lower))) return MatrixStatus::NonFiniteA;
    // The diagonal keeps its squares until the end, as every thread reads them.
    for (int column = 0; column < a.columns; ++column) {
      for_each(team, column, a.rows, [&](int row) {
        T rest = a(row, column);
        for (int done = 0; done < column; ++done) rest = rest - a(row, done) * conj(a(column, done));
        a(row, column) = rest;
      });
      team.sync();
      const RealPart<T> square = real(a(column, column));
      if (!(square > 0)) return MatrixStatus::NotPositive;
      for_each(team, column + 1, a.rows, [&](int row) {
        a(row, column) = a(row, column) / ::sqrt(square);
        a(column, row) = T{};
      });
      team.sync();
    }
    for_each(team, 0, a.rows, [&](int index) { a(index, index) = convert<T>(::sqrt(real(a(index, index)))); });
    return MatrixStatus::Ok;
  }
};

}  // namespace wick::detail::small
