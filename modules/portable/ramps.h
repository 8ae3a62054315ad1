// Evenly spaced sequences.
#pragma once

#include "functions/power.h"
#include "sequence.h"

namespace wick::detail {

/// start, start + step, ..., wrapping. The step is `step + numerator / denominator`, and values are rounded towards 0.
struct IntegerRamp {
  using Elements = Types<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>;

  uint64_t start;
  uint64_t step;
  uint64_t numerator = 0;  ///< below the denominator
  uint64_t denominator = 1;

  template <class T>
  WICK_HOST_DEVICE Batch<T, 1> batch(int64_t index) const {
    __extension__ using Product = unsigned __int128;
    const uint64_t whole = start + static_cast<uint64_t>(index) * step;
    if (numerator == 0) return {{static_cast<T>(whole)}};
    const Product parts = Product{numerator} * static_cast<uint64_t>(index);
    const auto carried =
        static_cast<uint64_t>(parts >> 64 == 0 ? static_cast<uint64_t>(parts) / denominator : parts / denominator);
    const auto floor = static_cast<T>(whole + carried);
    return {{static_cast<T>(fn::is_negative(floor) && Product{carried} * denominator != parts ? floor + 1 : floor)}};
  }
};

/// Counts from `start` up to element `turn`, and from there on back from `last`, so that both ends are exact.
struct RealRamp {
  using Elements = KernelElements;

  double start;
  double step;
  int64_t turn;
  double last = 0;
  int64_t last_index = 0;
  double unit = 1;           ///< of the three above: 2 where their differences would overflow
  bool is_exponent = false;  ///< of `base`
  double base = 0;

  template <class T>
  WICK_HOST_DEVICE Batch<T, 1> batch(int64_t index) const {
    const double value = unit * (index < turn ? start + static_cast<double>(index) * step
                                              : last - static_cast<double>(last_index - index) * step);
    if constexpr (Integer<T>) {
      // Truncation would turn a rounding error below a whole number into a whole unit.
      const double meant = whole_if_near(value, ::fmax(::fabs(start), ::fabs(last)));
      if (!is_exponent) return {{convert<T>(meant)}};
      if (meant >= 0 && meant <= 64 && meant == ::trunc(meant) && base == ::trunc(base)) {
        return {{static_cast<T>(
            fn::Pow::by_squaring(static_cast<uint64_t>(convert<int64_t>(base)), static_cast<int>(meant)))}};
      }
      const double power = ::pow(base, meant);
      return {{convert<T>(whole_if_near(power, ::fabs(power)))}};
    } else {
      return {{convert<T>(is_exponent ? fn::Pow::apply(base, value) : value)}};
    }
  }

 private:
  WICK_HOST_DEVICE static double whole_if_near(double value, double size) {
    return ::fabs(::nearbyint(value) - value) <= size * 0x1p-51 ? ::nearbyint(value) : value;
  }
};

using Ramp = std::variant<IntegerRamp, RealRamp>;

}  // namespace wick::detail
