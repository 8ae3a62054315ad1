// The 8-bit floating-point formats of checkpoints. A bfloat16 holds each of their values.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace wick::detail {

struct Float8Format {
  /// Which codes are no finite number.
  enum class Specials : uint8_t {
    AsIeee,        ///< the top exponent has the infinities and the NaNs
    AllOnes,       ///< NaN, whatever the sign
    NegativeZero,  ///< NaN
  };

  std::string_view name;  ///< as in a .safetensors file
  int mantissa_bits;      ///< with none, there is neither a sign nor a zero
  int bias;
  Specials specials;

  /// Null if there is none.
  static const Float8Format* named(std::string_view name);

  /// The bits of the bfloat16 for each code.
  std::array<uint16_t, 256> widened() const;
};

}  // namespace wick::detail
