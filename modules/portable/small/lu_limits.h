// When an LU factorisation can be used as it is, for matrices of any order.
#pragma once

#include "scalar.h"

namespace wick::detail::small {

template <class Real>
struct LuLimits {
  /// Rows within 2 to this power of the largest are scaled alike, so that the pivots stay those of plain elimination.
  static constexpr int common_row_exponents = 6;

  /// A scaled right side stays below 2 to this power, which leaves the solution room to grow.
  static constexpr int right_side_exponent = is_same<Real, float> ? 90 : 900;

  /// Rounding the entries, and then adding them up in double, moves a sum by at most this many times its terms' 2-norm.
  static constexpr double entry_error = 2 * (rounding<Real> + rounding<double>);

  /// What elimination may add to each entry, as a fraction of the largest entry or pivot.
  WICK_HOST_DEVICE static Real pivot_error(int order) {
    return rounding<Real> * (2 + ::sqrt(static_cast<Real>(order)));
  }

  /// As a fraction of the largest entry. A smaller pivot may be rounding error, or belong to a row in a small unit.
  WICK_HOST_DEVICE static Real least_pivot(int order) {
    return is_same<Real, float> ? static_cast<Real>(smaller(order, 512)) * Real{0x1p-17} : Real{0x1p-26};
  }

  /// Likewise. Only matrices like Wilkinson's have larger ones.
  WICK_HOST_DEVICE static Real greatest_pivot(int order) { return 8 * static_cast<Real>(order); }

  WICK_HOST_DEVICE static bool is_plain(Real pivot, Real largest_entry, int order) {
    return pivot >= least_pivot(order) * largest_entry && pivot <= greatest_pivot(order) * largest_entry;
  }
};

}  // namespace wick::detail::small
