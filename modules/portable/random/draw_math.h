// The functions that turn uniform draws into others, on the few arguments that they meet. They are written out
// where a call would keep the CPU's loops from being vectorised, or spend the GPU's time on special cases.
#pragma once

#include <cmath>

#include "portable/functions/signature.h"

namespace wick::detail {

/// a b + c. The units that draw are compiled with no contraction, so that uniform draws agree across devices.
template <class Real>
WICK_HOST_DEVICE Real multiply_add(Real a, Real b, Real c) {
#ifdef __CUDA_ARCH__
  return std::fma(a, b, c);
#else
  return a * b + c;
#endif
}

/// The upper half of the product.
WICK_HOST_DEVICE uint32_t multiply_high(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
  return __umulhi(a, b);
#else
  return static_cast<uint32_t>(uint64_t{a} * b >> 32);
#endif
}

/// To within two ulps, for a divisor near 1.
template <class Real>
WICK_HOST_DEVICE Real quotient(Real dividend, Real divisor) {
#ifdef __CUDA_ARCH__
  if constexpr (is_same<Real, float>) return __fdividef(dividend, divisor);
#endif
  return dividend / divisor;
}

/// 1 / n! - square / (n + 2)! + square^2 / (n + 4)! ..., to the precision of an eighth of a turn.
template <int n, int64_t factorial = 1, class Real>
WICK_HOST_DEVICE Real alternating_series(Real square) {
  constexpr auto coefficient = static_cast<Real>(1 / static_cast<double>(factorial));
  if constexpr (n > (sizeof(Real) == 4 ? 8 : 15)) {
    return coefficient;
  } else {
    return multiply_add(-square, alternating_series<n + 2, factorial*(n + 1) * (n + 2)>(square), coefficient);
  }
}

/// 1 / n + square / (n + 2) + square^2 / (n + 4) + ..., for a square below 0.03.
template <int n, class Real>
WICK_HOST_DEVICE Real odd_series(Real square) {
  if constexpr (n == (sizeof(Real) == 4 ? 9 : 21)) {
    return Real{1} / n;
  } else {
    return multiply_add(square, odd_series<n + 2>(square), Real{1} / n);
  }
}

/// The cosine and the sine of a fraction of a whole turn, from -1 to 1.
template <class Real>
WICK_HOST_DEVICE ComplexOf<Real> turn(Real fraction) {
  const auto quarters = static_cast<int32_t>(multiply_add<Real>(4, fraction, 4.5));
  const Real angle = multiply_add<Real>(static_cast<Real>(quarters - 4), -0.25, fraction) * static_cast<Real>(2 * pi);
  const Real cosine = alternating_series<0>(angle * angle);
  const Real sine = angle * alternating_series<1>(angle * angle);
  const Real sign = (quarters & 2) != 0 ? -1 : 1;
  return {sign * ((quarters & 1) != 0 ? -sine : cosine), sign * ((quarters & 1) != 0 ? cosine : sine)};
}

/// Of a number from 2^-60 to 1.
template <class Real>
WICK_HOST_DEVICE Real logarithm(Real x) {
  using Bits = Unsigned<sizeof(Real)>;

  // x = 2^-halvings rest, with the rest within a factor of the root of 2 from 1.
  const Bits halvings =
      (bit_cast<Bits>(static_cast<Real>(1.4142135623730951)) - bit_cast<Bits>(x)) >> fraction_bits<Real>;
  const auto rest = bit_cast<Real>(bit_cast<Bits>(x) + (halvings << fraction_bits<Real>));
  const Real ratio = quotient(rest - 1, rest + 1);
  return 2 * ratio * odd_series<1>(ratio * ratio) -
         static_cast<Real>(static_cast<int32_t>(halvings)) * static_cast<Real>(0.6931471805599453);
}

/// To within an ulp or two.
template <class Real>
WICK_HOST_DEVICE Real root(Real x) {
#ifdef __CUDA_ARCH__
  if constexpr (is_same<Real, float>) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  } else {
    x = std::sqrt(x);
  }
  return x;
#else
  return std::sqrt(x);
#endif
}

}  // namespace wick::detail
