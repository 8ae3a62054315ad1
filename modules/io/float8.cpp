#include "float8.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace wick::detail {
namespace {

using enum Float8Format::Specials;

constexpr std::array<Float8Format, 5> formats{{{"F8_E4M3", 3, 7, AllOnes},
                                               {"F8_E5M2", 2, 15, AsIeee},
                                               {"F8_E4M3FNUZ", 3, 8, NegativeZero},
                                               {"F8_E5M2FNUZ", 2, 16, NegativeZero},
                                               {"F8_E8M0", 0, 127, AllOnes}}};

float value_of(const Float8Format& format, int code) {
  constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
  if (format.mantissa_bits == 0) return code == 0xff ? not_a_number : std::ldexp(1.0F, code - format.bias);
  const int unit = 1 << format.mantissa_bits;
  const int magnitude = code & 0x7f;
  const int exponent = magnitude / unit;
  const int mantissa = magnitude % unit;
  const float sign = code == magnitude ? 1 : -1;
  if (format.specials == AsIeee && exponent == 0x7f / unit)
    return mantissa == 0 ? sign * std::numeric_limits<float>::infinity() : not_a_number;
  if ((format.specials == AllOnes && magnitude == 0x7f) || (format.specials == NegativeZero && code == 0x80))
    return not_a_number;
  const auto significand = static_cast<float>(exponent == 0 ? mantissa : unit + mantissa);
  return sign * std::ldexp(significand, std::max(exponent, 1) - format.bias - format.mantissa_bits);
}

}  // namespace

const Float8Format* Float8Format::named(std::string_view name) {
  const auto* found = std::ranges::find(formats, name, &Float8Format::name);
  return found == formats.end() ? nullptr : found;
}

std::array<uint16_t, 256> Float8Format::widened() const {
  std::array<uint16_t, 256> bits{};
  for (int code = 0; code < std::ssize(bits); ++code) bits[code] = std::bit_cast<uint32_t>(value_of(*this, code)) >> 16;
  return bits;
}

}  // namespace wick::detail
