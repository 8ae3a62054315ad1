// Implicit QL steps, which make a real symmetric tridiagonal matrix diagonal, and rotate the columns of a basis with
// it.
#pragma once

#include "team.h"

namespace wick::detail::small {

/// Whether an entry beside the diagonal is as small as a rounding error, in a matrix whose entries are up to about 1.
template <class Real>
WICK_HOST_DEVICE bool is_negligible(Real beside, Real above, Real below) {
  return ::fabs(beside) <= rounding<Real> * (::fabs(above) + ::fabs(below) + rounding<Real>);
}

/// One step with Wilkinson's shift, on the block from `first` to `last`. Entries are read before they are set.
template <class Band>
WICK_HOST_DEVICE void chase_bulge(Band& band, int first, int last) {
  using Real = Band::Real;
  constexpr Real negligible_square = rounding<Real> * rounding<Real> * rounding<Real> * rounding<Real> * rounding<Real>;
  const Real corner = band.diagonal(first);
  const Real coupling = squared(band.beside(first));
  const Real half_gap = (band.diagonal(first + 1) - corner) / 2;
  const Real shift = corner - coupling / (half_gap + ::copysign(::sqrt(half_gap * half_gap + coupling), half_gap));
  Real lower = band.diagonal(last);  // the entry below the rotation, as far as it is updated
  Real kept = lower - shift;         // what the bulge is rotated into
  Real cosine = 1;
  Real sine = 1;
  for (int index = last - 1; index >= first; --index) {
    const Real upper = band.diagonal(index);
    const Real beside = band.beside(index);
    const Real bulge = sine * beside;
    const Real between = cosine * beside;
    const Real square = bulge * bulge + kept * kept;
    const bool turns = square > negligible_square;
    const Real inverse_length = inverse_root(turns ? square : 1);
    sine = bulge * inverse_length;
    cosine = turns ? kept * inverse_length : 1;
    const Real mixed = (upper - lower) * sine + 2 * cosine * between;
    band.set(index + 1, lower + sine * mixed, square * inverse_length);
    band.rotate(index, cosine, sine);
    lower = upper - sine * mixed;
    kept = cosine * mixed - between;
  }
  band.set(first, lower, kept);
}

/// Rotates neighbouring entries of a row, from its end towards its start.
template <class T>
class RowRotation {
 public:
  WICK_HOST_DEVICE RowRotation(T* entries, int last) : entries_(entries), right_(entries[last]) {}

  WICK_HOST_DEVICE void rotate(int index, RealPart<T> cosine, RealPart<T> sine) {
    const T left = entries_[index];
    entries_[index + 1] = left * sine + right_ * cosine;
    right_ = left * cosine - right_ * sine;
  }

  WICK_HOST_DEVICE void finish(int first) const { entries_[first] = right_; }

 private:
  T* entries_;
  T right_;
};

/// The matrix in the scratch. One thread finds a step's rotations, and then all apply them.
template <class T>
struct SharedBand {
  using Real = RealPart<T>;
  Real* __restrict diagonals;
  Real* __restrict besides;
  Real* __restrict cosines;
  Real* __restrict sines;
  MatrixRef<T> basis;

  WICK_HOST_DEVICE Real diagonal(int index) const { return diagonals[index]; }
  WICK_HOST_DEVICE Real beside(int index) const { return besides[index]; }

  WICK_HOST_DEVICE void set(int index, Real on_diagonal, Real next_to_it) const {
    diagonals[index] = on_diagonal;
    besides[index] = next_to_it;
  }

  WICK_HOST_DEVICE void rotate(int index, Real cosine, Real sine) const {
    cosines[index] = cosine;
    sines[index] = sine;
  }

  template <class Team>
  WICK_HOST_DEVICE int end_of_block(Team team, int first) const {
    int last = basis.columns - 1;
    for_each(team, first, last, [&](int index) {
      if (is_negligible(beside(index), diagonal(index), diagonal(index + 1))) last = smaller(last, index);
    });
    return -team.max(-last);
  }

  template <class Team>
  WICK_HOST_DEVICE void step(Team team, int first, int last) const {
    team.sync();
    if (team.rank() == 0) {
      chase_bulge(*this, first, last);
      besides[last] = 0;
    }
    team.sync();
    for_each(team, 0, basis.rows, [&](int row) {
      RowRotation<T> rotation(&basis(row, 0), last);
      for (int index = last - 1; index >= first; --index) rotation.rotate(index, cosines[index], sines[index]);
      rotation.finish(first);
    });
  }
};

/// Each thread holds one row of the matrix, finds all the rotations, and applies them to its row of the basis as it
/// goes. That spares the stores and loads that pass a SharedBand's entries and rotations between threads.
template <class T, class Team>
class SpreadBand {
 public:
  using Real = RealPart<T>;

  WICK_HOST_DEVICE explicit SpreadBand(const SharedBand<T>& shared)
      : order_(shared.basis.columns),
        row_(smaller(Team::rank(), order_ - 1)),
        has_basis_row_(Team::rank() < shared.basis.rows),
        basis_row_(&shared.basis(row_, 0)),
        rotation_(basis_row_, 0),
        diagonal_(shared.diagonal(row_)),
        beside_(shared.beside(row_)) {}

  WICK_HOST_DEVICE Real own_diagonal() const { return diagonal_; }
  WICK_HOST_DEVICE Real diagonal(int index) const { return Team::from_thread(index, diagonal_); }
  WICK_HOST_DEVICE Real beside(int index) const { return Team::from_thread(index, beside_); }

  WICK_HOST_DEVICE void set(int index, Real on_diagonal, Real next_to_it) {
    if (index != row_) return;
    diagonal_ = on_diagonal;
    beside_ = next_to_it;
  }

  WICK_HOST_DEVICE void rotate(int index, Real cosine, Real sine) {
    if (has_basis_row_) rotation_.rotate(index, cosine, sine);
  }

  WICK_HOST_DEVICE int end_of_block(Team team, int first) const {
    const bool ends = is_negligible(beside_, diagonal_, diagonal(smaller(row_ + 1, order_ - 1)));
    return -team.max(ends && row_ >= first ? -row_ : 1 - order_);
  }

  WICK_HOST_DEVICE void step(Team /*team*/, int first, int last) {
    if (has_basis_row_) rotation_ = {basis_row_, last};
    chase_bulge(*this, first, last);
    if (row_ == last) beside_ = 0;
    if (has_basis_row_) rotation_.finish(first);
  }

 private:
  int order_;
  int row_;
  bool has_basis_row_;
  T* basis_row_;
  RowRotation<T> rotation_;
  Real diagonal_;
  Real beside_;
};

template <class Team, class Band>
WICK_HOST_DEVICE bool take_ql_steps(Team team, Band& band, int order) {
  constexpr int most_steps_for_value = 40;
  int steps_left = most_steps_for_value * order;
  for (int first = 0; first + 1 < order;) {
    if (const int last = band.end_of_block(team, first); last == first) {
      ++first;
    } else {
      if (steps_left-- == 0) return false;
      band.step(team, first, last);
    }
  }
  return true;
}

/// False if it does not converge. The basis has no rows if it is not wanted.
template <class Team, class T>
WICK_HOST_DEVICE bool diagonalise(Team team, const SharedBand<T>& shared) {
  const int order = shared.basis.columns;
  bool has_converged = false;
  if constexpr (Team::has_thread_for_each) {
    SpreadBand<T, Team> band(shared);
    team.sync();
    has_converged = take_ql_steps(team, band, order);
    for_each(team, 0, order, [&](int index) { shared.diagonals[index] = band.own_diagonal(); });
  } else {
    has_converged = take_ql_steps(team, shared, order);
  }
  team.sync();
  return has_converged;
}

}  // namespace wick::detail::small
