// The real symmetric eigenproblem in one thread's registers, by cyclic Jacobi rotations. That is more arithmetic than
// QL takes, but it has no index that depends on the data, and the lanes of a warp keep in step.
#pragma once

#include "portable/small/team.h"

namespace wick::detail::cuda {

template <class Real, int order>
class TinyEigh {
 public:
  TinyEigh(const SmallProblem& problem, small::ScratchLayout& layout)
      : matrix_(layout.input<Real>(order, order)), values_(layout.slot<Real>(1, order)) {
    layout.output(values_);
    if (problem.basis_columns > 0) layout.output(matrix_);
  }

  __device__ __forceinline__ MatrixStatus operator()(small::SingleThread /*team*/, std::byte* scratch) const {
    const small::MatrixRef<Real> stored{matrix_.in(scratch).data, order, order, order};
    Square a;  // only its lower triangle is used
    Square v;
    Unsigned<sizeof(Real)> largest = 0;
    for_each_pair<true>([&](int row, int column) {
      a[row][column] = stored(row, column);
      v[row][column] = v[column][row] = row == column ? 1 : 0;
      largest = max(largest, small::magnitude_bits(a[row][column]));
    });
    if (!small::is_finite(bit_cast<Real>(largest))) return MatrixStatus::NonFiniteA;
    const Real scale = fn::Binade::apply(bit_cast<Real>(largest));
    for_each_pair<true>([&, inverse = 1 / scale](int row, int column) { a[row][column] *= inverse; });

#pragma unroll 1
    for (int sweeps = 0; !is_diagonal(a); ++sweeps) {
      if (sweeps == most_sweeps) return MatrixStatus::NotConverged;
      for_each_pair<false>([&](int q, int p) { rotate(a, v, p, q); });
    }

    int places[order] = {};
    for_each_pair<false>([&](int later, int earlier) {
      const int is_reversed = a[later][later] < a[earlier][earlier];
      places[earlier] += is_reversed;
      places[later] += 1 - is_reversed;
    });
#pragma unroll
    for (int column = 0; column < order; ++column) {
      values_.in(scratch)[places[column]] = a[column][column] * scale;
#pragma unroll
      for (int row = 0; row < order; ++row) stored(row, places[column]) = v[row][column];
    }
    return MatrixStatus::Ok;
  }

 private:
  using Square = Real[order][order];
  static constexpr int most_sweeps = 30;
  static constexpr Real negligible = small::rounding<Real> * small::rounding<Real>;

  template <bool with_diagonal, class Action>
  __device__ __forceinline__ static void for_each_pair(const Action& action) {
#pragma unroll
    for (int column = 0; column < order; ++column) {
#pragma unroll
      for (int row = column + (with_diagonal ? 0 : 1); row < order; ++row) action(row, column);
    }
  }

  __device__ __forceinline__ static bool is_diagonal(const Square& a) {
    Real square = 0;
    for_each_pair<false>([&](int row, int column) { square += a[row][column] * a[row][column]; });
    return square <= negligible;
  }

  /// Makes a[q][p] zero, for p < q.
  __device__ __forceinline__ static void rotate(Square& a, Square& v, int p, int q) {
    const Real coupling = a[q][p];
    const Real half_gap = (a[q][q] - a[p][p]) / 2;
    const bool turns = ::fabs(coupling) > negligible;
    // From the cosine and the sine of twice the angle, with no division.
    const Real inverse_radius = small::inverse_root(half_gap * half_gap + coupling * coupling);
    const Real cosine_squared = (1 + ::fabs(half_gap) * inverse_radius) / 2;
    const Real secant = small::inverse_root(cosine_squared);
    const Real cosine = turns ? cosine_squared * secant : 1;
    const Real sine = turns ? ::copysign(inverse_radius, half_gap) * coupling * secant / 2 : 0;
    const Real shift = turns ? sine * secant * coupling : 0;
    a[p][p] -= shift;
    a[q][q] += shift;
    a[q][p] = 0;
    const auto turn = [&](Real& left, Real& right) {
      const Real old_left = left;
      left = cosine * left - sine * right;
      right = sine * old_left + cosine * right;
    };
#pragma unroll
    for (int other = 0; other < order; ++other) {
      if (other != p && other != q) turn(a[max(other, p)][min(other, p)], a[max(other, q)][min(other, q)]);
      turn(v[other][p], v[other][q]);
    }
  }

  small::Slot<Real> matrix_;
  small::Slot<Real> values_;
};

}  // namespace wick::detail::cuda
