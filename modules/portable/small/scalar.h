// Arithmetic that reads the same for real and complex numbers.
#pragma once

#include "portable/functions/arithmetic.h"

namespace wick::detail::small {

template <ComplexNumber T>
WICK_HOST_DEVICE T operator+(T a, T b) {
  return fn::Add::apply(a, b);
}
template <ComplexNumber T>
WICK_HOST_DEVICE T operator-(T a, T b) {
  return fn::Subtract::apply(a, b);
}
template <ComplexNumber T>
WICK_HOST_DEVICE T operator*(T a, T b) {
  return fn::Multiply::apply(a, b);
}
template <ComplexNumber T>
WICK_HOST_DEVICE T operator/(T a, T b) {
  return fn::Divide::apply(a, b);
}
template <ComplexNumber T>
WICK_HOST_DEVICE T operator*(T a, RealPart<T> b) {
  return {a.real * b, a.imag * b};
}
template <ComplexNumber T>
WICK_HOST_DEVICE T operator/(T a, RealPart<T> b) {
  return {a.real / b, a.imag / b};
}

template <class T>
WICK_HOST_DEVICE RealPart<T> real(T x) {
  return convert<RealPart<T>>(x);
}

template <class T>
WICK_HOST_DEVICE RealPart<T> imag([[maybe_unused]] T x) {
  if constexpr (ComplexNumber<T>) {
    return x.imag;
  } else {
    return 0;
  }
}

template <class T>
WICK_HOST_DEVICE T conj(T x) {
  if constexpr (ComplexNumber<T>) x.imag = -x.imag;
  return x;
}

template <class T>
WICK_HOST_DEVICE RealPart<T> squared(T x) {
  return real(x * conj(x));
}

template <class T>
WICK_HOST_DEVICE RealPart<T> magnitude(T x) {
  return ComplexNumber<T> ? ::hypot(real(x), imag(x)) : ::fabs(real(x));
}

/// LAPACK's measure of a pivot.
template <class T>
WICK_HOST_DEVICE RealPart<T> rough_magnitude(T x) {
  return ComplexNumber<T> ? ::fabs(real(x)) + ::fabs(imag(x)) : ::fabs(real(x));
}

/// Without their signs, floats order as their bits do, and NaN is on top.
template <class Real>
WICK_HOST_DEVICE Unsigned<sizeof(Real)> magnitude_bits(Real x) {
  return bit_cast<Unsigned<sizeof(Real)>>(x) & (highest<Unsigned<sizeof(Real)>> >> 1);
}

/// An integer from 0 up that orders candidates for a pivot.
template <class T>
WICK_HOST_DEVICE auto pivot_size(T x) {
  return static_cast<If<is_same<RealPart<T>, float>, int32_t, int64_t>>(
      magnitude_bits(ComplexNumber<T> ? rough_magnitude(x) : real(x)));
}

template <class T>
WICK_HOST_DEVICE T larger(T a, T b) {
  return a > b ? a : b;
}

template <class T>
WICK_HOST_DEVICE T smaller(T a, T b) {
  return a < b ? a : b;
}

template <class T>
WICK_HOST_DEVICE void swap(T& a, T& b) noexcept {
  const T held = a;
  a = b;
  b = held;
}

template <class Real>
WICK_HOST_DEVICE bool is_finite(Real x) {
  return x - x == 0;
}

/// Of a normal number, to within an ulp.
template <class Real>
WICK_HOST_DEVICE Real inverse_root(Real x) {
#ifdef __CUDA_ARCH__
  // One step from the hardware's estimate, without rsqrt's care for subnormal numbers: Newton's, or a cubic one.
  Real estimate;
  if constexpr (is_same<Real, float>) {
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return ::fma(estimate / 2, ::fma(-x * estimate, estimate, 1.0F), estimate);
  } else {
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    const double residual = ::fma(-estimate * estimate, x, 1.0);
    return ::fma(::fma(residual, 0.375, 0.5), estimate * residual, estimate);
  }
#else
  return 1 / ::sqrt(x);
#endif
}

/// The largest relative error of one rounding.
template <class Real>
inline constexpr Real rounding = is_same<Real, float> ? Real{0x1p-24} : Real{0x1p-53};

/// A factorisation neither overflows nor underflows if the largest entry is within this factor of 1.
template <class Real>
inline constexpr Real safe_factor = static_cast<Real>(is_same<Real, float> ? 0x1p60 : 0x1p900);

template <class Real>
WICK_HOST_DEVICE bool is_safe_size(Real largest_entry) {
  return largest_entry >= 1 / safe_factor<Real> && largest_entry <= safe_factor<Real>;
}

/// Powers of two that take the largest entry far enough from the upper and the lower end of its type.
inline constexpr float shrinking_factor = 0x1p-20F;
inline constexpr float swelling_factor = 0x1p60F;

template <class Real>
WICK_HOST_DEVICE Real factor_into_range(Real largest_entry) {
  if (is_safe_size(largest_entry)) return 1;
  return largest_entry > 1 ? shrinking_factor : swelling_factor;
}

}  // namespace wick::detail::small
