// Steps for a team with a thread for each row, which the thread keeps in its registers, padded with zeros.
#pragma once

#include "lu_limits.h"
#include "team.h"

namespace wick::detail::small {

template <class T, class Team>
class RegisterRows {
 public:
  static constexpr int width = Team::lanes;

  WICK_HOST_DEVICE explicit RegisterRows(MatrixRef<T> a) : a_(a) {
    WICK_UNROLL_IF_CONSTANT
    for (int column = 0; column < width; ++column)
      entries_[column] = Team::rank() < a.rows && column < a.columns ? a(Team::rank(), column) : T{};
  }

  WICK_HOST_DEVICE T& operator[](int column) { return entries_[column]; }

  WICK_HOST_DEVICE void store_as(int row) const {
    Team::sync();
    WICK_UNROLL_IF_CONSTANT
    for (int column = 0; column < width; ++column) {
      if (row < a_.rows && column < a_.columns) a_(row, column) = entries_[column];
    }
    Team::sync();
  }

 private:
  MatrixRef<T> a_;
  T entries_[width];
};

/// As `factor_lu`, but rows stay with their threads, and one right side is eliminated with them. A tie for the pivot
/// goes to the row that was first at the start. The scratch is left alone until a result is stored.
template <class T, class Team>
class RegisterLu {
 public:
  /// `b` has one column, or no rows.
  WICK_HOST_DEVICE RegisterLu(MatrixRef<T> a, MatrixRef<T> b, int steps)
      : entries_(a), right_(Team::rank() < b.rows ? b(Team::rank(), 0) : T{}), steps_(steps) {
    float own_largest = 0;
    WICK_UNROLL_IF_CONSTANT
    for (int column = 0; column < width; ++column)
      own_largest = ::fmaxf(own_largest, ::fabsf(leading_word(entries_[column])));
    // If this came later, the compiler would keep the first entries until then.
    largest_word_ = Team::max(bit_cast<uint32_t>(own_largest));
    WICK_UNROLL_IF_CONSTANT
    for (int step = 0; step < width; ++step) {
      // Each way out costs moves between registers, and a spare step changes nothing.
      if (step % 4 == 0 && step >= steps) break;
      eliminate(step);
    }
  }

  WICK_HOST_DEVICE void store(MatrixRef<int32_t> pivots) const {
    int row = Team::rank();
    for (int step = 0; step < steps_; ++step) {
      const int best = Team::from_thread(Team::last_where(own_step_ == step), row);
      if (row == step) pivots[step] = best + 1;
      row = row == best ? step : (row == step ? best : row);
    }
    entries_.store_as(row);
  }

  /// False, with nothing written, unless the pivots are within `LuLimits` and the solution is finite. Then a and b
  /// were.
  WICK_HOST_DEVICE bool back_substitute(MatrixRef<T> x) {
    const T reciprocal = convert<T>(1) / own_pivot_;
    // The correction makes this as exact as a division, for far fewer instructions.
    const auto own_unknown = [&] {
      const T estimate = right_ * reciprocal;
      return estimate + (right_ - estimate * own_pivot_) * reciprocal;
    };
    WICK_UNROLL_IF_CONSTANT
    for (int step = width - 1; step > 0; --step) {
      const T solved = Team::from_thread(Team::last_where(own_step_ == step), own_unknown());
      if (own_step_ < step) right_ = right_ - entries_[step] * solved;
    }
    const T unknown = own_unknown();
    const Real largest = bit_cast<Real>(Unsigned<sizeof(Real)>{largest_word_} << (8 * sizeof(Real) - 32));
    const bool is_sound =
        is_finite(rough_magnitude(unknown)) && is_safe_size(largest) &&
        (own_step_ >= steps_ || LuLimits<Real>::is_plain(rough_magnitude(own_pivot_), largest, steps_));
    if (Team::last_where(!is_sound) >= 0) return false;
    Team::sync();
    if (own_step_ < steps_) x(own_step_, 0) = unknown;
    return true;
  }

 private:
  using Real = RealPart<T>;
  static constexpr int width = Team::lanes;

  /// The first 32 bits of a number's size, which order as floats do, and so take one instruction to compare.
  /// Those of doubles beyond 2^1017 are NaN and are passed over, but then a pivot or the solution shows them.
  WICK_HOST_DEVICE static float leading_word(T x) {
    const auto bits = bit_cast<Unsigned<sizeof(Real)>>(ComplexNumber<T> ? rough_magnitude(x) : real(x));
    return bit_cast<float>(static_cast<uint32_t>(bits >> (8 * sizeof(Real) - 32)));
  }

  WICK_HOST_DEVICE void eliminate(int step) {
    const auto size = own_step_ == width ? pivot_size(entries_[step]) : -1;
    const auto largest = Team::max(size);
    const int holder = Team::first_where(size == largest);
    const T pivot = Team::from_thread(holder, entries_[step]);
    if (Team::rank() == holder && step < steps_) {
      own_step_ = step;
      own_pivot_ = pivot;
    }
    T factor{};
    if (own_step_ == width && size > 0) factor = entries_[step] = entries_[step] / pivot;
    WICK_UNROLL_IF_CONSTANT
    for (int column = step + 1; column < width; ++column)
      entries_[column] = entries_[column] - factor * Team::from_thread(holder, entries_[column]);
    right_ = right_ - factor * Team::from_thread(holder, right_);
  }

  RegisterRows<T, Team> entries_;
  T right_;
  int steps_;
  int own_step_ = width;  ///< at which this thread's row gave the pivot
  T own_pivot_ = convert<T>(1);
  uint32_t largest_word_;  ///< the leading word of the matrix's largest entry
};

/// Makes a symmetric matrix with entries up to about 1 tridiagonal, by reflections I - v v^T. Each v takes the
/// place of a row.
template <class Team, class Real>
WICK_HOST_DEVICE void tridiagonalise_in_registers(Team team, MatrixRef<Real> a, MatrixRef<Real> diagonal,
                                                  MatrixRef<Real> beside) {
  constexpr int width = Team::lanes;
  constexpr Real negligible_square = rounding<Real> * rounding<Real> * rounding<Real> * rounding<Real>;
  const int row = team.rank();
  RegisterRows<Real, Team> entries(a);
  team.sync();
  WICK_UNROLL_IF_CONSTANT
  for (int step = 0; step < width; ++step) {
    if (row == step) diagonal[step] = entries[step];
    if (step + 1 >= smaller(width, a.rows)) break;
    const Real head = team.from_thread(step + 1, entries[step]);
    const Real tail = team.sum(row > step + 1 ? squared(entries[step]) : 0);
    const bool reflects = tail > negligible_square;
    const Real length = ::copysign(::sqrt(head * head + tail), head);
    const Real weight = reflects && row > step ? inverse_root(length * (length + head)) : 0;
    const Real v = (row == step + 1 ? head + length : entries[step]) * weight;
    if (row == step) beside[step] = reflects ? -length : head;
    if (row < a.rows) a(step, row) = v;

    // H A H = A - v w^T - w v^T, for w = A v - (v^T A v) v / 2.
    Real all_of_v[width];
    Real product = 0;
    WICK_UNROLL_IF_CONSTANT
    for (int column = step + 1; column < width; ++column) {
      all_of_v[column] = team.from_thread(column, v);
      product += entries[column] * all_of_v[column];
    }
    const Real w = product - team.sum(v * product) / 2 * v;
    WICK_UNROLL_IF_CONSTANT
    for (int column = step + 1; column < width; ++column)
      entries[column] = entries[column] - v * team.from_thread(column, w) - w * all_of_v[column];
  }
  if (row == 0) beside[a.rows - 1] = 0;
  team.sync();
}

/// Replaces the reflections that `tridiagonalise_in_registers` left with their product.
template <class Team, class Real>
WICK_HOST_DEVICE void multiply_reflections_in_registers(Team team, MatrixRef<Real> a) {
  constexpr int width = Team::lanes;
  RegisterRows<Real, Team> entries(a);
  WICK_UNROLL_IF_CONSTANT
  for (int column = 0; column < width; ++column) entries[column] = column == team.rank() ? 1 : 0;
  WICK_UNROLL_IF_CONSTANT
  for (int step = 0; step < width - 2; ++step) {
    if (step >= a.rows - 2) break;
    const Real v = team.rank() < a.rows ? a(step, team.rank()) : 0;
    Real all_of_v[width];
    Real product = 0;
    WICK_UNROLL_IF_CONSTANT
    for (int column = step + 1; column < width; ++column) {
      all_of_v[column] = team.from_thread(column, v);
      product += entries[column] * all_of_v[column];
    }
    WICK_UNROLL_IF_CONSTANT
    for (int column = step + 1; column < width; ++column) entries[column] -= product * all_of_v[column];
  }
  entries.store_as(team.rank());
}

}  // namespace wick::detail::small
