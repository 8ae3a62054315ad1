// Moving elements to and from the places that indices name.
#pragma once

#include <utility>

#include "dispatch.h"
#include "functions/arithmetic.h"
#include "loop.h"

namespace wick::detail {

/// A dimension that indices choose from.
struct IndexedDim {
  int64_t size;
  int64_t stride;
  bool wraps = false;  ///< whether negative indices count from the end

  /// Sets the offset, unless the index is out of range.
  WICK_HOST_DEVICE bool find(int64_t index, int64_t& offset) const {
    if (wraps && index < 0) index += size;
    if (static_cast<uint64_t>(index) >= static_cast<uint64_t>(size)) return false;
    offset = index * stride;
    return true;
  }
};

/// An index that is out of range gathers a zero, and writes nothing.
struct Move {
  enum class Kind : uint8_t {
    Gather,         ///< elements = rows[indices]
    Scatter,        ///< rows[indices] = elements. Where an index repeats, the CPU keeps the last, and a GPU any
    Add,            ///< rows[indices] += elements, which are of the Computed type. No index repeats
    AddInAnyOrder,  ///< the same where indices do repeat, for elements of 4 bytes or more. The CPU keeps the order
  };

  Kind kind;
  DType dtype;
  IndexedDim indexed;
  Loop loop;            ///< over the elements, the int64 indices, and the rows' starts
  bool checks = false;  ///< only in a Gather

  /// `elements` and `indices` have one shape. The rows are at least as large but for `dim`.
  Move(Kind what, Array rows, int dim, const Array& indices, const Array& elements)
      : kind(what),
        dtype(rows.dtype),
        indexed{rows.shape[dim], std::exchange(rows.strides[dim], 0)},
        loop(Loop::in_order(indices.shape,
                            {{elements, indices.shape}, {indices, indices.shape}, {rows, indices.shape}})) {}

  bool adds() const { return kind >= Kind::Add; }
};

/// Signed integers add as unsigned ones do.
using AddedElements = Types<bool, uint8_t, uint16_t, uint32_t, uint64_t, Half, BFloat16, float, double,
                            ComplexOf<float>, ComplexOf<double>>;

template <class Visitor>
decltype(auto) visit_added(DType dtype, const Visitor& visitor) {
  return visit_dtype(AddedElements{}, unsigned_dtype(dtype), visitor);
}

template <class T>
WICK_HOST_DEVICE void add_to(T& target, Computed<T> element) {
  target = fn::Add::apply(Computed<T>{target}, element);
}

}  // namespace wick::detail
