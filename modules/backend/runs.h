// Adding elements by sorted indices, in an order that repeats, written once for both devices.
#pragma once

#include <algorithm>

#include "move.h"
#include "reducers.h"

namespace wick::detail {

/// A *run* is the positions along `dim` that have one index, and a *piece* is `piece_length` positions. The total of a
/// run that holds no piece's first position is added to its row. The other runs, which may be long, are left in parts.
struct Runs {
  static constexpr int64_t piece_length = 64;

  const Array& rows;
  int dim;
  const Array& ascending;  ///< the int64 indices, in the shape of the elements
  const Array& order;      ///< for each of those, where along `dim` its element lies
  const Array& elements;   ///< of the rows' Computed type
  const Array& before;     ///< for each piece, what the one before left over of its first run
  const Array& within;     ///< and that run's part in the piece itself. Both are of the `part_dtype`

  /// What a sum gives, so each part is rounded to that.
  static constexpr DType part_dtype(DType computed) {
    if (kind_of(computed) == Kind::Complex) return DType::Complex128;
    return kind_of(computed) == Kind::Real ? DType::Float64 : computed;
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

/// Does the work of `Runs` for one piece.
template <class T>
class PieceAdder {
 public:
  explicit PieceAdder(const Runs& runs)
      : dim_(runs.dim),
        ndim_(runs.within.ndim()),
        length_(runs.ascending.shape[dim_]),
        indexed_{runs.rows.shape[dim_], runs.rows.strides[dim_]},
        rows_(runs.rows, dim_),
        ascending_(runs.ascending, dim_),
        order_(runs.order, dim_),
        elements_(runs.elements, dim_),
        before_(runs.before, dim_),
        within_(runs.within, dim_) {
    std::ranges::copy(runs.within.shape, pieces_);
  }

  /// Pieces are numbered in row-major order.
  WICK_HOST_DEVICE void operator()(int64_t number) const {
    Cursor cursor = start_of(number);
    Part of_first_run{};
    auto total = Sum::identity();
    WICK_NO_UNROLL
    for (int done = 0; done < Runs::piece_length && cursor.left > 0; done += batch) {
      // A batch is loaded before any of it is stored, so that its loads overlap.
      Position positions[batch];
      WICK_UNROLL_IF_CONSTANT
      for (Position& position : positions) position = load_next(cursor);
      WICK_UNROLL_IF_CONSTANT
      for (Position& position : positions) {
        total = Sum::add(total, position.element, 0);
        if (position.ends_first_run) of_first_run = Sum::finish(total, {});
        if (position.target != nullptr) {
          add_to(position.in_row, convert<Computed<T>>(Sum::finish(total, {})));
          *position.target = position.in_row;
        }
        if (position.ends_run) total = Sum::identity();
      }
    }
    const Part unfinished = Sum::finish(total, {});
    const bool is_one_run = cursor.left > 0 && cursor.index == cursor.first_index;
    cursor.within[cursor.piece * within_.step] = is_one_run ? unfinished : of_first_run;
    // The last piece has nothing left over, and the first has nothing before it.
    cursor.before[(cursor.left > 0 ? cursor.piece + 1 : 0) * before_.step] = is_one_run ? Part{} : unfinished;
  }

 private:
  using Sum = reducers::Sum<Computed<T>>;
  using Part = decltype(Sum::finish({}, {}));
  static constexpr int batch = 4;
  static_assert(Runs::piece_length % batch == 0);

  /// `ascending` and `order` point at the next position, and the others at the line's start.
  struct Cursor {
    T* rows;
    const int64_t* ascending;
    const int64_t* order;
    const Computed<T>* elements;
    Part* before;
    Part* within;
    int64_t piece = 0;
    int64_t first_index = 0;
    int64_t index = 0;
    int left = 0;  ///< positions in the line, counted only to just beyond the piece
  };

  struct Position {
    Computed<T> element;
    bool ends_run;
    bool ends_first_run;
    T* target;  ///< null unless a total is to be added there
    T in_row;
  };

  WICK_HOST_DEVICE Cursor start_of(int64_t number) const {
    Cursor cursor{rows_.data, ascending_.data, order_.data, elements_.data, before_.data, within_.data};
    WICK_NO_UNROLL
    for (int dim = ndim_ - 1; dim >= 0; --dim) {
      const int64_t coordinate = number % pieces_[dim];
      number /= pieces_[dim];
      if (dim == dim_) cursor.piece = coordinate;
      cursor.rows += coordinate * rows_.strides[dim];
      cursor.ascending += coordinate * ascending_.strides[dim];
      cursor.order += coordinate * order_.strides[dim];
      cursor.elements += coordinate * elements_.strides[dim];
      cursor.before += coordinate * before_.strides[dim];
      cursor.within += coordinate * within_.strides[dim];
    }
    const int64_t first = cursor.piece * Runs::piece_length;
    cursor.ascending += first * ascending_.step;
    cursor.order += first * order_.step;
    cursor.index = cursor.first_index = *cursor.ascending;
    cursor.left = static_cast<int>(length_ - first > Runs::piece_length ? Runs::piece_length + 1 : length_ - first);
    return cursor;
  }

  /// Past the end of the line lie zeros.
  WICK_HOST_DEVICE Position load_next(Cursor& cursor) const {
    Position loaded{};
    const int64_t index = cursor.index;
    const int left = cursor.left--;
    if (left > 0) loaded.element = cursor.elements[*cursor.order * elements_.step];
    if (left > 1) {
      cursor.order += order_.step;
      cursor.ascending += ascending_.step;
      cursor.index = *cursor.ascending;
    }
    loaded.ends_run = left == 1 || cursor.index != index;
    loaded.ends_first_run = loaded.ends_run && index == cursor.first_index;
    if (int64_t offset = 0; loaded.ends_run && !loaded.ends_first_run && indexed_.find(index, offset)) {
      loaded.target = cursor.rows + offset;
      loaded.in_row = *loaded.target;
    }
    return loaded;
  }

  int dim_;
  int ndim_;
  int64_t length_;
  int64_t pieces_[Shape::max_size]{};
  IndexedDim indexed_;
  LinesOf<T> rows_;
  LinesOf<int64_t> ascending_;
  LinesOf<int64_t> order_;
  LinesOf<Computed<T>> elements_;
  LinesOf<Part> before_;
  LinesOf<Part> within_;
};

}  // namespace wick::detail
