// The bins of a histogram. A value's bin is guessed as if all were equally wide, and is sought only if that is wrong.
#pragma once

#include "search.h"

namespace wick::detail {

/// The types whose values a double holds.
using BinnedValues = Types<bool, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, Half, BFloat16, float, double>;

template <class Real, class Count = int64_t>
class Bins {
 public:
  WICK_HOST_DEVICE Bins(const Real* edges, Count count)
      : edges_(edges),
        count_(count),
        low_(edges[0]),
        high_(edges[count]),
        scale_(static_cast<Real>(count) / (high_ - low_)) {}

  /// Calls `action(bin)`, unless the value is in none.
  template <class Action>
  WICK_HOST_DEVICE void visit(Real value, const Action& action) const {
    if (!(value >= low_ && value <= high_)) return;
    // Infinite edges make the guess NaN.
    const Real guess = (value - low_) * scale_;
    Count bin = guess < static_cast<Real>(count_ - 1) ? static_cast<Count>(guess) : count_ - 1;
    if (!((edges_[bin] <= value) & (value < edges_[bin + 1]))) [[unlikely]]
      bin = count_leading(count_ - 1, [&](Count number) { return edges_[number + 1] <= value; });
    action(bin);
  }

 private:
  const Real* edges_;
  Count count_;
  Real low_;
  Real high_;
  Real scale_;
};

}  // namespace wick::detail
