// The order of every sort, as a map from values to unsigned keys.
#pragma once

#include "core/dispatch.h"

namespace wick::detail {

/// Maps the bits of values to keys whose ascending order is the wanted one.
/// All NaNs share the key of the largest value, and both zeros share one.
template <class Key>
class KeyOrder {
 public:
  static constexpr Key all_ones = highest<Key>;

  KeyOrder(DType dtype, bool descending)
      : magnitude_mask_(kind_of(dtype) == Kind::Real ? below_sign : all_ones),
        infinity_(static_cast<Key>(infinity_bits(dtype))),
        extreme_(is_signed_integer(dtype) ? below_sign : infinity_),
        flip_((descending ? all_ones : 0) ^ (is_real() || is_signed_integer(dtype) ? sign : 0)),
        last_value_(is_real() && descending ? sign | infinity_ : decode(all_ones)) {}

  WICK_HOST_DEVICE Key encode(Key bits) const {
    const Key magnitude = bits & magnitude_mask_;
    if (bits > magnitude_mask_) bits = -magnitude;
    if (magnitude > infinity_) bits = below_sign;
    return bits ^ flip_;
  }

  /// The bits of a value that has this key.
  WICK_HOST_DEVICE Key decode(Key key) const {
    const Key bits = key ^ flip_;
    return bits > magnitude_mask_ ? static_cast<Key>(sign | -bits) : bits;
  }

  WICK_HOST_DEVICE bool is_real() const { return magnitude_mask_ == below_sign; }
  WICK_HOST_DEVICE Key zero_key() const { return flip_; }
  WICK_HOST_DEVICE Key nan_key() const { return below_sign ^ flip_; }

  /// Whether values with different bits have this key.
  WICK_HOST_DEVICE bool is_shared(Key key) const { return is_real() && (key == zero_key() || key == nan_key()); }

  /// The bits of the very value that has this key and came from `row[index]`.
  template <class Index>
  WICK_HOST_DEVICE Key restore(Key key, const Key* row, Index index) const {
    return is_shared(key) ? row[index] : decode(key);
  }

  /// How many keys lie between this one and that of zero.
  WICK_HOST_DEVICE Key magnitude(Key key) const { return key < zero_key() ? zero_key() - key : key - zero_key(); }

  /// Infinities, NaN and the ends of an integer type have this magnitude or more.
  WICK_HOST_DEVICE Key extreme_magnitude() const { return extreme_; }

  /// The bits of a value that no other follows, so that a stable sort leaves padding with it at the end.
  WICK_HOST_DEVICE Key last_value() const { return last_value_; }

 private:
  static constexpr Key below_sign = all_ones >> 1;
  static constexpr Key sign = below_sign + 1;

  static uint64_t infinity_bits(DType dtype) {
    if (dtype == DType::Float16) return 0x7c00;
    if (dtype == DType::BFloat16) return 0x7f80;
    if (dtype == DType::Float32) return 0x7f800000;
    return dtype == DType::Float64 ? 0x7ff0000000000000 : all_ones;
  }

  Key magnitude_mask_;
  Key infinity_;
  Key extreme_;
  Key flip_;
  Key last_value_;
};

/// Calls `visitor(KeyOrder<Key>)` with keys as wide as the dtype.
template <class Visitor>
decltype(auto) visit_order(DType dtype, bool descending, const Visitor& visitor) {
  return visit_type(Types<uint8_t, uint16_t, uint32_t, uint64_t>{},
                    std::countr_zero(static_cast<uint64_t>(size_of(dtype))),
                    [&]<class Key>(Tag<Key>) { return visitor(KeyOrder<Key>(dtype, descending)); });
}

}  // namespace wick::detail
