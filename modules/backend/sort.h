// Stable sorts of rows, whole or in part.
#pragma once

#include "array.h"
#include "key_order.h"

namespace wick::detail {

/// The positions of a sorted row that are wanted: a single one, or several from the start.
struct Window {
  int64_t first;
  int64_t count;
  bool nan_wins = false;  ///< for a single position in ascending floats: a row that has NaNs gives its first
};

/// The input has the shape [outer, length, inner], and the outputs [outer, window.count, inner]. All are contiguous.
/// A sort of whole rows may lack one output, and its values may be the input itself.
struct SortJob {
  const Array& input;
  const Array* values;
  const Array* indices;
  bool descending;
  Window window;
};

/// A SortJob with the elements seen as their bits.
template <class Key>
struct SortRows {
  const Key* input;
  Key* values;
  int64_t* indices;
  int64_t rows;  ///< the outer size
  int64_t length;
  int64_t inner;
  Window window;
  KeyOrder<Key> order;

  WICK_HOST_DEVICE bool is_whole() const { return window.count == length; }
  WICK_HOST_DEVICE bool is_in_place() const { return input == values; }

  WICK_HOST_DEVICE void store(int64_t offset, Key bits, int64_t index) const {
    if (values != nullptr) values[offset] = bits;
    if (indices != nullptr) indices[offset] = index;
  }

  /// One row, with its window.
  SortRows row(int64_t number) const {
    SortRows one = part(number * window.count, 1, length);
    one.input = input + number * length;
    one.window = window;
    return one;
  }

  /// Whole rows of another count and length, from the element at `start` on.
  SortRows part(int64_t start, int64_t row_count, int64_t row_length) const {
    return {input + start,
            values != nullptr ? values + start : nullptr,
            indices != nullptr ? indices + start : nullptr,
            row_count,
            row_length,
            1,
            {0, row_length},
            order};
  }
};

/// Calls `visitor(SortRows<Key>)` with keys as wide as the elements.
template <class Visitor>
void visit_keys(const SortJob& job, const Visitor& visitor) {
  visit_order(job.input.dtype, job.descending, [&]<class Key>(const KeyOrder<Key>& order) {
    const Shape& shape = job.input.shape;
    visitor(SortRows<Key>{job.input.as<Key>(), job.values != nullptr ? job.values->as<Key>() : nullptr,
                          job.indices != nullptr ? job.indices->as<int64_t>() : nullptr, shape[0], shape[1], shape[2],
                          job.window, order});
  });
}

}  // namespace wick::detail
