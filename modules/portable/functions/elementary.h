// Roots, transcendental functions and the parts of complex numbers.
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

/// Such a function has `of_real`, and `of_complex`, which works in double precision.
template <class Function>
struct Analytic {
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return convert<T>(Function::of_complex(widen(x)));
    } else {
      return Function::of_real(x);
    }
  }
};

struct Sqrt : Analytic<Sqrt> {
  static constexpr Signature signature = analytic("sqrt");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::sqrt(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::sqrt(z); }
};

struct Exp : Analytic<Exp> {
  static constexpr Signature signature = analytic("exp");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::exp(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::exp(z); }
};

struct Expm1 : Analytic<Expm1> {
  static constexpr Signature signature = analytic("expm1");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::expm1(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::expm1(z); }
};

struct Log : Analytic<Log> {
  static constexpr Signature signature = analytic("log");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::log(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::log(z); }
};

struct Log1p : Analytic<Log1p> {
  static constexpr Signature signature = analytic("log1p");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::log1p(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::log1p(z); }
};

struct Log2 : Analytic<Log2> {
  static constexpr Signature signature = analytic("log2");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::log2(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::log2(z); }
};

struct Log10 : Analytic<Log10> {
  static constexpr Signature signature = analytic("log10");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::log10(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::log10(z); }
};

struct Sin : Analytic<Sin> {
  static constexpr Signature signature = analytic("sin");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::sin(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::sin(z); }
};

struct Cos : Analytic<Cos> {
  static constexpr Signature signature = analytic("cos");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::cos(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::cos(z); }
};

struct Tan : Analytic<Tan> {
  static constexpr Signature signature = analytic("tan");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::tan(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::tan(z); }
};

struct Asin : Analytic<Asin> {
  static constexpr Signature signature = analytic("asin");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::asin(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::asin(z); }
};

struct Acos : Analytic<Acos> {
  static constexpr Signature signature = analytic("acos");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::acos(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::acos(z); }
};

struct Atan : Analytic<Atan> {
  static constexpr Signature signature = analytic("atan");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::atan(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::atan(z); }
};

struct Sinh : Analytic<Sinh> {
  static constexpr Signature signature = analytic("sinh");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::sinh(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::sinh(z); }
};

struct Cosh : Analytic<Cosh> {
  static constexpr Signature signature = analytic("cosh");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::cosh(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::cosh(z); }
};

struct Tanh : Analytic<Tanh> {
  static constexpr Signature signature = analytic("tanh");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::tanh(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::tanh(z); }
};

struct Asinh : Analytic<Asinh> {
  static constexpr Signature signature = analytic("asinh");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::asinh(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::asinh(z); }
};

struct Acosh : Analytic<Acosh> {
  static constexpr Signature signature = analytic("acosh");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::acosh(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::acosh(z); }
};

struct Atanh : Analytic<Atanh> {
  static constexpr Signature signature = analytic("atanh");
  WICK_HOST_DEVICE static auto of_real(auto x) { return ::atanh(x); }
  WICK_HOST_DEVICE static auto of_complex(auto z) { return InDouble::atanh(z); }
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

struct Relu {
  static constexpr Signature signature{"relu", 1, Kind::Integer, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    return is_negative(x) ? 0 : x;
  }
};

/// To within an ulp, where x and the result are normal.
WICK_HOST_DEVICE float rough_reciprocal(float x) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / x;
#endif
}

/// x times a share from 0 to 1, where a share of 0 wins over an infinite x.
template <NativeReal T>
WICK_HOST_DEVICE T gated(T x, T share) {
  return share == 0 ? -share : x * share;
}

/// By the complementary error function, which keeps its digits in the negative tail.
struct Gelu {
  static constexpr Signature signature{"gelu", 1, Kind::Real, Kind::Real, Input::Fractional};
  static constexpr double root_of_half = 0.7071067811865476;

  /// The normal distribution's tail is exp(-x^2 / 2) u P(u), with u = 1 / (1 + 3 |x| / 8). P is a least-squares fit
  /// of the relative error at Chebyshev's nodes for |x| up to 15, beyond which the exponential is 0 as a float.
  static constexpr int tail_terms = 10;
  WICK_HOST_DEVICE static constexpr float tail_coefficient(int term) {
    constexpr float highest_first[tail_terms]{0.0214291774F,  -0.136556178F, 0.350077033F, -0.429976225F, 0.219690204F,
                                              -0.0579412319F, 0.108585931F,  0.125208229F, 0.149890184F,  0.149592876F};
    return highest_first[term];
  }

  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
#ifdef __CUDA_ARCH__
    // This takes half the instructions of erfcf.
    if constexpr (is_same<T, float>) {
      const float size = ::fminf(::fabsf(x), 15);
      const float u = rough_reciprocal(::fmaf(size, 0.375F, 1));
      float polynomial = tail_coefficient(0);
#pragma unroll
      for (int term = 1; term < tail_terms; ++term) polynomial = ::fmaf(polynomial, u, tail_coefficient(term));
      constexpr float half_log2_e = 0.7213475204444817F;
      return ::fmaf(-size * u * polynomial, ::exp2f(size * size * -half_log2_e), x < 0 ? -0.0F : x);
    }
#endif
    return gated<T>(x, ::erfc(x * static_cast<T>(-root_of_half)) / 2);
  }
};

struct Silu {
  static constexpr Signature signature{"silu", 1, Kind::Real, Kind::Real, Input::Fractional};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    return gated(x, Sigmoid::apply(x));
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
    return hypotenuse(a, b);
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
    const auto exponent = bit_cast<Unsigned<sizeof(T)>>(::fabs(x)) >> fraction_bits<T>;
    return bit_cast<T>((exponent == 0 ? 1 : exponent) << fraction_bits<T>);
  }
};

/// As logb of the larger part of a finite number, but far below any other for 0.
struct Exponent {
  static constexpr Signature signature{"exponent", 1, Kind::Real, Kind::Complex, Input::Promoted, Output::Real};
  template <class T>
  WICK_HOST_DEVICE static RealPart<T> apply(T x) {
    using Part = RealPart<T>;
    const Part size = Maximum::apply<Part>(::fabs(Real::apply(x)), ::fabs(Imag::apply(x)));
    const Part normal = size < 1 ? size * Part{0x1p64} : size;
    const auto biased = static_cast<int>(bit_cast<Unsigned<sizeof(Part)>>(normal) >> fraction_bits<Part>);
    return static_cast<Part>(size == 0 ? -8192 : biased - exponent_bias<Part> - (size < 1 ? 64 : 0));
  }
};

/// As ldexp, for an exponent that is a whole real number.
struct Ldexp {
  static constexpr Signature signature{"ldexp", 2, Kind::Real, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x, T exponent) {
    if constexpr (ComplexNumber<T>) {
      return {apply(x.real, exponent.real), apply(x.imag, exponent.real)};
    } else {
      // Three normal factors span the distance between any two numbers. A NaN counts as the lowest exponent.
      constexpr T farthest = 3 * (exponent_bias<T> - 3);
      const auto whole = static_cast<int>(exponent > -farthest ? Minimum::apply(exponent, farthest) : -farthest);
      const auto power = [](int of_two) {
        return bit_cast<T>(static_cast<Unsigned<sizeof(T)>>(of_two + exponent_bias<T>) << fraction_bits<T>);
      };
      return x * power(whole / 3) * power(whole / 3) * power(whole - whole / 3 * 2);
    }
  }
};

using Elementary = Types<Sqrt, Exp, Expm1, Log, Log1p, Log2, Log10, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh,
                         Asinh, Acosh, Atanh, Rsqrt, Sigmoid, Atan2, Hypot, Erf, Erfinv, Lgamma, Real, Imag, Conj,
                         Angle, SquaredMagnitude, Binade, Exponent, Ldexp, Relu, Gelu, Silu>;

}  // namespace wick::detail::fn
