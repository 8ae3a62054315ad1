// Work in which each element finds its own place in a row, written once for both devices.
#pragma once

#include "array.h"
#include "key_order.h"

namespace wick::detail {

/// Sets each index to how many of the ascending row are below the element, or with `counts_ties` not above it.
/// The arrays have the shape [outer, positions, inner] and any strides. Only `rows` differs in its positions.
struct Lookup {
  const Array& rows;
  const Array& elements;
  const Array& indices;
  bool counts_ties;
};

struct Point {
  int64_t outer;
  int64_t position;
  int64_t inner;

  WICK_HOST_DEVICE Point moved_to(int64_t other_position) const { return {outer, other_position, inner}; }
};

template <class T>
class Grid {
 public:
  explicit Grid(const Array& array)
      : data_(array.as<T>()), strides_{array.strides[0], array.strides[1], array.strides[2]} {}

  WICK_HOST_DEVICE T& operator[](Point point) const {
    return data_[point.outer * strides_.outer + point.position * strides_.position + point.inner * strides_.inner];
  }

 private:
  T* data_;
  Point strides_;
};

/// How many positions below `size` pass a test that only leading ones pass. It bisects with no branch to mispredict.
template <class Count, class Test>
WICK_HOST_DEVICE Count count_leading(Count size, const Test& passes) {
  Count count = 0;
  for (Count answers = size + 1; answers > 1; answers -= answers / 2) {
    count += passes(count + answers / 2 - 1) ? answers / 2 : 0;
  }
  return count;
}

template <class Key>
struct Search {
  Grid<Key> rows;
  Grid<Key> elements;
  Grid<int64_t> indices;
  int64_t length;
  KeyOrder<Key> order;
  bool counts_ties;

  WICK_HOST_DEVICE bool counts(Key other, Key key) const { return counts_ties ? other <= key : other < key; }

  /// The answer for `key`, which is known to be from `first` to `first + size`.
  WICK_HOST_DEVICE int64_t find(Point point, Key key, int64_t first, int64_t size) const {
    return first + count_leading(size, [&](int64_t step) {
             return counts(order.encode(rows[point.moved_to(first + step)]), key);
           });
  }

  WICK_HOST_DEVICE void operator()(Point point) const {
    indices[point] = find(point, order.encode(elements[point]), 0, length);
  }
};

/// Calls `visitor(search)`, where `search(point)` is to run for each point of the indices.
template <class Visitor>
void visit_search(const Lookup& lookup, const Visitor& visitor) {
  visit_order(lookup.rows.dtype, false, [&]<class Key>(const KeyOrder<Key>& order) {
    visitor(Search<Key>{Grid<Key>(lookup.rows), Grid<Key>(lookup.elements), Grid<int64_t>(lookup.indices),
                        lookup.rows.shape[1], order, lookup.counts_ties});
  });
}

/// Numbers the true elements of a contiguous mask, from 0.
struct Numbering {
  const bool* mask;
  int64_t* positions;  ///< of each true element
  int64_t* numbers;    ///< for each element, that of the latest true one; may be null

  Numbering(const Array& mask_array, const Array& position_array, const Array* number_array)
      : mask(mask_array.as<bool>()),
        positions(position_array.as<int64_t>()),
        numbers(number_array != nullptr ? number_array->as<int64_t>() : nullptr) {}

  /// `count` includes the element at `position`.
  WICK_HOST_DEVICE void operator()(int64_t position, int64_t count) const {
    if (mask[position]) positions[count - 1] = position;
    if (numbers != nullptr) numbers[position] = count - 1;
  }
};

}  // namespace wick::detail
