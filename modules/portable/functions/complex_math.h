// Functions of complex numbers, in double precision. Branch cuts follow the sign of zero, as in C.
// The inverse functions and tanh use Kahan's formulas, from "Branch cuts for complex elementary functions" (1987).
#pragma once

#include "comparison.h"

namespace wick::detail {

/// A template only so that a run-time compilation skips the functions that it does not call.
template <class Z>
struct ComplexMath {
  WICK_HOST_DEVICE static Z times_i(Z z) { return {-z.imag, z.real}; }
  WICK_HOST_DEVICE static Z over_i(Z z) { return {z.imag, -z.real}; }
  WICK_HOST_DEVICE static Z scaled(Z z, double factor) { return {z.real * factor, z.imag * factor}; }

  /// A product in which an exact zero stays zero, even beside infinity or NaN.
  WICK_HOST_DEVICE static double product(double a, double b) {
    return a == 0 || b == 0 ? ::copysign(1.0, a) * ::copysign(0.0, b) : a * b;
  }

  /// exp(x) (a + ib), which may be finite where exp(x) is not.
  WICK_HOST_DEVICE_CALLED static Z exp_times(double x, double a, double b) {
    const double first = ::exp(x > 700 ? x / 2 : x);
    const double second = x > 700 ? first : 1;
    return {product(product(first, a), second), product(product(first, b), second)};
  }

  WICK_HOST_DEVICE_CALLED static Z sqrt(Z z) {
    if (fn::Isinf::apply(z.imag)) return {infinity<double>(), z.imag};
    if (z.real == 0 && z.imag == 0) return {0, z.imag};
    const double largest = ::fmax(::fabs(z.real), ::fabs(z.imag));
    const double root_of_scale = largest > 1e300 ? 0.5 : (largest < 1e-290 ? 0x1p60 : 1);
    const Z safe = scaled(z, root_of_scale * root_of_scale);
    const double major = ::sqrt((::fabs(safe.real) + ::hypot(safe.real, safe.imag)) / 2) / root_of_scale;
    const double minor = ::fabs(z.imag) / (2 * major);
    return z.real < 0 ? Z{minor, ::copysign(major, z.imag)} : Z{major, ::copysign(minor, z.imag)};
  }

  WICK_HOST_DEVICE_CALLED static Z exp(Z z) { return exp_times(z.real, ::cos(z.imag), ::sin(z.imag)); }

  WICK_HOST_DEVICE_CALLED static Z expm1(Z z) {
    const Z whole = exp(z);
    if (::fabs(z.real) > 1) return {whole.real - 1, whole.imag};
    const double half_sine = ::sin(z.imag / 2);
    return {::expm1(z.real) * ::cos(z.imag) - 2 * half_sine * half_sine, whole.imag};
  }

  WICK_HOST_DEVICE_CALLED static Z log(Z z) {
    const double angle = ::atan2(z.imag, z.real);
    const double major = fn::Maximum::apply(::fabs(z.real), ::fabs(z.imag));
    const double minor = fn::Minimum::apply(::fabs(z.real), ::fabs(z.imag));
    if (major > 0.5 && major < 2) return {::log1p((major - 1) * (major + 1) + minor * minor) / 2, angle};
    const double scale = major > 1e300 ? 0.5 : (major < 1e-290 ? 0x1p60 : 1);
    return {::log(::hypot(z.real * scale, z.imag * scale)) - ::log(scale), angle};
  }

  WICK_HOST_DEVICE_CALLED static Z log1p(Z z) {
    if (!(::hypot(z.real, z.imag) < 0.5)) return log({1 + z.real, z.imag});
    return {::log1p(z.real * (2 + z.real) + z.imag * z.imag) / 2, ::atan2(z.imag, 1 + z.real)};
  }

  WICK_HOST_DEVICE_CALLED static Z log2(Z z) { return scaled(log(z), 1.4426950408889634); }
  WICK_HOST_DEVICE_CALLED static Z log10(Z z) { return scaled(log(z), 0.4342944819032518); }

  WICK_HOST_DEVICE_CALLED static Z sinh(Z z) {
    const double cosine = ::cos(z.imag);
    const double sine = ::sin(z.imag);
    if (::fabs(z.real) > 700) return exp_times(::fabs(z.real), ::copysign(0.5, z.real) * cosine, sine / 2);
    return {product(::sinh(z.real), cosine), product(::cosh(z.real), sine)};
  }

  WICK_HOST_DEVICE_CALLED static Z cosh(Z z) {
    const double cosine = ::cos(z.imag);
    const double sine = ::sin(z.imag);
    if (::fabs(z.real) > 700) return exp_times(::fabs(z.real), cosine / 2, ::copysign(0.5, z.real) * sine);
    return {product(::cosh(z.real), cosine), product(::sinh(z.real), sine)};
  }

  WICK_HOST_DEVICE_CALLED static Z tanh(Z z) {
    if (::fabs(z.real) > 20) {
      return {::copysign(1.0, z.real), product(4 * ::sin(z.imag) * ::cos(z.imag), ::exp(-2 * ::fabs(z.real)))};
    }
    const double tangent = ::tan(z.imag);
    const double secant_squared = 1 + tangent * tangent;
    const double sine = ::sinh(z.real);
    const double divisor = 1 + secant_squared * sine * sine;
    return {secant_squared * ::sqrt(1 + sine * sine) * sine / divisor, tangent / divisor};
  }

  WICK_HOST_DEVICE_CALLED static Z sin(Z z) { return over_i(sinh(times_i(z))); }
  WICK_HOST_DEVICE_CALLED static Z cos(Z z) { return cosh(times_i(z)); }
  WICK_HOST_DEVICE_CALLED static Z tan(Z z) { return over_i(tanh(times_i(z))); }

  /// Out here 1 is lost beside z, and the products of roots could overflow.
  WICK_HOST_DEVICE static bool is_far(Z z) { return ::fabs(z.real) > 1e150 || ::fabs(z.imag) > 1e150; }

  WICK_HOST_DEVICE_CALLED static Z acosh(Z z) {
    if (is_far(z)) return fn::Add::apply(log(z), Z{0.6931471805599453, -0.0});
    const Z below = sqrt({z.real - 1, z.imag});
    const Z above = sqrt({z.real + 1, z.imag});
    return {::asinh(below.real * above.real + below.imag * above.imag), 2 * ::atan2(below.imag, above.real)};
  }

  WICK_HOST_DEVICE_CALLED static Z acos(Z z) {
    const Z turned = acosh(z);
    return {::fabs(turned.imag), ::copysign(turned.real, -z.imag)};
  }

  WICK_HOST_DEVICE_CALLED static Z asin(Z z) {
    if (is_far(z)) return {::atan2(z.real, ::fabs(z.imag)), ::copysign(acosh(z).real, z.imag)};
    const Z below = sqrt({1 - z.real, -z.imag});
    const Z above = sqrt({1 + z.real, z.imag});
    return {::atan2(z.real, below.real * above.real - below.imag * above.imag),
            ::asinh(below.real * above.imag - below.imag * above.real)};
  }

  WICK_HOST_DEVICE_CALLED static Z atanh(Z z) {
    if (fn::Isinf::apply(z)) return {::copysign(0.0, z.real), ::copysign(pi / 2, z.imag)};
    // The logarithms of a large z would cancel, and those of 1 / z differ from them by a half turn.
    const bool is_large = ::hypot(z.real, z.imag) > 2;
    const Z small = is_large ? fn::Reciprocal::apply(z) : z;
    const Z half = scaled(fn::Subtract::apply(log1p(small), log1p(fn::Negate::apply(small))), 0.5);
    return is_large ? Z{half.real, half.imag + ::copysign(pi / 2, z.imag)} : half;
  }

  WICK_HOST_DEVICE_CALLED static Z asinh(Z z) { return over_i(asin(times_i(z))); }
  WICK_HOST_DEVICE_CALLED static Z atan(Z z) { return over_i(atanh(times_i(z))); }

  WICK_HOST_DEVICE_CALLED static Z pow(Z base, Z exponent) {
    // Small whole powers are multiplied out, which keeps exact results exact.
    if (exponent.imag == 0 && ::fabs(exponent.real) <= 64 && exponent.real == ::trunc(exponent.real)) {
      const Z given = base;
      if (exponent.real < 0) base = fn::Reciprocal::apply(base);
      auto count = static_cast<int>(::fabs(exponent.real));
      if (count == 0) return {1, 0};
      // The product starts with its first factor, as 1 + 0i times an infinity has a NaN.
      for (; count % 2 == 0; count /= 2) base = fn::Multiply::apply(base, base);
      Z power = base;
      while ((count /= 2) != 0) {
        base = fn::Multiply::apply(base, base);
        if (count % 2 != 0) power = fn::Multiply::apply(power, base);
      }
      // A power that overflows is left to the logarithm, where infinities do not cancel.
      if (fn::Isfinite::apply(power) || !fn::Isfinite::apply(given) || !convert<bool>(given)) return power;
      base = given;
    }
    if (base.real == 0 && base.imag == 0 && exponent.real > 0) return {0, 0};
    return exp(fn::Multiply::apply(exponent, log(base)));
  }
};

}  // namespace wick::detail
