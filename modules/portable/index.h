// What both devices compute when they follow indices.
#pragma once

#include <algorithm>

#include "core/array.h"
#include "core/dispatch.h"
#include "functions/arithmetic.h"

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

/// An array's strides, with that of one dimension apart.
template <class T>
struct StridedArray {
  T* data;
  int64_t step;                        ///< along the dimension
  int64_t strides[Shape::max_size]{};  ///< 0 for it

  StridedArray(const Array& array, int dim) : data(array.as<T>()), step(array.strides[dim]) {
    std::ranges::copy(array.strides, strides);
    strides[dim] = 0;
  }
};

}  // namespace wick::detail
