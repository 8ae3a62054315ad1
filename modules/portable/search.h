// Binary search in sorted rows.
#pragma once

#include "core/array.h"
#include "key_order.h"

namespace wick::detail {

struct Point {
  int64_t outer;
  int64_t position;
  int64_t inner;

  WICK_HOST_DEVICE Point moved_to(int64_t other_position) const { return {outer, other_position, inner}; }
};

template <class T>
class StridedBox {
 public:
  explicit StridedBox(const Array& array)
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
struct BinarySearch {
  StridedBox<Key> rows;
  StridedBox<Key> elements;
  StridedBox<int64_t> indices;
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

}  // namespace wick::detail
