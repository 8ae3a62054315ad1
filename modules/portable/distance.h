// The distance between two points, in double precision. Code that includes this must not fuse products and sums, so
// that both devices give the bits of a plain loop, and so break ties alike.
#pragma once

#include <cmath>

#include "search.h"

namespace wick::detail {

template <class T>
WICK_HOST_DEVICE double squared_distance(const double* a, const T* b, int64_t dimension) {
  double total = 0;
  for (int64_t axis = 0; axis < dimension; ++axis) total += (a[axis] - b[axis]) * (a[axis] - b[axis]);
  return total;
}

/// The p-norm of the difference, for p from 0 to infinity. It overflows or underflows only if the result does.
WICK_HOST_DEVICE double distance_between(const double* a, const double* b, int64_t dimension, double p) {
  if (p == 2) {
    const double square = squared_distance(a, b, dimension);
    if (square > 0x1p-900 && square < INFINITY) return ::sqrt(square);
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

  WICK_HOST_DEVICE void operator()(Point point) const {
    if (keeps_estimates && distances[point] >= 0) return;
    const double* const first = &a[{point.outer, point.position, 0}];
    const double* const second = &b[{point.outer, point.inner, 0}];
    distances[point] = static_cast<Result>(is_squared ? squared_distance(first, second, dimension)
                                                      : distance_between(first, second, dimension, p));
  }
};

}  // namespace wick::detail
