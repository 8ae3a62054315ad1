// Powers of integers, and of real and complex numbers.
#pragma once

#include "elementary.h"

namespace wick::detail::fn {

struct Pow {
  static constexpr Signature signature{"pow", 2, Kind::Integer, Kind::Complex};

  /// The exponent is 0 or more.
  template <class T, Integer Count>
  WICK_HOST_DEVICE static T by_squaring(T base, Count exponent) {
    T power = 1;
    for (; exponent != 0; exponent /= 2, base = Multiply::apply(base, base)) {
      if (exponent % 2 != 0) power = Multiply::apply(power, base);
    }
    return power;
  }
  template <Integer T>
  WICK_HOST_DEVICE static T apply(T base, T exponent) {
    if (is_negative(exponent)) {
      if (base != 1 && base != static_cast<T>(-1)) return 0;
      return exponent % 2 == 0 ? T{1} : base;
    }
    return by_squaring(base, exponent);
  }
  template <NativeReal T>
  WICK_HOST_DEVICE static T apply(T base, T exponent) {
    if (exponent >= 1 && exponent <= 64 && exponent == ::trunc(exponent)) {
      if (exponent == 2) return base * base;
#ifdef __CUDA_ARCH__
      if (exponent <= 3) return exponent == 1 ? base : base * base * base;
      // CUDA's pow may miss a whole power by an ulp, which a cast to an integer would turn into a whole unit.
      if (base == ::trunc(base)) {
        const T power = by_squaring(base, static_cast<int>(exponent));
        if (::fabs(power) < static_cast<T>(sizeof(T) == 4 ? 0x1p25 : 0x1p54)) return power;
      }
#endif
    }
#ifdef __CUDA_ARCH__
    if constexpr (is_same<T, float>) {
      if (exponent == 0.5F && base > 0) return ::sqrt(base);
      if (float power = 0; by_logarithm(base, exponent, power)) [[likely]]
        return power;
    }
#endif
    return ::pow(base, exponent);
  }
  template <ComplexNumber T>
  WICK_HOST_DEVICE static T apply(T base, T exponent) {
    return convert<T>(InDouble::pow(widen(base), widen(exponent)));
  }

  /// In fewer instructions than CUDA's powf. It returns false unless the base is positive and normal, the exponent is
  /// from -8 to 8, and the power from about 2^-125 to 2^125.
  WICK_HOST_DEVICE static bool by_logarithm(float base, float exponent, float& power) {
    // base = 2^twos (1 + f), with 1 + f from the root of a half to that of 2.
    constexpr uint32_t root_of_half = 0x3F3504F3;
    const auto bits = bit_cast<uint32_t>(base);
    const uint32_t scale = (bits - root_of_half) & 0xFF800000;
    const float twos = static_cast<float>(static_cast<int32_t>(scale)) * 0x1p-23F;
    const float f = bit_cast<float>(bits - scale) - 1;
    // ln(1 + f) = 2 atanh(s), with s = f / (2 + f). Both s and the logarithm have a high and a low part.
    const float reciprocal = rough_reciprocal(2 + f);
    const float s = f * reciprocal;
    const float s_low = reciprocal * ::fmaf(-s, f, ::fmaf(-2, s, f));
    constexpr double exact_factor = 2.8853900817779268;  // 2 / ln 2
    constexpr float factor = exact_factor;
    const float square = s * s;
    float series = ::fmaf(factor / 9, square, factor / 7);
    series = ::fmaf(::fmaf(series, square, factor / 5), square, factor / 3);
    series = ::fmaf(series, square, static_cast<float>(exact_factor - factor));
    const float high = ::fmaf(s, factor, twos);
    const float low = ::fmaf(s, series, ::fmaf(s_low, factor, ::fmaf(s, factor, twos - high)));
    // The sum is rounded to a whole number, which its lowest bits hold. 2^rest is a least-squares fit.
    constexpr float rounder = 0x1.8p23F;
    const float rounded = ::fmaf(exponent, high, rounder);
    const float whole = rounded - rounder;
    const float rest = ::fmaf(exponent, low, ::fmaf(exponent, high, -whole));
    float fit = ::fmaf(::fmaf(0.000153640533F, rest, 0.00134122162F), rest, 0.0096184751F);
    fit = ::fmaf(::fmaf(::fmaf(fit, rest, 0.0555029586F), rest, 0.240226462F), rest, 0.693147242F);
    power = bit_cast<float>(bit_cast<uint32_t>(::fmaf(fit, rest, 1)) + (bit_cast<uint32_t>(rounded) << 23));
    return bits - 0x00800000 < 0x7F000000 && ::fabsf(exponent) <= 8 && ::fabsf(whole) <= 125;
  }
};

using Powers = Types<Pow>;

}  // namespace wick::detail::fn
