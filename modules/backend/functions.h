// The pointwise functions, each written once for both devices.
// Arguments arrive promoted to one type, and never as Half or BFloat16.
#pragma once

#include "element.h"

namespace wick::detail {

/// The kinds of element, in the order of promotion.
enum class Kind : uint8_t { Boolean, Integer, Real, Complex };

/// How a function's types follow from the promoted type of its operands.
enum class Typing : uint8_t {
  Same,        ///< T to T
  Fractional,  ///< T to T, where integers become float
  Comparison,  ///< T to bool
  Magnitude,   ///< T to its real type
  Selection,   ///< a bool and Ts to T
};

struct Signature {
  const char* name;  ///< the function's type name in snake case
  int arity;
  Typing typing;
  Kind lowest_kind;
  Kind highest_kind;
};

namespace fn {

/// Integer arithmetic is done in this type, in which overflow wraps.
template <class T>
using Wrapping = If<Integer<T>, If<sizeof(T) <= 4, uint32_t, uint64_t>, T>;

template <NativeReal T>
WICK_HOST_DEVICE T absolute(T x) {
  return bit_cast<T>(bit_cast<Unsigned<sizeof(T)>>(x) << 1 >> 1);
}

struct Add {
  static constexpr Signature signature{"add", 2, Typing::Same, Kind::Boolean, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    if constexpr (ComplexNumber<T>) {
      return {a.real + b.real, a.imag + b.imag};
    } else {
      return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
    }
  }
};

struct Subtract {
  static constexpr Signature signature{"subtract", 2, Typing::Same, Kind::Integer, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    if constexpr (ComplexNumber<T>) {
      return {a.real - b.real, a.imag - b.imag};
    } else {
      return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
    }
  }
};

struct Multiply {
  static constexpr Signature signature{"multiply", 2, Typing::Same, Kind::Boolean, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    if constexpr (ComplexNumber<T>) {
      return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
    } else if constexpr (is_same<T, bool>) {
      return a && b;
    } else {
      return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
    }
  }
};

struct Divide {
  static constexpr Signature signature{"divide", 2, Typing::Fractional, Kind::Real, Kind::Complex};
  template <NativeReal T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    return a / b;
  }
  /// Smith's method: it never squares the divisor, which could overflow.
  template <ComplexNumber T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    if (b.imag == 0) return {a.real / b.real, a.imag / b.real};
    if (absolute(b.real) < absolute(b.imag)) {
      a = {a.imag, -a.real};
      b = {b.imag, -b.real};
    }
    const auto ratio = b.imag / b.real;
    const auto scale = b.real + b.imag * ratio;
    return {(a.real + a.imag * ratio) / scale, (a.imag - a.real * ratio) / scale};
  }
};

struct Negate {
  static constexpr Signature signature{"negate", 1, Typing::Same, Kind::Integer, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return {-x.real, -x.imag};
    } else {
      return static_cast<T>(-static_cast<Wrapping<T>>(x));
    }
  }
};

struct Equal {
  static constexpr Signature signature{"equal", 2, Typing::Comparison, Kind::Boolean, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T a, T b) {
    if constexpr (ComplexNumber<T>) {
      return a.real == b.real && a.imag == b.imag;
    } else {
      return a == b;
    }
  }
};

struct NotEqual {
  static constexpr Signature signature{"not_equal", 2, Typing::Comparison, Kind::Boolean, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T a, T b) {
    return !Equal::apply(a, b);
  }
};

struct Less {
  static constexpr Signature signature{"less", 2, Typing::Comparison, Kind::Boolean, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T a, T b) {
    return a < b;
  }
};

struct LessEqual {
  static constexpr Signature signature{"less_equal", 2, Typing::Comparison, Kind::Boolean, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T a, T b) {
    return a <= b;
  }
};

struct Greater {
  static constexpr Signature signature{"greater", 2, Typing::Comparison, Kind::Boolean, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T a, T b) {
    return a > b;
  }
};

struct GreaterEqual {
  static constexpr Signature signature{"greater_equal", 2, Typing::Comparison, Kind::Boolean, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T a, T b) {
    return a >= b;
  }
};

struct Where {
  static constexpr Signature signature{"where", 3, Typing::Selection, Kind::Boolean, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static T apply(bool condition, T a, T b) {
    return condition ? a : b;
  }
};

struct Sqrt {
  static constexpr Signature signature{"sqrt", 1, Typing::Fractional, Kind::Real, Kind::Real};
  WICK_HOST_DEVICE static float apply(float x) { return ::sqrtf(x); }
  WICK_HOST_DEVICE static double apply(double x) { return ::sqrt(x); }
};

struct Conj {
  static constexpr Signature signature{"conj", 1, Typing::Same, Kind::Complex, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    return {x.real, -x.imag};
  }
};

struct SquaredMagnitude {
  static constexpr Signature signature{"squared_magnitude", 1, Typing::Magnitude, Kind::Real, Kind::Complex};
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
  static constexpr Signature signature{"binade", 1, Typing::Same, Kind::Real, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    constexpr int fraction_bits = sizeof(T) == 4 ? 23 : 52;
    const auto exponent = bit_cast<Unsigned<sizeof(T)>>(absolute(x)) >> fraction_bits;
    return bit_cast<T>((exponent == 0 ? 1 : exponent) << fraction_bits);
  }
};

}  // namespace fn

using Functions =
    Types<fn::Add, fn::Subtract, fn::Multiply, fn::Divide, fn::Negate, fn::Equal, fn::NotEqual, fn::Less, fn::LessEqual,
          fn::Greater, fn::GreaterEqual, fn::Where, fn::Sqrt, fn::Conj, fn::SquaredMagnitude, fn::Binade>;

}  // namespace wick::detail
