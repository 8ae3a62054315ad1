// What a pointwise function declares about its types.
#pragma once

#include "core/element.h"

namespace wick::detail {

inline constexpr int most_arguments = 5;

/// What the operands are converted to.
enum class Input : uint8_t {
  Promoted,    ///< their common type
  Fractional,  ///< that, or float for integers
  Precise,     ///< that, or double precision if any is a tensor of integers
  Compared,    ///< as Promoted, but the result is that for their true values
  Truth,       ///< bool
  Selection,   ///< bool for the first, and the common type of the others
};

/// The result's type, given what the operands are converted to.
enum class Output : uint8_t { Same, Bool, Real };

struct Signature {
  const char* name;  ///< the function's type name in snake case
  int arity;
  Kind lowest_kind;
  Kind highest_kind;
  Input input = Input::Promoted;
  Output output = Output::Same;
  int options = 0;  ///< so many of the last arguments, as a rule numbers, take no part in promotion
};

inline constexpr double pi = 3.141592653589793;

template <NativeReal T>
inline constexpr int fraction_bits = sizeof(T) == 4 ? 23 : 52;
template <NativeReal T>
inline constexpr int exponent_bias = sizeof(T) == 4 ? 127 : 1023;

template <NativeReal T>
WICK_HOST_DEVICE T infinity() {
  return bit_cast<float>(0x7f800000U);
}

/// CUDA's `hypot` overflows on the largest double, however small the other side is.
template <NativeReal T>
WICK_HOST_DEVICE T hypotenuse(T a, T b) {
  constexpr T negligible = 0x1p-27;
  if (::fabs(b) < ::fabs(a) * negligible) return ::fabs(a);
  return ::fabs(a) < ::fabs(b) * negligible ? ::fabs(b) : ::hypot(a, b);
}

}  // namespace wick::detail
