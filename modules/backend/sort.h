// The order of every sort, as a map from values to unsigned keys.
#pragma once

#include "array.h"
#include "dispatch.h"

namespace wick::detail {

/// A stable sort of each row of a matrix. The arrays are contiguous, and one of the outputs may be missing.
struct SortJob {
  const Array& input;
  const Array* values;
  const Array* indices;
  bool descending;

  int64_t rows() const { return input.shape[0]; }
  int64_t length() const { return input.shape[1]; }
};

/// Maps the bits of values to keys whose ascending order is the wanted one.
/// All NaNs share the key of the largest value, and both zeros share one.
template <class Key>
class KeyOrder {
 public:
  KeyOrder(DType dtype, bool descending)
      : is_real_(kind_of(dtype) == Kind::Real),
        infinity_(static_cast<Key>(infinity_bits(dtype))),
        flip_((descending ? all_ones : 0) ^ (is_real_ || is_signed_integer(dtype) ? sign : 0)) {}

  WICK_HOST_DEVICE Key encode(Key bits) const {
    if (is_real_) {
      const Key magnitude = bits & magnitude_mask;
      if (bits & sign) bits = -magnitude;
      if (magnitude > infinity_) bits = magnitude_mask;
    }
    return bits ^ flip_;
  }

  /// Whether values with different bits have this key, so that it cannot be decoded.
  WICK_HOST_DEVICE bool is_shared(Key key) const { return is_real_ && (key == zero_key() || key == nan_key()); }

  WICK_HOST_DEVICE Key decode(Key key) const {
    const Key bits = key ^ flip_;
    return is_real_ && (bits & sign) ? static_cast<Key>(sign | -bits) : bits;
  }

  /// The bits of the value that has this key and came from `row[index]`.
  template <class Index>
  WICK_HOST_DEVICE Key restore(Key key, const Key* row, Index index) const {
    return is_shared(key) ? row[index] : decode(key);
  }

  WICK_HOST_DEVICE Key zero_key() const { return flip_; }
  WICK_HOST_DEVICE Key nan_key() const { return magnitude_mask ^ flip_; }

  /// No key is larger, so a stable sort leaves padding with this key at the end.
  static constexpr Key all_ones = highest<Key>;

 private:
  static constexpr Key magnitude_mask = all_ones >> 1;
  static constexpr Key sign = magnitude_mask + 1;

  static uint64_t infinity_bits(DType dtype) {
    if (dtype == DType::Float16) return 0x7c00;
    if (dtype == DType::BFloat16) return 0x7f80;
    return dtype == DType::Float32 ? 0x7f800000 : 0x7ff0000000000000;
  }

  bool is_real_;
  Key infinity_;
  Key flip_;
};

/// A SortJob with the elements seen as their bits.
template <class Key>
struct SortRows {
  const Key* input;
  Key* values;
  int64_t* indices;
  int64_t rows;
  int64_t length;
  KeyOrder<Key> order;

  /// Writes the outputs at `column` of the row that starts at element `row_start`.
  template <class Index>
  WICK_HOST_DEVICE void store(int64_t row_start, int64_t column, Key key, Index index) const {
    if (values != nullptr) values[row_start + column] = order.restore(key, input + row_start, index);
    if (indices != nullptr) indices[row_start + column] = static_cast<int64_t>(index);
  }

  SortRows subset(int64_t first_row, int64_t row_count) const {
    const int64_t start = first_row * length;
    return {input + start,
            values != nullptr ? values + start : nullptr,
            indices != nullptr ? indices + start : nullptr,
            row_count,
            length,
            order};
  }
};

/// Calls `visitor(SortRows<Key>)` with keys as wide as the elements.
template <class Visitor>
void visit_keys(const SortJob& job, const Visitor& visitor) {
  visit_type(Types<uint8_t, uint16_t, uint32_t, uint64_t>{},
             std::countr_zero(static_cast<uint64_t>(job.input.element_size())), [&]<class Key>(Tag<Key>) {
               visitor(SortRows<Key>{job.input.as<Key>(), job.values != nullptr ? job.values->as<Key>() : nullptr,
                                     job.indices != nullptr ? job.indices->as<int64_t>() : nullptr, job.rows(),
                                     job.length(), KeyOrder<Key>(job.input.dtype, job.descending)});
             });
}

}  // namespace wick::detail
