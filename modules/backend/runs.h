// Adding elements by sorted indices, in an order that repeats.
#pragma once

#include <algorithm>

#include "move.h"
#include "reducers.h"

namespace wick::detail {

/// Adds elements to rows as `sum` would: a row's old value and all its elements form one total, which is rounded once.
///
/// A *run* is the positions along `dim` that have one index, and a *piece* is `piece_length` positions. A backend may
/// leave each run that holds a piece's first position unfinished. It then writes the run's total in parts: for each
/// piece, what the one before left over of its first run, and that run's part in the piece itself.
struct Runs {
  const Array& rows;
  int dim;
  const Array& ascending;  ///< the int64 indices, in the shape of the elements
  const Array& order;      ///< for each of those, where along `dim` its element lies
  const Array& elements;   ///< of the rows' Computed type, or of its kind in double precision
  const Array& parts;      ///< of the `part_dtype`, with `terms_in_part` along `dim` for each part
  int piece_length;        ///< a multiple of 4

  static constexpr DType part_dtype(DType elements) {
    if (kind_of(elements) == Kind::Complex) return DType::Complex128;
    return kind_of(elements) == Kind::Real ? DType::Float64 : elements;
  }

  /// A sum of doubles is followed by its rounding error.
  static constexpr int terms_in_part(DType elements) { return real_dtype(elements) == DType::Float64 ? 2 : 1; }

  /// Calls `visitor(Tag<T>, Tag<Element>)` with the types of the rows and of the elements.
  template <class Visitor>
  void visit(const Visitor& visitor) const {
    visit_added(rows.dtype, [&]<class T>(Tag<T> tag) {
      if constexpr (!fn::Whole<T>) {
        if (elements.dtype == kernel_dtype<Widened<T>>) return visitor(tag, Tag<Widened<T>>{});
      }
      visitor(tag, Tag<Computed<T>>{});
    });
  }
};

/// An array as lines along one dimension.
template <class T>
struct LinesOf {
  T* data;
  int64_t step;
  int64_t strides[Shape::max_size]{};  ///< between lines

  LinesOf(const Array& array, int dim) : data(array.as<T>()), step(array.strides[dim]) {
    std::ranges::copy(array.strides, strides);
    strides[dim] = 0;
  }
};

}  // namespace wick::detail
