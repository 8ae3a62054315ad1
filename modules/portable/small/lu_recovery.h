// What follows an LU factorisation whose pivots are outside `LuLimits`, or whose result overflowed.
//
// Rows and columns are scaled by powers of two to a largest entry near 1, and the matrix is factored again. If entries
// grow, its columns are taken in the reverse order. Then the smallest pivot, u(k, k), is put to a test. For the column
// x of U^-1 and the row y of L^-1 with the number k, y (L U) x is 1. With A in the place of L U, the same sum is what
// exact arithmetic would give for the pivot, as a multiple of it. The matrix is singular if that sum is far from 1,
// or no larger than the rounding of A's entries could make it.
#pragma once

#include "lu.h"
#include "portable/reducers.h"

namespace wick::detail::small {

template <class T, class Team>
class LuRecovery {
 public:
  /// `a` and `b` are the contiguous inputs, from which the scratch was filled.
  WICK_HOST_DEVICE LuRecovery(const LuRoutine<T>& routine, std::byte* scratch, const T* a, const T* b)
      : routine_(routine),
        scratch_(scratch),
        a_(a),
        b_(b),
        order_(routine.matrix.rows),
        factors_(routine.matrix.in(scratch)),
        vectors_(is_single_thread ? MatrixRef<T>{own_vectors_, 2, order_, order_} : routine.null_vectors.in(scratch)),
        exponents_(is_single_thread ? MatrixRef<int16_t>{own_exponents_, 2, order_, order_}
                                    : routine.exponents.in(scratch)) {}

  /// Whether a small pivot is still well above the errors of the elimination, so that the factors in the scratch will
  /// do.
  WICK_HOST_DEVICE bool are_factors_usable() {
    const Real largest = largest_input();
    const Real greatest = greatest_pivot();
    if (!is_safe_size(largest) || !(greatest <= Limits::greatest_pivot(order_) * largest)) return false;
    return outweighs_errors(team_, factors_, smallest_pivot(), largest, greatest, vectors_);
  }

  WICK_HOST_DEVICE MatrixStatus factor_again() {
    find_exponents();
    for (is_reversed_ = false;; is_reversed_ = true) {
      for_each_entry(team_, factors_, [&](int row, int column) { factors_(row, column) = scaled(row, column); });
      factor_lu(team_, factors_, routine_.pivots.in(scratch_));
      if (greatest_pivot() <= 2 * Limits::greatest_pivot(order_)) break;
      if (is_reversed_) return MatrixStatus::Growth;
    }
    const int step = smallest_pivot();
    if (rough_magnitude(factors_(step, step)) < 2 * Limits::least_pivot(order_) && is_rounding_error(step)) {
      if (!routine_.is_determinant()) return MatrixStatus::Singular;
      if (team_.rank() == 0) factors_(step, step) = T{};
    }
    return MatrixStatus::Ok;
  }

  /// Gives the right side the scales of the rows, or a determinant its sign. Returns the exponent that the latter
  /// lacks.
  WICK_HOST_DEVICE int scale_right_side() {
    team_.sync();
    int exponent = 0;
    for (int index = 0; index < order_; ++index) exponent += row_exponent(index) + column_exponent(index);
    const MatrixRef<T> x = routine_.result.in(scratch_);
    if (routine_.routine == Routine::Solve) {
      for_each(team_, 0, x.columns, [&](int column) {
        const int own = right_side_exponent(column);
        for (int row = 0; row < order_; ++row)
          x(row, column) = shifted(b_[row * x.columns + column], -row_exponent(row) - own);
      });
    } else if (routine_.is_determinant() && is_reversed_ && order_ / 2 % 2 != 0 && team_.rank() == 0) {
      factors_(0, 0) = T{} - factors_(0, 0);
    }
    team_.sync();
    return exponent;
  }

  WICK_HOST_DEVICE MatrixStatus unscale_result() {
    if (routine_.is_determinant()) return MatrixStatus::Ok;
    const MatrixRef<T> x = routine_.result.in(scratch_);
    for_each(team_, 0, x.columns, [&](int column) {
      const int own = routine_.routine == Routine::Solve ? right_side_exponent(column) : -row_exponent(column);
      for (int row = 0; is_reversed_ && row < order_ / 2; ++row) swap(x(row, column), x(order_ - 1 - row, column));
      for (int row = 0; row < order_; ++row) x(row, column) = shifted(x(row, column), own - column_exponent(row));
    });
    team_.sync();
    return is_finite(largest_entry(team_, x)) ? MatrixStatus::Ok : MatrixStatus::Overflow;
  }

 private:
  using Real = RealPart<T>;
  using Wide = Widened<T>;
  using Limits = LuLimits<Real>;
  static constexpr bool is_single_thread = Team::lanes == 1;

  WICK_HOST_DEVICE static int exponent_of(T x) { return static_cast<int>(fn::Exponent::apply(x)); }
  WICK_HOST_DEVICE int16_t& row_exponent(int row) const { return exponents_(0, row); }
  WICK_HOST_DEVICE int16_t& column_exponent(int column) const { return exponents_(1, column); }

  WICK_HOST_DEVICE Real largest_input() const {
    return largest_entry(team_, MatrixRef<T>{const_cast<T*>(a_), order_, order_, order_});  // which only reads
  }

  WICK_HOST_DEVICE void find_exponents() {
    const int top = exponent_of(convert<T>(largest_input()));
    for_each(team_, 0, order_, [&](int row) {
      int largest = lowest<int>;
      for (int column = 0; column < order_; ++column) largest = larger(largest, exponent_of(a_[row * order_ + column]));
      row_exponent(row) = static_cast<int16_t>(largest >= top - Limits::common_row_exponents ? top : largest);
    });
    team_.sync();
    for_each(team_, 0, order_, [&](int column) {
      column_exponent(column) = static_cast<int16_t>(largest_exponent(a_ + column, order_));
    });
    team_.sync();
  }

  /// Of a column, once its rows are scaled.
  WICK_HOST_DEVICE int largest_exponent(const T* column, int pitch) const {
    int largest = lowest<int>;
    for (int row = 0; row < order_; ++row)
      largest = larger(largest, exponent_of(column[row * pitch]) - row_exponent(row));
    return largest;
  }

  /// A large column is scaled down no further than it must be, as it may also have very small entries.
  WICK_HOST_DEVICE int right_side_exponent(int column) const {
    const int largest = largest_exponent(b_ + column, routine_.result.columns);
    return smaller(largest, larger(largest - Limits::right_side_exponent, 0));
  }

  WICK_HOST_DEVICE T scaled(int row, int column) const {
    if (is_reversed_) column = order_ - 1 - column;
    return shifted(a_[row * order_ + column], -row_exponent(row) - column_exponent(column));
  }

  /// NaN if any is.
  WICK_HOST_DEVICE Real greatest_pivot() const {
    return largest_entry(team_, MatrixRef<T>{factors_.data, order_, 1, factors_.pitch + 1});
  }

  WICK_HOST_DEVICE int smallest_pivot() const {
    return find_largest(team_, 0, order_, [&](int step) {
      const auto size = pivot_size(factors_(step, step));
      return highest<decltype(+size)> - size;
    });
  }

  WICK_HOST_DEVICE bool is_rounding_error(int step) {
    using Sum = reducers::Sum<Wide>;
    find_null_vectors(team_, factors_, step, vectors_);
    double real_total = 0;
    double imag_total = 0;
    double squares = 0;
    for_each(team_, 0, step + 1, [&](int position) {
      int row = position;
      for (int earlier = position; earlier >= 0; --earlier) {
        const int other = routine_.pivots.in(scratch_)[earlier] - 1;
        row = row == earlier ? other : (row == other ? earlier : row);
      }
      // A row's terms nearly cancel, so it is only within it that the errors must be carried along.
      auto total = Sum::identity();
      for (int column = 0; column <= step; ++column) {
        const Wide term = convert<Wide>(scaled(row, column)) * convert<Wide>(vectors_(0, column)) *
                          convert<Wide>(vectors_(1, position));
        total = Sum::add(total, term, 0);
        squares += squared(term);
      }
      real_total += real(Sum::finish(total, {}));
      imag_total += imag(Sum::finish(total, {}));
    });
    const double distance = squared(team_.sum(real_total) - 1) + squared(team_.sum(imag_total));
    const double noise = squared(Limits::entry_error) * team_.sum(squares);
    team_.sync();
    return !(distance < 0.25 && noise < squared(team_.sum(real_total)));
  }

  Team team_;
  const LuRoutine<T>& routine_;
  std::byte* scratch_;
  const T* a_;
  const T* b_;
  int order_;
  bool is_reversed_ = false;
  T own_vectors_[is_single_thread ? 2 * largest_single_thread_order : 1];
  int16_t own_exponents_[is_single_thread ? 2 * largest_single_thread_order : 1];
  MatrixRef<T> factors_;
  MatrixRef<T> vectors_;
  MatrixRef<int16_t> exponents_;
};

/// Gives the final status. It is not inlined, so that the usual way stays short and keeps few registers.
template <class T, class Team>
WICK_HOST_DEVICE_CALLED MatrixStatus recover_lu(MatrixStatus status, Routine which, int order, int right_columns,
                                                std::byte* scratch, const std::byte* a, const std::byte* b) {
  ScratchLayout layout(Team::lanes > 1);
  const LuRoutine<T> routine({.routine = which, .rows = order, .columns = order, .right_columns = right_columns},
                             layout);
  LuRecovery<T, Team> recovery(routine, scratch, reinterpret_cast<const T*>(a), reinterpret_cast<const T*>(b));
  if (status == MatrixStatus::SmallPivot && recovery.are_factors_usable() &&
      routine.finish(Team{}, scratch) == MatrixStatus::Ok)
    return MatrixStatus::Ok;
  status = recovery.factor_again();
  if (status != MatrixStatus::Ok) return status;
  routine.finish(Team{}, scratch, recovery.scale_right_side());
  return recovery.unscale_result();
}

/// A routine after which `recover_lu` may have to follow.
template <class Work>
concept MayNeedRecovery = requires { typename Work::Factored; };

WICK_HOST_DEVICE bool needs_recovery(Routine routine, MatrixStatus status) {
  return status >= MatrixStatus::Overflow && routine != Routine::Lu;
}

}  // namespace wick::detail::small
