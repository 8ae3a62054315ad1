// The distance between two points, in double precision. Code that includes this must not fuse products and sums, so
// that both devices give the bits of a plain loop, and so break ties alike.
#pragma once

#include <cmath>

#include "search.h"

namespace wick::detail {

WICK_HOST_DEVICE double squared_gap(double a, double b) { return (a - b) * (a - b); }

/// In one dimension or more.
template <class A, class B>
WICK_HOST_DEVICE double squared_distance(const A* a, const B* b, int64_t dimension) {
  double total = squared_gap(a[0], b[0]);
  for (int64_t axis = 1; axis < dimension; ++axis) total += squared_gap(a[axis], b[axis]);
  return total;
}

/// Whether a sum of squares has lost nothing to the range of a double.
WICK_HOST_DEVICE bool is_ordinary(double square) { return square > 0x1p-900 && square < INFINITY; }

/// The p-norm of the difference, for p from 0 to infinity. It overflows or underflows only if the result does.
WICK_HOST_DEVICE double distance_between(const double* a, const double* b, int64_t dimension, double p) {
  if (p == 2) {
    const double square = squared_distance(a, b, dimension);
    if (is_ordinary(square)) return ::sqrt(square);
  }
  double total = 0;
  double largest = 0;
  for (int64_t axis = 0; axis < dimension; ++axis) {
    const double gap = ::fabs(a[axis] - b[axis]);
    total += p == 0 && gap > 0 ? 1 : gap;
    largest = gap > largest ? gap : largest;
  }
  if (p == 0 || p == 1 || !(total > 0)) return total;
  if (p == INFINITY || largest == INFINITY) return largest;
  total = 0;
  for (int64_t axis = 0; axis < dimension; ++axis) {
    const double share = ::fabs(a[axis] - b[axis]) / largest;
    total += p == 2 ? share * share : ::pow(share, p);
  }
  const double factor = ::pow(total, 1 / p);
  return factor < INFINITY ? largest * factor : ::exp2(::log2(largest) + ::log2(total) / p);
}

/// For a p of 2, 1 and infinity, whose distances come from a running total of the gaps.
enum class Norm : uint8_t { Squares, Magnitudes, Largest };

template <Norm norm>
struct NormTag {};

template <Norm norm>
WICK_HOST_DEVICE double add_gap(double total, double gap) {
  if (norm == Norm::Largest) return ::fabs(gap) > total || gap != gap ? ::fabs(gap) : total;
  return total + (norm == Norm::Squares ? gap * gap : ::fabs(gap));
}

/// Writes one entry of `backend::Distances`.
template <class Result>
struct WriteDistance {
  StridedBox<double> a;
  StridedBox<double> b;
  StridedBox<Result> distances;
  int64_t dimension;
  double p;
  bool is_squared;
  bool keeps_estimates;

  /// The entry, if the total settles it.
  template <Norm norm>
  WICK_HOST_DEVICE Result of_total(double total) const {
    return static_cast<Result>(norm == Norm::Squares && !is_squared ? ::sqrt(total) : total);
  }

  /// The root of a square that is not ordinary is beyond the range of a float in any case.
  template <Norm norm>
  WICK_HOST_DEVICE bool settles(double total) const {
    return norm != Norm::Squares || is_same<Result, float> || is_squared || is_ordinary(total);
  }

  WICK_HOST_DEVICE void operator()(Point point) const {
    if (keeps_estimates && distances[point] >= 0) return;
    const double* const first = &a[{point.outer, point.position, 0}];
    const double* const second = &b[{point.outer, point.inner, 0}];
    distances[point] = static_cast<Result>(is_squared ? squared_distance(first, second, dimension)
                                                      : distance_between(first, second, dimension, p));
  }
};

}  // namespace wick::detail
