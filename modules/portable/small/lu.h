// LU factorisation with partial pivoting, and what follows from it.
#pragma once

#include "lu_limits.h"
#include "registers.h"
#include "triangular.h"

namespace wick::detail::small {

template <class T>
WICK_HOST_DEVICE void subtract_multiple(T* __restrict target, const T* __restrict source, T factor, int first,
                                        int end) {
  for (int index = first; index < end; ++index) target[index] = target[index] - factor * source[index];
}

/// As LAPACK's getrf: step k swaps row k with row `pivots[k] - 1`, and passes over a column of zeros.
template <class Team, class T>
WICK_HOST_DEVICE void factor_lu(Team team, MatrixRef<T> a, MatrixRef<int32_t> pivots) {
  WICK_UNROLL_IF_CONSTANT
  for (int step = 0; step < pivots.columns; ++step) {
    const int best = find_largest(team, step, a.rows, [&](int row) { return pivot_size(a(row, step)); });
    if (team.rank() == 0) pivots[step] = best + 1;
    for_each(team, 0, a.columns, [&](int column) { swap(a(step, column), a(best, column)); });
    team.sync();
    const T pivot = a(step, step);
    if (rough_magnitude(pivot) == 0) continue;
    for_each(team, step + 1, a.rows, [&](int row) { a(row, step) = a(row, step) / pivot; });
    team.sync();
    const MatrixRef<T> rest = a.from(step + 1, step + 1);
    for_each_row_part(team, rest.rows, rest.columns, [&](int row, int first, int end) {
      subtract_multiple(&rest(row, 0), &rest(-1, 0), rest(row, -1), first, end);
    });
    team.sync();
  }
}

/// Puts the column of U^-1 with the number `step` into the first row of `vectors`, and that row of L^-1 into the
/// second.
template <class Team, class T>
WICK_HOST_DEVICE void find_null_vectors(Team team, MatrixRef<T> factors, int step, MatrixRef<T> vectors) {
  const MatrixRef<T> x = vectors;
  const MatrixRef<T> y = vectors.from(1, 0);
  for_each(team, 0, step + 1, [&](int index) { x[index] = y[index] = convert<T>(index == step ? 1 : 0); });
  team.sync();
  WICK_UNROLL_IF_CONSTANT
  for (int known = step; known > 0; --known) {
    const T solved = x[known] / factors(known, known);
    for_each(team, 0, known, [&](int index) {
      x[index] = x[index] - factors(index, known) * solved;
      y[index] = y[index] - factors(known, index) * y[known];
    });
    team.sync();
  }
  for_each(team, 0, step + 1, [&](int index) { x[index] = x[index] / factors(index, index); });
  team.sync();
}

/// Whether a small pivot is still well above a bound on the error that the elimination made in it.
template <class Team, class T, class Real>
WICK_HOST_DEVICE bool outweighs_errors(Team team, MatrixRef<T> factors, int step, Real largest_entry,
                                       Real greatest_pivot, MatrixRef<T> vectors) {
  find_null_vectors(team, factors, step, vectors);
  const Real error = LuLimits<Real>::pivot_error(factors.rows) * larger(largest_entry, greatest_pivot);
  Real right = 0;
  Real left = 0;
  for_each(team, 0, step + 1, [&](int index) {
    right += squared(vectors(0, index) * error);
    left += squared(vectors(1, index));
  });
  return team.sum(right) * team.sum(left) < 1;
}

/// A product that neither overflows nor underflows on the way.
template <class T>
class LongProduct {
 public:
  /// Starts at this power of two.
  WICK_HOST_DEVICE explicit LongProduct(int exponent) : exponent_(exponent) {}
  WICK_HOST_DEVICE void multiply(T factor) {
    fraction_ = take_exponent(fraction_ * take_exponent(convert<Wide>(factor)));
  }

  WICK_HOST_DEVICE T value() const { return convert<T>(shifted(fraction_, exponent_)); }
  WICK_HOST_DEVICE T sign() const { return convert<T>(is_zero() ? Wide{} : fraction_ / magnitude(fraction_)); }
  WICK_HOST_DEVICE double logarithm() const {
    constexpr double log_of_two = 0.6931471805599453;
    // Near 1, the two terms would cancel.
    const int rest = exponent_ >= -2 && exponent_ <= 2 ? 0 : exponent_;
    return ::log(::ldexp(magnitude(fraction_), exponent_ - rest)) + rest * log_of_two;
  }

 private:
  using Wide = Widened<T>;

  WICK_HOST_DEVICE bool is_zero() const { return rough_magnitude(fraction_) == 0; }

  WICK_HOST_DEVICE Wide take_exponent(Wide x) {
    int exponent = 0;
    ::frexp(larger(::fabs(real(x)), ::fabs(imag(x))), &exponent);
    exponent_ += exponent;
    return shifted(x, -exponent);
  }

  Wide fraction_ = convert<Wide>(1);
  int exponent_;
};

/// From Routine::Solve to Routine::LogDeterminant. After a status of SmallPivot or Overflow, `recover_lu` must follow.
template <class T>
struct LuRoutine {
  using Real = RealPart<T>;
  using Factored = T;  ///< by which the drivers know that a routine may need recovery

  Routine routine;
  Slot<T> matrix;
  Slot<int32_t> pivots;
  Slot<T> result{};
  Slot<Real> logarithm{};
  // For `recover_lu`. A thread that works alone has them on its stack instead.
  Slot<T> null_vectors{};
  Slot<int16_t> exponents{};

  WICK_HOST_DEVICE LuRoutine(const SmallProblem& problem, ScratchLayout& layout)
      : routine(problem.routine),
        matrix(layout.input<T>(problem.rows, problem.columns)),
        pivots(layout.slot<int32_t>(1, smaller(problem.rows, problem.columns))) {
    if (routine == Routine::Lu) {
      layout.output(matrix);
      layout.output(pivots);
      return;
    }
    const int order = routine == Routine::Invert ? problem.rows : 1;
    result =
        routine == Routine::Solve ? layout.input<T>(problem.rows, problem.right_columns) : layout.slot<T>(order, order);
    layout.output(result);
    if (routine == Routine::LogDeterminant) layout.output(logarithm = layout.slot<Real>(1, 1));
    if (!layout.is_for_several_threads()) return;
    null_vectors = layout.slot<T>(2, problem.rows);
    exponents = layout.slot<int16_t>(2, problem.rows);
  }

  template <class Team>
  WICK_HOST_DEVICE MatrixStatus operator()(Team team, std::byte* scratch) const {
    const MatrixRef<T> a = matrix.in(scratch);
    const MatrixRef<T> x = result.in(scratch);
    const MatrixRef<int32_t> swaps = pivots.in(scratch);
    Real largest = 0;
    const auto check_finite = [&] {
      largest = largest_entry(team, a);
      if (!is_finite(largest)) return MatrixStatus::NonFiniteA;
      return routine == Routine::Solve && !is_finite(largest_entry(team, x)) ? MatrixStatus::NonFiniteB
                                                                             : MatrixStatus::Ok;
    };
    if constexpr (Team::has_thread_for_each) {
      const bool has_one_side = routine == Routine::Solve && x.columns == 1;
      RegisterLu<T, Team> lu(a, x.corner(has_one_side ? x.rows : 0, 1), swaps.columns);
      if (has_one_side && lu.back_substitute(x)) return MatrixStatus::Ok;
      if (const MatrixStatus status = check_finite(); status != MatrixStatus::Ok) return status;
      lu.store(swaps);
    } else {
      if (const MatrixStatus status = check_finite(); status != MatrixStatus::Ok) return status;
      factor_lu(team, a, swaps);
    }
    if (routine == Routine::Lu) {
      if (!is_finite(largest_entry(team, a))) return MatrixStatus::Overflow;
      return has_zero_on_diagonal(team, a) ? MatrixStatus::Singular : MatrixStatus::Ok;
    }
    return has_usable_pivots(team, a, largest) ? finish(team, scratch) : MatrixStatus::SmallPivot;
  }

  WICK_HOST_DEVICE bool is_determinant() const { return routine >= Routine::Determinant; }

  /// Computes the result from the factors. A determinant is multiplied by 2 to the `exponent`.
  template <class Team>
  WICK_HOST_DEVICE MatrixStatus finish(Team team, std::byte* scratch, int exponent = 0) const {
    if (is_determinant()) {
      if (team.rank() == 0) write_determinant(scratch, exponent);
      return MatrixStatus::Ok;
    }
    const MatrixRef<T> a = matrix.in(scratch);
    const MatrixRef<T> x = result.in(scratch);
    if (routine == Routine::Invert) set_identity(team, x);
    for_each(team, 0, x.columns, [&](int column) {
      WICK_UNROLL_IF_CONSTANT
      for (int row = 0; row < a.rows; ++row) swap(x(row, column), x(pivots.in(scratch)[row] - 1, column));
    });
    team.sync();
    substitute(team, a, Part::StrictlyLower, x);
    substitute(team, a, Part::Upper, x);
    return has_overflowed(team, Part::Upper, x) ? MatrixStatus::Overflow : MatrixStatus::Ok;
  }

 private:
  template <class Team>
  WICK_HOST_DEVICE static bool has_usable_pivots(Team team, MatrixRef<T> factors, Real largest) {
    const int order = factors.rows;
    const auto size = [&](int step) { return rough_magnitude(factors(step, step)); };
    int first_doubt = is_safe_size(largest) ? order : -1;
    for_each(team, 0, order, [&](int step) {
      if (!LuLimits<Real>::is_plain(size(step), largest, order)) first_doubt = smaller(first_doubt, step);
    });
    if constexpr (Team::lanes == 1) {
      // Among many tiny matrices, some have a small last pivot. A call of `recover_lu` would take longer than all of
      // them.
      if (first_doubt == order - 1 && size(order - 1) < largest) [[unlikely]] {
        T vectors[2 * largest_single_thread_order];
        Real greatest = 0;
        for_each(team, 0, order, [&](int step) { greatest = larger(greatest, size(step)); });
        return outweighs_errors(team, factors, order - 1, largest, greatest, {vectors, 2, order, order});
      }
    }
    return team.max(order - first_doubt) == 0;
  }

  WICK_HOST_DEVICE void write_determinant(std::byte* scratch, int exponent) const {
    LongProduct<T> product(exponent);
    for (int index = 0; index < matrix.rows; ++index) {
      const T pivot = matrix.in(scratch)(index, index);
      product.multiply(pivots.in(scratch)[index] == index + 1 ? pivot : T{} - pivot);
    }
    result.in(scratch)[0] = routine == Routine::Determinant ? product.value() + T{} : product.sign();  // never -0
    if (routine == Routine::LogDeterminant) logarithm.in(scratch)[0] = static_cast<Real>(product.logarithm());
  }
};

}  // namespace wick::detail::small
