// Powers, transcendental functions and the parts of complex numbers.
#pragma once

#include "complex_math.h"

namespace wick::detail::fn {

using InDouble = ComplexMath<ComplexOf<double>>;

template <ComplexNumber T>
WICK_HOST_DEVICE ComplexOf<double> widen(T z) {
  return convert<ComplexOf<double>>(z);
}

/// A function of one real or complex number.
WICK_HOST_DEVICE constexpr Signature analytic(const char* name) {
  return {name, 1, Kind::Real, Kind::Complex, Input::Fractional};
}

struct Sqrt {
  static constexpr Signature signature = analytic("sqrt");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::sqrt(widen(x)));
    } else {
      return ::sqrt(x);
    }
  }
};

struct Exp {
  static constexpr Signature signature = analytic("exp");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::exp(widen(x)));
    } else {
      return ::exp(x);
    }
  }
};

struct Expm1 {
  static constexpr Signature signature = analytic("expm1");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::expm1(widen(x)));
    } else {
      return ::expm1(x);
    }
  }
};

struct Log {
  static constexpr Signature signature = analytic("log");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::log(widen(x)));
    } else {
      return ::log(x);
    }
  }
};

struct Log1p {
  static constexpr Signature signature = analytic("log1p");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::log1p(widen(x)));
    } else {
      return ::log1p(x);
    }
  }
};

struct Log2 {
  static constexpr Signature signature = analytic("log2");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::log2(widen(x)));
    } else {
      return ::log2(x);
    }
  }
};

struct Log10 {
  static constexpr Signature signature = analytic("log10");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::log10(widen(x)));
    } else {
      return ::log10(x);
    }
  }
};

struct Sin {
  static constexpr Signature signature = analytic("sin");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::sin(widen(x)));
    } else {
      return ::sin(x);
    }
  }
};

struct Cos {
  static constexpr Signature signature = analytic("cos");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::cos(widen(x)));
    } else {
      return ::cos(x);
    }
  }
};

struct Tan {
  static constexpr Signature signature = analytic("tan");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::tan(widen(x)));
    } else {
      return ::tan(x);
    }
  }
};

struct Asin {
  static constexpr Signature signature = analytic("asin");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::asin(widen(x)));
    } else {
      return ::asin(x);
    }
  }
};

struct Acos {
  static constexpr Signature signature = analytic("acos");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::acos(widen(x)));
    } else {
      return ::acos(x);
    }
  }
};

struct Atan {
  static constexpr Signature signature = analytic("atan");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::atan(widen(x)));
    } else {
      return ::atan(x);
    }
  }
};

struct Sinh {
  static constexpr Signature signature = analytic("sinh");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::sinh(widen(x)));
    } else {
      return ::sinh(x);
    }
  }
};

struct Cosh {
  static constexpr Signature signature = analytic("cosh");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::cosh(widen(x)));
    } else {
      return ::cosh(x);
    }
  }
};

struct Tanh {
  static constexpr Signature signature = analytic("tanh");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::tanh(widen(x)));
    } else {
      return ::tanh(x);
    }
  }
};

struct Asinh {
  static constexpr Signature signature = analytic("asinh");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::asinh(widen(x)));
    } else {
      return ::asinh(x);
    }
  }
};

struct Acosh {
  static constexpr Signature signature = analytic("acosh");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::acosh(widen(x)));
    } else {
      return ::acosh(x);
    }
  }
};

struct Atanh {
  static constexpr Signature signature = analytic("atanh");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(InDouble::atanh(widen(x)));
    } else {
      return ::atanh(x);
    }
  }
};

struct Rsqrt {
  static constexpr Signature signature = analytic("rsqrt");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    return Reciprocal::apply(Sqrt::apply(x));
  }
};

/// From the exponential that cannot overflow.
struct Sigmoid {
  static constexpr Signature signature = analytic("sigmoid");
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    const bool is_left = convert<RealPart<T>>(x) < 0;
    const T small = Exp::apply(is_left ? x : Negate::apply(x));
    return Divide::apply(is_left ? small : convert<T>(1), Add::apply(convert<T>(1), small));
  }
};

struct Pow {
  static constexpr Signature signature{"pow", 2, Kind::Integer, Kind::Complex};
  template <Integer T>
  WICK_HOST_DEVICE static T apply(T base, T exponent) {
    if (is_negative(exponent)) {
      if (base != 1 && base != static_cast<T>(-1)) return 0;
      return exponent % 2 == 0 ? T{1} : base;
    }
    T power = 1;
    for (; exponent != 0; exponent /= 2, base = Multiply::apply(base, base)) {
      if (exponent % 2 != 0) power = Multiply::apply(power, base);
    }
    return power;
  }
  template <NativeReal T>
  WICK_HOST_DEVICE static T apply(T base, T exponent) {
    return exponent == 2 ? base * base : ::pow(base, exponent);
  }
  template <ComplexNumber T>
  WICK_HOST_DEVICE static T apply(T base, T exponent) {
    return convert<T>(InDouble::pow(widen(base), widen(exponent)));
  }
};

struct Atan2 {
  static constexpr Signature signature{"atan2", 2, Kind::Real, Kind::Real, Input::Fractional};
  template <class T>
  WICK_HOST_DEVICE static T apply(T y, T x) {
    return ::atan2(y, x);
  }
};

struct Hypot {
  static constexpr Signature signature{"hypot", 2, Kind::Real, Kind::Real, Input::Fractional};
  template <class T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    return ::hypot(a, b);
  }
};

struct Erf {
  static constexpr Signature signature{"erf", 1, Kind::Real, Kind::Real, Input::Fractional};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    return ::erf(x);
  }
};

struct Erfinv {
  static constexpr Signature signature{"erfinv", 1, Kind::Real, Kind::Real, Input::Fractional};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
#ifdef __CUDA_ARCH__
    return ::erfinv(x);
#else
    const double size = ::fabs(x);
    if (!(size < 1)) return size == 1 ? x * infinity<T>() : infinity<T>() * 0;
    // Winitzki's approximation, good to three digits, and then Halley's method.
    const double logarithm = ::log1p(-size * size);
    const double centre = 2 / (pi * 0.147) + logarithm / 2;
    const double half_root_pi = ::sqrt(pi) / 2;
    double root = size < 0.01 ? size * half_root_pi : ::sqrt(::sqrt(centre * centre - logarithm / 0.147) - centre);
    for (int step = 0; step < (sizeof(T) == 4 ? 2 : 3); ++step) {
      const double excess = size < 0.5 ? ::erf(root) - size : (1 - size) - ::erfc(root);
      const double newton = excess * half_root_pi * ::exp(root * root);
      root -= newton / (1 + root * newton);
    }
    return ::copysign(static_cast<T>(root), x);
#endif
  }
};

struct Lgamma {
  static constexpr Signature signature{"lgamma", 1, Kind::Real, Kind::Real, Input::Fractional};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
#ifdef __CUDA_ARCH__
    return ::lgamma(x);
#else
    int sign = 0;  // plain lgamma would put it in a global
    return static_cast<T>(::lgamma_r(x, &sign));
#endif
  }
};

struct Real {
  static constexpr Signature signature{"real", 1, Kind::Boolean, Kind::Complex, Input::Promoted, Output::Real};
  template <class T>
  WICK_HOST_DEVICE static RealPart<T> apply(T x) {
    return convert<RealPart<T>>(x);
  }
};

struct Imag {
  static constexpr Signature signature{"imag", 1, Kind::Boolean, Kind::Complex, Input::Promoted, Output::Real};
  template <class T>
  WICK_HOST_DEVICE static RealPart<T> apply([[maybe_unused]] T x) {
    if constexpr (ComplexNumber<T>) {
      return x.imag;
    } else {
      return T{0};
    }
  }
};

struct Conj {
  static constexpr Signature signature{"conj", 1, Kind::Boolean, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) x.imag = -x.imag;
    return x;
  }
};

struct Angle {
  static constexpr Signature signature{"angle", 1, Kind::Real, Kind::Complex, Input::Fractional, Output::Real};
  template <class T>
  WICK_HOST_DEVICE static RealPart<T> apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return ::atan2(x.imag, x.real);
    } else {
      return Isnan::apply(x) ? x : static_cast<T>(x < 0 ? pi : 0);
    }
  }
};

struct SquaredMagnitude {
  static constexpr Signature signature{"squared_magnitude", 1,           Kind::Real, Kind::Complex,
                                       Input::Promoted,     Output::Real};
  template <class T>
  WICK_HOST_DEVICE static RealPart<T> apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return x.real * x.real + x.imag * x.imag;
    } else {
      return x * x;
    }
  }
};

/// The largest normal power of two that is at most |x|, or the smallest there is. Dividing by it is exact.
struct Binade {
  static constexpr Signature signature{"binade", 1, Kind::Real, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    constexpr int fraction_bits = sizeof(T) == 4 ? 23 : 52;
    const auto exponent = bit_cast<Unsigned<sizeof(T)>>(::fabs(x)) >> fraction_bits;
    return bit_cast<T>((exponent == 0 ? 1 : exponent) << fraction_bits);
  }
};

using Elementary = Types<Sqrt, Exp, Expm1, Log, Log1p, Log2, Log10, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh,
                         Asinh, Acosh, Atanh, Rsqrt, Sigmoid, Pow, Atan2, Hypot, Erf, Erfinv, Lgamma, Real, Imag, Conj,
                         Angle, SquaredMagnitude, Binade>;

}  // namespace wick::detail::fn
