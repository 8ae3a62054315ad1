// Element types as kernels see them, and the conversion between any two.
#pragma once

#include "half.h"

namespace wick::detail {

/// The kinds of element, in the order of promotion.
enum class Kind : uint8_t { Boolean, Integer, Real, Complex };

/// Laid out as std::complex<Real>, which device code cannot use.
template <class Real>
struct ComplexOf {
  Real real;
  Real imag;
};

/// An element that is only moved, never read as a number.
template <int bytes>
struct Opaque {
  Unsigned<bytes> words[bytes > 8 ? 2 : 1];
};

template <class T>
concept Integer = OneOf<T, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>;
template <class T>
concept ShortReal = OneOf<T, Half, BFloat16>;
template <class T>
concept NativeReal = OneOf<T, float, double>;
template <class T>
concept ComplexNumber = OneOf<T, ComplexOf<float>, ComplexOf<double>>;

/// The type that arithmetic on a T is done in.
template <class T>
using Computed = If<ShortReal<T>, float, T>;

template <class T>
using RealPart = If<is_same<T, ComplexOf<float>>, float, If<is_same<T, ComplexOf<double>>, double, T>>;

/// The same kind of number in double precision.
template <class T>
using Widened = If<ComplexNumber<T>, ComplexOf<double>, double>;

template <Integer T>
inline constexpr T lowest = static_cast<T>(-1) < 1 ? static_cast<T>(uint64_t{1} << (8 * sizeof(T) - 1)) : 0;
template <Integer T>
inline constexpr T highest = static_cast<T>(~lowest<T>);

/// Integers wrap, floats saturate as integers (NaN gives 0), and complex numbers lose their imaginary part.
template <class To, class From>
WICK_HOST_DEVICE To convert(From value) {
  if constexpr (is_same<To, From>) {
    return value;
  } else if constexpr (ShortReal<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (ComplexNumber<From> && ComplexNumber<To>) {
    return {convert<RealPart<To>>(value.real), convert<RealPart<To>>(value.imag)};
  } else if constexpr (ComplexNumber<From> && is_same<To, bool>) {
    return value.real != 0 || value.imag != 0;
  } else if constexpr (ComplexNumber<From>) {
    return convert<To>(value.real);
  } else if constexpr (ComplexNumber<To>) {
    return {convert<RealPart<To>>(value), 0};
  } else if constexpr (NativeReal<From> && Integer<To>) {
    if (value <= static_cast<From>(lowest<To>)) return lowest<To>;
    if (value >= static_cast<From>(highest<To>)) return highest<To>;
    return value == value ? static_cast<To>(value) : To{0};
  } else {
    return static_cast<To>(value);
  }
}

/// One element of any type, passed by value.
struct alignas(16) Constant {
  Opaque<16> storage;

  template <class T>
  WICK_HOST_DEVICE T as() const {
    if constexpr (sizeof(T) == sizeof(storage)) {
      return bit_cast<T>(storage);
    } else {
      return bit_cast<T>(static_cast<Unsigned<sizeof(T)>>(storage.words[0]));
    }
  }

  template <class T>
  WICK_HOST_DEVICE static Constant of(T value) {
    if constexpr (sizeof(T) == sizeof(storage)) {
      return {bit_cast<Opaque<16>>(value)};
    } else {
      return {{{bit_cast<Unsigned<sizeof(T)>>(value), 0}}};
    }
  }
};

}  // namespace wick::detail
