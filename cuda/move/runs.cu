#include "move.h"

namespace wick::detail::cuda {
namespace {

constexpr int threads = 128;

/// Does the work of `Runs` for one piece, and leaves runs unfinished so that none takes a thread long.
template <class T, class Element>
class PieceAdder {
 public:
  explicit PieceAdder(const Runs& runs)
      : dim_(runs.dim),
        ndim_(runs.parts.ndim()),
        length_(runs.ascending.shape[dim_]),
        piece_length_(runs.piece_length),
        indexed_{runs.rows.shape[dim_], runs.rows.strides[dim_]},
        rows_(runs.rows, dim_),
        ascending_(runs.ascending, dim_),
        order_(runs.order, dim_),
        elements_(runs.elements, dim_),
        parts_(runs.parts, dim_) {
    std::ranges::copy(runs.parts.shape, pieces_);
    pieces_[dim_] /= 2 * terms;
  }

  int64_t count() const { return Shape(std::span(pieces_, ndim_)).numel(); }

  /// Pieces are numbered in row-major order.
  __device__ __forceinline__ void operator()(int64_t number) const {
    Cursor cursor = start_of(number);
    auto of_first_run = Sum::identity();
    auto total = Sum::identity();
#pragma unroll 1
    for (int done = 0; done < piece_length_ && cursor.left > 0; done += batch) {
      // A batch is loaded before any of it is stored, so that its loads overlap.
      Position positions[batch];
#pragma unroll
      for (Position& position : positions) position = load_next(cursor);
#pragma unroll
      for (Position& position : positions) {
        total = Sum::add(total, position.element, 0);
        if (!position.ends_run) continue;
        total = Sum::add(total, convert<Element>(position.in_row), 0);
        if (position.ends_first_run) of_first_run = total;
        if (position.target != nullptr) *position.target = convert<T>(Sum::finish(total, {}));
        total = Sum::identity();
      }
    }
    const bool is_one_run = cursor.left > 0 && cursor.index == cursor.first_index;
    write_part(cursor, 2 * cursor.piece + 1, is_one_run ? total : of_first_run);
    // The last piece has nothing left over, and the first has nothing before it.
    write_part(cursor, cursor.left > 0 ? 2 * cursor.piece + 2 : 0, is_one_run ? Sum::identity() : total);
  }

 private:
  using Sum = reducers::Sum<Element>;
  using Part = decltype(Sum::finish({}, {}));
  static constexpr int terms = Runs::terms_in_part(kernel_dtype<Element>);
  static constexpr int batch = 4;

  /// `ascending` and `order` point at the next position, and the others at the line's start.
  struct Cursor {
    T* rows;
    const int64_t* ascending;
    const int64_t* order;
    const Element* elements;
    Part* parts;
    int64_t piece = 0;
    int64_t first_index = 0;
    int64_t index = 0;
    int left = 0;  ///< positions in the line, counted only to just beyond the piece
  };

  struct Position {
    Element element;
    bool ends_run;
    bool ends_first_run;
    T* target;  ///< null unless a total is to be stored there
    T in_row;
  };

  __device__ __forceinline__ Cursor start_of(int64_t number) const {
    Cursor cursor{rows_.data, ascending_.data, order_.data, elements_.data, parts_.data};
#pragma unroll 1
    for (int dim = ndim_ - 1; dim >= 0; --dim) {
      const int64_t coordinate = number % pieces_[dim];
      number /= pieces_[dim];
      if (dim == dim_) cursor.piece = coordinate;
      cursor.rows += coordinate * rows_.strides[dim];
      cursor.ascending += coordinate * ascending_.strides[dim];
      cursor.order += coordinate * order_.strides[dim];
      cursor.elements += coordinate * elements_.strides[dim];
      cursor.parts += coordinate * parts_.strides[dim];
    }
    const int64_t first = cursor.piece * piece_length_;
    cursor.ascending += first * ascending_.step;
    cursor.order += first * order_.step;
    cursor.index = cursor.first_index = *cursor.ascending;
    cursor.left = static_cast<int>(length_ - first > piece_length_ ? piece_length_ + 1 : length_ - first);
    return cursor;
  }

  /// Past the end of the line lie zeros.
  __device__ __forceinline__ Position load_next(Cursor& cursor) const {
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
    if (int64_t offset = 0; loaded.ends_run && indexed_.find(index, offset)) {
      loaded.in_row = cursor.rows[offset];
      if (!loaded.ends_first_run) loaded.target = cursor.rows + offset;
    }
    return loaded;
  }

  __device__ __forceinline__ void write_part(const Cursor& cursor, int64_t number, typename Sum::Total total) const {
    Part* const part = cursor.parts + number * terms * parts_.step;
    const Part rounded = part[0] = Sum::finish(total, {});
    if constexpr (terms == 2)
      part[parts_.step] =
          fn::Isfinite::apply(rounded) ? Sum::finish(Sum::add(total, fn::Negate::apply(rounded), 0), {}) : Part{};
  }

  int dim_;
  int ndim_;
  int64_t length_;
  int piece_length_;
  int64_t pieces_[Shape::max_size]{};
  IndexedDim indexed_;
  LinesOf<T> rows_;
  LinesOf<int64_t> ascending_;
  LinesOf<int64_t> order_;
  LinesOf<Element> elements_;
  LinesOf<Part> parts_;
};

template <class Adder>
__global__ void __launch_bounds__(threads) runs_kernel(const __grid_constant__ Adder add_piece, int64_t pieces) {
  const int64_t piece = int64_t{blockIdx.x} * threads + threadIdx.x;
  if (piece < pieces) add_piece(piece);
}

}  // namespace

void add_runs(const Context& context, const Runs& runs) {
  runs.visit([&]<class T, class Element>(Tag<T>, Tag<Element>) {
    const PieceAdder<T, Element> adder(runs);
    context.launch(runs_kernel<PieceAdder<T, Element>>, ceil_div(adder.count(), threads), threads, 0, adder,
                   adder.count());
  });
}

}  // namespace wick::detail::cuda
