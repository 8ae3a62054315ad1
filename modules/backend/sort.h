// The primitives of ordering: stable sorts of rows, whole or in part, and searches in sorted rows.
#pragma once

#include "portable/key_order.h"
#include "portable/key_table.h"
#include "portable/search.h"
#include "primitive.h"

namespace wick::detail {

/// The positions of a sorted row that are wanted: a single one, or several from the start.
struct Window {
  int64_t first;
  int64_t count;
  bool nan_wins = false;  ///< for a single position in ascending floats: a row that has NaNs gives its first
};

/// The input has the shape [outer, length, inner], and the outputs [outer, window.count, inner]. All are contiguous,
/// but for an input whose inner size is above 1. A sort of whole rows may lack one output, and its values may be the
/// input itself.
struct SortProblem {
  const Array& input;
  const Array* values;
  const Array* indices;
  bool descending;
  Window window;
  bool uses_cub = false;  ///< on a GPU, for whole rows
};

/// A SortProblem with the elements seen as their bits.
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
void visit_keys(const SortProblem& job, const Visitor& visitor) {
  visit_order(job.input.dtype, job.descending, [&]<class Key>(const KeyOrder<Key>& order) {
    const Shape& shape = job.input.shape;
    visitor(SortRows<Key>{job.input.as<Key>(), job.values != nullptr ? job.values->as<Key>() : nullptr,
                          job.indices != nullptr ? job.indices->as<int64_t>() : nullptr, shape[0], shape[1], shape[2],
                          job.window, order});
  });
}

namespace backend {

struct Sort {
  SortProblem problem;
  Decomposition transposed{};  ///< for an inner size above 1: moves the rows to the last dimension, and sorts there
};

/// Sorts whole rows with an inner size of 1 to their values alone, and moves contiguous payloads of that shape with
/// them.
struct SortByKey {
  SortProblem problem;
  const Array& payloads;
  const Array& sorted_payloads;
  Decomposition by_gathering;
};

/// Sorts the segments of a single whole row between contiguous, ascending offsets, and may write anything to the
/// outputs elsewhere. Indices count from each segment's start. On a GPU this waits for the offsets.
struct SegmentedSort {
  SortProblem problem;
  const Array& offsets;
};

/// Sets each index to how many of the ascending row are below the element, or with `counts_ties` not above it.
/// The arrays have the shape [outer, positions, inner] and any strides. Only `rows` differs in its positions.
struct Search {
  const Array& rows;
  const Array& elements;
  const Array& indices;
  bool counts_ties;

  /// Calls `visitor(search)`, where `search(point)` is to run for each point of the indices.
  template <class Visitor>
  void visit(const Visitor& visitor) const {
    visit_order(rows.dtype, false, [&]<class Key>(const KeyOrder<Key>& order) {
      visitor(BinarySearch<Key>{StridedBox<Key>(rows), StridedBox<Key>(elements), StridedBox<int64_t>(indices),
                                rows.shape[1], order, counts_ties});
    });
  }
};

/// Gives equal keys the same slot of a table, and different keys different ones, which may change from run to run. All
/// arrays are contiguous, with one dimension, and all but the keys are int64. It gives up, and leaves a count above the
/// size of `examples`, if there are more distinct keys than that or one is a NaN or a negative zero.
struct HashKeys {
  const Array& keys;
  const Array& table;     ///< zeros, one more than twice the size of `examples`
  const Array& count;     ///< a zero, which becomes the number of distinct keys
  const Array& examples;  ///< a position of each distinct key; its size is a power of two
  const Array& slots;     ///< of each key

  /// Calls `visitor(KeyTable<Key>)`.
  template <class Visitor>
  void visit(const Visitor& visitor) const {
    visit_order(keys.dtype, false, [&]<class Key>(const KeyOrder<Key>& order) {
      visitor(KeyTable<Key>{keys.as<Key>(), order, std::countr_zero(static_cast<uint64_t>(table.numel() - 1)),
                            table.as<uint64_t>(), count.as<uint64_t>(), examples.as<int64_t>(), slots.as<int64_t>()});
    });
  }
};

}  // namespace backend
}  // namespace wick::detail
