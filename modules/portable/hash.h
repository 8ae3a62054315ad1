// Hashing of integers.
#pragma once

#include <cstdint>

#include "core/host_device.h"

namespace wick::detail {

/// 2^64 over the golden ratio, whose multiples are spread most evenly.
inline constexpr uint64_t golden_multiplier = 0x9e3779b97f4a7c15;

/// The high bits of the result depend on all bits of the number.
WICK_HOST_DEVICE uint64_t mix_bits(uint64_t number) {
  const uint64_t product = (number ^ number >> 32) * golden_multiplier;
  return (product ^ product >> 32) * golden_multiplier;
}

}  // namespace wick::detail
