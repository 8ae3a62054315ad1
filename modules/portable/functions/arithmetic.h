// Arithmetic, bit operations and rounding.
#pragma once

#include "signature.h"

namespace wick::detail::fn {

/// Integer arithmetic is done in this type, in which overflow wraps.
template <class T>
using Wrapping = If<Integer<T>, If<sizeof(T) <= 4, uint32_t, uint64_t>, T>;

template <class T>
concept Whole = Integer<T> || is_same<T, bool>;

template <class T>
WICK_HOST_DEVICE bool is_negative(T x) {
  if constexpr (NativeReal<T> || OneOf<T, int8_t, int16_t, int32_t, int64_t>) {
    return x < 0;
  } else {
    return false;
  }
}

struct Add {
  static constexpr Signature signature{"add", 2, Kind::Boolean, Kind::Complex};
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
  static constexpr Signature signature{"subtract", 2, Kind::Integer, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    if constexpr (ComplexNumber<T>) {
      return {a.real - b.real, a.imag - b.imag};
    } else {
      return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
    }
  }
};

/// As Subtract, but no product is contracted into it, so equal products cancel exactly.
struct UnfusedSubtract {
  static constexpr Signature signature{"unfused_subtract", 2, Kind::Integer, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
#ifdef __CUDA_ARCH__
    if constexpr (ComplexNumber<T>) return {apply(a.real, b.real), apply(a.imag, b.imag)};
    if constexpr (is_same<T, float>) return __fsub_rn(a, b);
    if constexpr (is_same<T, double>) return __dsub_rn(a, b);
#endif
    return Subtract::apply(a, b);
  }
};

/// What rounding takes from a + b, by Knuth's two-sum.
struct ErrorOfSum {
  static constexpr Signature signature{"error_of_sum", 2, Kind::Real, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    const T part_of_b = (a + b) - a;
    return (a - ((a + b) - part_of_b)) + (b - part_of_b);
  }
};

struct Multiply {
  static constexpr Signature signature{"multiply", 2, Kind::Boolean, Kind::Complex};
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

/// For a factor that was real. Its imaginary part of 0 must not meet an infinity.
struct MultiplyByReal {
  static constexpr Signature signature{"multiply_by_real", 2, Kind::Complex, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static T apply(T z, T factor) {
    return {z.real * factor.real, z.imag * factor.real};
  }
};

struct Divide {
  static constexpr Signature signature{"divide", 2, Kind::Real, Kind::Complex, Input::Fractional};
  template <NativeReal T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    return a / b;
  }
  /// Smith's method: it never squares the divisor, which could overflow. Nor do its sums, of parts that are halved.
  template <ComplexNumber T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    if (b.imag == 0) return {a.real / b.real, a.imag / b.real};
    if (::fabs(b.real) < ::fabs(b.imag)) {
      a = {a.imag, -a.real};
      b = {b.imag, -b.real};
    }
    using Real = RealPart<T>;
    const bool is_large = ::fabs(a.real) + ::fabs(a.imag) + 2 * ::fabs(b.real) == infinity<Real>();
    const Real share = is_large && ::fabs(b.real) >= 1 ? Real{0.5} : 1;
    const Real ratio = b.imag / b.real * share;
    const Real scale = b.real * share + b.imag * ratio;
    return {(a.real * share + a.imag * ratio) / scale, (a.imag * share - a.real * ratio) / scale};
  }
};

struct Negate {
  static constexpr Signature signature{"negate", 1, Kind::Integer, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return {-x.real, -x.imag};
    } else {
      return static_cast<T>(-static_cast<Wrapping<T>>(x));
    }
  }
};

struct Reciprocal {
  static constexpr Signature signature{"reciprocal", 1, Kind::Real, Kind::Complex, Input::Fractional};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    return Divide::apply(convert<T>(1), x);
  }
};

/// With the sign of the dividend.
struct Fmod {
  static constexpr Signature signature{"fmod", 2, Kind::Integer, Kind::Real};
  template <Integer T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    return b == 0 || (is_negative(b) && b == static_cast<T>(-1)) ? T{0} : static_cast<T>(a % b);
  }
  template <NativeReal T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    return ::fmod(a, b);
  }
};

/// With the sign of the divisor.
struct Remainder {
  static constexpr Signature signature{"remainder", 2, Kind::Integer, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    const T rest = Fmod::apply(a, b);
    if constexpr (NativeReal<T>) {
      if (rest == 0) return ::copysign(T{0}, b);
    }
    return rest != 0 && is_negative(rest) != is_negative(b) ? Add::apply(rest, b) : rest;
  }
};

struct FloorDivide {
  static constexpr Signature signature{"floor_divide", 2, Kind::Integer, Kind::Real};
  template <Integer T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    if (b == 0) return 0;
    if (is_negative(b) && b == static_cast<T>(-1)) return Negate::apply(a);
    return static_cast<T>(a / b - (a % b != 0 && is_negative(a) != is_negative(b) ? 1 : 0));
  }
  template <NativeReal T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    if (b == 0) return a / b;
    // Flooring the rounded quotient would be wrong where that rounds up to a whole number.
    const T rest = ::fmod(a, b);
    const T quotient = ::nearbyint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    return quotient == 0 ? ::copysign(T{0}, a / b) : quotient;
  }
};

struct Addcmul {
  static constexpr Signature signature{"addcmul", 4, Kind::Integer, Kind::Complex, Input::Promoted, Output::Same, 1};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x, T a, T b, T factor) {
    return Add::apply(x, Multiply::apply(Multiply::apply(factor, a), b));
  }
};

struct Addcdiv {
  static constexpr Signature signature{"addcdiv", 4, Kind::Real, Kind::Complex, Input::Fractional, Output::Same, 1};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x, T a, T b, T factor) {
    return Add::apply(x, Multiply::apply(factor, Divide::apply(a, b)));
  }
};

/// Measured from the nearer end, so that weights of 0 and 1 are exact.
struct Lerp {
  static constexpr Signature signature{"lerp", 3, Kind::Real, Kind::Complex, Input::Fractional};
  template <class T>
  WICK_HOST_DEVICE static T apply(T start, T end, T weight) {
    const T span = Subtract::apply(end, start);
    if constexpr (NativeReal<T>) {
      const bool span_overflows = ::fabs(span) == infinity<T>() && ::fabs(end / 2 - start / 2) < infinity<T>();
      if (span_overflows) return start * (1 - weight) + end * weight;
    }
    const bool is_near_start = convert<RealPart<T>>(weight) < RealPart<T>{0.5};
    const T offset = is_near_start ? weight : Subtract::apply(weight, convert<T>(1));
    return Add::apply(is_near_start ? start : end, Multiply::apply(offset, span));
  }
};

struct BitwiseAnd {
  static constexpr Signature signature{"bitwise_and", 2, Kind::Boolean, Kind::Integer};
  template <class T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    return static_cast<T>(a & b);
  }
};

struct BitwiseOr {
  static constexpr Signature signature{"bitwise_or", 2, Kind::Boolean, Kind::Integer};
  template <class T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    return static_cast<T>(a | b);
  }
};

struct BitwiseXor {
  static constexpr Signature signature{"bitwise_xor", 2, Kind::Boolean, Kind::Integer};
  template <class T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    return static_cast<T>(a ^ b);
  }
};

struct BitwiseNot {
  static constexpr Signature signature{"bitwise_not", 1, Kind::Boolean, Kind::Integer};
  WICK_HOST_DEVICE static bool apply(bool x) { return !x; }
  template <Integer T>
  WICK_HOST_DEVICE static T apply(T x) {
    return static_cast<T>(~x);
  }
};

/// A negative count, or one of the width or more, shifts everything out.
struct LeftShift {
  static constexpr Signature signature{"left_shift", 2, Kind::Integer, Kind::Integer};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x, T count) {
    return static_cast<Wrapping<T>>(count) < 8 * sizeof(T) ? static_cast<T>(static_cast<Wrapping<T>>(x) << count)
                                                           : T{0};
  }
};

struct RightShift {
  static constexpr Signature signature{"right_shift", 2, Kind::Integer, Kind::Integer};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x, T count) {
    return static_cast<T>(static_cast<Wrapping<T>>(count) < 8 * sizeof(T) ? x >> count : (is_negative(x) ? -1 : 0));
  }
};

struct Floor {
  static constexpr Signature signature{"floor", 1, Kind::Boolean, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (Whole<T>) {
      return x;
    } else {
      return ::floor(x);
    }
  }
};

struct Ceil {
  static constexpr Signature signature{"ceil", 1, Kind::Boolean, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (Whole<T>) {
      return x;
    } else {
      return ::ceil(x);
    }
  }
};

/// Halves go to the even neighbour.
struct Round {
  static constexpr Signature signature{"round", 1, Kind::Boolean, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (Whole<T>) {
      return x;
    } else {
      return ::nearbyint(x);
    }
  }
};

struct Trunc {
  static constexpr Signature signature{"trunc", 1, Kind::Boolean, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (Whole<T>) {
      return x;
    } else {
      return ::trunc(x);
    }
  }
};

/// To a multiple of 1 / scale, or of scale if `is_coarse`.
struct RoundDecimals {
  static constexpr Signature signature{"round_decimals", 3, Kind::Real, Kind::Real, Input::Promoted, Output::Same, 2};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x, T scale, T is_coarse) {
    const T scaled = is_coarse != 0 ? x / scale : x * scale;
    if (!(::fabs(scaled) < static_cast<T>(sizeof(T) == 4 ? 0x1p24 : 0x1p53))) return x;
    return is_coarse != 0 ? ::nearbyint(scaled) * scale : ::nearbyint(scaled) / scale;
  }
};

struct Frac {
  static constexpr Signature signature{"frac", 1, Kind::Integer, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    return Subtract::apply(x, Trunc::apply(x));
  }
};

/// What must be taken from a 64-bit integer for a double to hold the rest: 0, or its last 11 bits.
struct LowBits {
  static constexpr Signature signature{"low_bits", 1, Kind::Integer, Kind::Integer};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    const uint64_t magnitude = is_negative(x) ? -static_cast<uint64_t>(x) : static_cast<uint64_t>(x);
    return static_cast<T>(magnitude >> 53 != 0 ? x & 2047 : 0);
  }
};

/// a - b in double precision, from the true values also of integers that a double does not hold.
struct Difference : Subtract {
  static constexpr Signature signature{"difference", 2, Kind::Real, Kind::Complex, Input::Precise};
};

using Arithmetic =
    Types<Add, Subtract, Multiply, Divide, Negate, Reciprocal, Fmod, Remainder, FloorDivide, Addcmul, Addcdiv, Lerp,
          BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseNot, LeftShift, RightShift, Floor, Ceil, Round, Trunc,
          RoundDecimals, Frac, LowBits, Difference, MultiplyByReal, UnfusedSubtract, ErrorOfSum>;

}  // namespace wick::detail::fn
