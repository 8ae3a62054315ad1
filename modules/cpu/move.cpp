#include <atomic>
#include <cstring>

#include "block_loops.h"
#include "parallel.h"
#include "primitives.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t fewest_neighbours = 64;  ///< that a thread takes, so that threads share few cache lines

/// The loop's first two dimensions.
struct Plane {
  std::array<Patch, 3> operands;
  int64_t columns;
  int64_t rows;
  IndexedDim indexed;
};

/// False if some index is out of range.
using PlaneMover = bool (*)(Plane plane);

template <class T, Move::Kind kind>
bool move_plane(const Plane plane) {
  using Element = If<kind == Move::Kind::Add, Computed<T>, T>;
  const auto move = [](Element& element, T& in_row) {
    if constexpr (kind == Move::Kind::Gather) {
      std::memcpy(&element, &in_row, sizeof(T));
    } else if constexpr (kind == Move::Kind::Scatter) {
      std::memcpy(&in_row, &element, sizeof(T));
    } else {
      add_to(in_row, element);
    }
  };
  const auto [of_elements, of_indices, of_rows] = plane.operands;
  const bool moves_slices =
      of_elements.column_stride == 1 && of_indices.column_stride == 0 && of_rows.column_stride == 1;
  bool is_valid = true;
  for (int64_t row = 0; row < plane.rows; ++row) {
    auto* elements = reinterpret_cast<Element*>(of_elements.data) + row * of_elements.row_stride;
    const auto* indices = reinterpret_cast<const int64_t*>(of_indices.data) + row * of_indices.row_stride;
    T* start = reinterpret_cast<T*>(of_rows.data) + row * of_rows.row_stride;
    int64_t offset = 0;
    if (moves_slices && plane.indexed.find(*indices, offset)) {
      for (int64_t column = 0; column < plane.columns; ++column) move(elements[column], start[offset + column]);
      continue;
    }
    for (int64_t column = 0; column < plane.columns; ++column) {
      Element& element = elements[column * of_elements.column_stride];
      if (plane.indexed.find(indices[column * of_indices.column_stride], offset)) {
        move(element, start[offset + column * of_rows.column_stride]);
      } else {
        is_valid = false;
        if constexpr (kind == Move::Kind::Gather) element = {};
      }
    }
  }
  return is_valid;
}

PlaneMover mover_for(const Move& move) {
  if (move.adds())
    return visit_added(move.dtype, []<class T>(Tag<T>) -> PlaneMover { return move_plane<T, Move::Kind::Add>; });
  return visit_width(size_of(move.dtype), [&]<class T>(Tag<T>) -> PlaneMover {
    return move.kind == Move::Kind::Gather ? move_plane<T, Move::Kind::Gather> : move_plane<T, Move::Kind::Scatter>;
  });
}

bool move_in_order(PlaneMover mover, const Loop& loop, const IndexedDim& indexed) {
  bool is_valid = true;
  const bool has_rows = loop.ndim() > 1;
  Plane plane{{}, loop.sizes[0], has_rows ? loop.sizes[1] : 1, indexed};
  for (int64_t number = 0, planes = loop.sizes.numel() / (plane.columns * plane.rows); number < planes; ++number) {
    std::ranges::transform(loop.operands, plane.operands.begin(), [&](const LoopOperand& of) {
      return Patch{of.data + loop.offset(of, number, 2) * of.element_size, of.strides[0], has_rows ? of.strides[1] : 0};
    });
    is_valid &= mover(plane);
  }
  return is_valid;
}

}  // namespace

bool move(const Move& move) {
  const Loop& loop = move.loop;
  const PlaneMover mover = mover_for(move);
  // Threads that write take different rows, so that each row is written in order.
  const auto pieces_along = [&](int dim) {
    if (move.kind != Move::Kind::Gather && loop.operands[2].strides[dim] == 0) return int64_t{1};
    return dim == 0 ? std::min<int64_t>(ceil_div(loop.sizes[0], fewest_neighbours), thread_count()) : loop.sizes[dim];
  };
  int shared = 0;
  for (int dim = 1; dim < loop.ndim(); ++dim) {
    if (pieces_along(dim) >= pieces_along(shared)) shared = dim;
  }
  const int64_t piece = ceil_div(loop.sizes[shared], pieces_along(shared));
  const int64_t pieces = ceil_div(loop.sizes[shared], piece);
  std::atomic<bool> is_valid = true;
  parallel_for(pieces, loop.sizes.numel() / pieces, [&](int64_t begin, int64_t end) {
    const Loop part = loop.part(shared, begin * piece, std::min(end * piece, loop.sizes[shared]));
    if (!move_in_order(mover, part, move.indexed)) is_valid = false;
  });
  return is_valid;
}

void count(const Array& indices, const Array& counts) {
  const auto bins = static_cast<uint64_t>(counts.numel());
  for (const uint64_t index : std::span(indices.as<uint64_t>(), indices.numel())) {
    if (index < bins) ++counts.as<int64_t>()[index];
  }
}

}  // namespace wick::detail::cpu
