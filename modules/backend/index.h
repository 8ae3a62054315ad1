// The primitives of indexing. An index that is out of range gathers a zero, and writes nothing.
#pragma once

#include <utility>

#include "core/loop.h"
#include "portable/index.h"
#include "primitive.h"

namespace wick::detail {

/// Elements, and for each an int64 index into one dimension of the rows.
struct IndexedLoop {
  DType dtype;
  IndexedDim indexed;
  Loop loop;  ///< over the elements, the indices, and the rows' starts

  /// `elements` and `indices` have one shape. The rows are at least as large but for `dim`.
  static IndexedLoop of(Array rows, int dim, const Array& indices, const Array& elements, bool wraps = false) {
    const Shape& shape = indices.shape;
    return {rows.dtype,
            {rows.shape[dim], std::exchange(rows.strides[dim], 0), wraps},
            Loop::in_order(shape, {{elements, shape}, {indices, shape}, {rows, shape}})};
  }
};

/// Calls `visitor(Tag<T>, Tag<Element>)` with the types of the rows and of the elements of a sum by index.
template <class Visitor>
void visit_summed(DType rows, DType elements, const Visitor& visitor) {
  visit_added(rows, [&]<class T>(Tag<T> tag) {
    if constexpr (!fn::Whole<T>) {
      if (elements == kernel_dtype<Widened<T>>) return visitor(tag, Tag<Widened<T>>{});
    }
    visitor(tag, Tag<Computed<T>>{});
  });
}

namespace backend {

/// elements = rows[indices]. The backend may change the loop, here and in the next two.
struct Gather {
  IndexedLoop& operands;
  bool* is_in_range = nullptr;  ///< unless null, this waits, and sets it to whether all indices are
};

/// rows[indices] = elements.
struct Scatter {
  IndexedLoop& operands;
  /// If null, any of the elements with one index may win. Otherwise the last must, and a backend that cannot see to
  /// that runs this instead.
  Decomposition without_repeats{};
  /// Throws if an index is out of range. It runs before any write, unless it is null or the backend has seen that none
  /// is.
  Decomposition check{};
};

/// rows[indices] += elements, which are of the Computed type, in any order.
struct ScatterAdd {
  IndexedLoop& operands;
  bool has_repeats;  ///< if so, the elements have 4 bytes or more
};

/// As `AddSorted`, for int64 indices in any order.
struct AddByIndex {
  const Array& rows;
  int dim;
  const Array& indices;
  const Array& elements;
  Decomposition otherwise;  ///< by sorting, or for integers by `ScatterAdd`
};

/// Adds elements to rows as `sum` would: a row's old value and all its elements form one total, which is rounded once.
/// A *run* is the positions along `dim` that have one index.
struct AddSorted {
  const Array& rows;
  int dim;
  const Array& ascending;  ///< the int64 indices, in the shape of the elements
  const Array& order;      ///< for each of those, where along `dim` its element lies
  const Array& elements;   ///< of the rows' Computed type, or of its kind in double precision

  /// For a backend that cuts the positions into chunks, and so splits runs. For the run at the start of each chunk it
  /// gives partial sums along `dim`, as many for each chunk. This adds up those of each run, and stores the totals.
  FunctionRef<void(const Array& partial_sums, int64_t chunk_length)> store_split_runs;
};

/// Stream compaction: numbers the true elements of a mask, from 0. All arrays are contiguous, and the outputs int64.
struct Compact {
  const Array& mask;
  const Array& positions;  ///< of each true element
  const Array* numbers;    ///< for each element, that of the latest true one; may be null
};

}  // namespace backend
}  // namespace wick::detail
