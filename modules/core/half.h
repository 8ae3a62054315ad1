// The two 16-bit floating-point types. They store; arithmetic converts them to float.
#pragma once

#include "host_device.h"

namespace wick {
namespace detail {

/// Narrows so that rounding the result again, to 16 bits, equals rounding `value` once.
WICK_HOST_DEVICE float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || value != value) return nearest;
  const bool overshot = (nearest > value) == (value > 0);
  return bit_cast<float>((bit_cast<uint32_t>(nearest) - (overshot ? 1U : 0U)) | 1U);
}

struct HalfFormat {
  static constexpr int digits = 11;

  WICK_HOST_DEVICE static uint16_t encode(float value) {
#ifdef __CUDA_ARCH__
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const uint32_t sign = (bit_cast<uint32_t>(value) >> 16) & 0x8000;
    const uint32_t magnitude = bit_cast<uint32_t>(value) & 0x7fffffff;
    if (value != value) return sign | 0x7e00;
    if (magnitude >= bit_cast<uint32_t>(65520.0F)) return sign | 0x7c00;
    // Floats near 0.5 are spaced as subnormal halves are, so the addition does the rounding.
    if (magnitude < bit_cast<uint32_t>(0x1p-14F)) {
      return sign | (bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5F) - bit_cast<uint32_t>(0.5F));
    }
    return sign | ((magnitude - exponent_shift + 0xfff + ((magnitude >> 13) & 1)) >> 13);
#endif
  }

  WICK_HOST_DEVICE static float decode(uint16_t bits) {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const uint32_t magnitude = bits & 0x7fffU;
    uint32_t wide = (magnitude << 13) + exponent_shift;
    if (magnitude >= 0x7c00) wide += exponent_shift;
    if (magnitude < 0x0400) wide = bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return bit_cast<float>(wide | ((bits & 0x8000U) << 16));
#endif
  }

  static constexpr uint32_t exponent_shift = (127 - 15) << 23;
};

struct BFloat16Format {
  static constexpr int digits = 8;

  WICK_HOST_DEVICE static uint16_t encode(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint16_t bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const auto wide = bit_cast<uint32_t>(value);
    return value != value ? (wide >> 16) | 0x40 : (wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
#endif
  }

  WICK_HOST_DEVICE static float decode(uint16_t bits) { return bit_cast<float>(uint32_t{bits} << 16); }
};

template <class T>
concept BuiltinNumber = !__is_class(T) && OneOf<decltype(T{} * 1.0), double, long double>;

}  // namespace detail

/// Converts from any built-in number, rounding to nearest even, and to float.
template <class Format>
struct ShortFloat {
  static constexpr int digits = Format::digits;

  uint16_t bits;

  ShortFloat() = default;

  template <detail::BuiltinNumber T>
  WICK_HOST_DEVICE ShortFloat(T value)
      : bits(Format::encode(detail::is_same<T, float> || sizeof(T) <= 2
                                ? static_cast<float>(value)
                                : detail::round_to_odd(static_cast<double>(value)))) {}

  WICK_HOST_DEVICE operator float() const { return Format::decode(bits); }
};

using Half = ShortFloat<detail::HalfFormat>;
using BFloat16 = ShortFloat<detail::BFloat16Format>;

}  // namespace wick
