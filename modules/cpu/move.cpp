#include <atomic>
#include <cstring>

#include "parallel.h"
#include "primitives.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t fewest_neighbours = 64;  ///< that a thread takes, so that threads share few cache lines

/// A run along the loop's fastest dimension.
struct Run {
  std::array<std::byte*, 3> data;
  std::array<int64_t, 3> strides;
  int64_t count;
  IndexedDim indexed;
};

/// False if some index is out of range.
using RunMover = bool (*)(Run run);

template <class T, Move::Kind kind>
bool move_run(Run run) {
  using Element = If<kind == Move::Kind::Add, Computed<T>, T>;
  auto* elements = reinterpret_cast<Element*>(run.data[0]);
  const auto* indices = reinterpret_cast<const int64_t*>(run.data[1]);
  T* rows = reinterpret_cast<T*>(run.data[2]);
  const auto move = [](Element& element, T& in_row) {
    if constexpr (kind == Move::Kind::Gather) {
      std::memcpy(&element, &in_row, sizeof(T));
    } else if constexpr (kind == Move::Kind::Scatter) {
      std::memcpy(&in_row, &element, sizeof(T));
    } else {
      add_to(in_row, element);
    }
  };
  int64_t offset = 0;
  if (run.strides == std::array<int64_t, 3>{1, 0, 1} && run.indexed.find(*indices, offset)) {
    for (int64_t item = 0; item < run.count; ++item) move(elements[item], rows[offset + item]);
    return true;
  }
  bool is_valid = true;
  for (int64_t item = 0; item < run.count; ++item) {
    Element& element = elements[item * run.strides[0]];
    if (run.indexed.find(indices[item * run.strides[1]], offset)) {
      move(element, rows[offset + item * run.strides[2]]);
    } else {
      is_valid = false;
      if constexpr (kind == Move::Kind::Gather) element = {};
    }
  }
  return is_valid;
}

RunMover mover_for(const Move& move) {
  if (move.adds())
    return visit_added(move.dtype, []<class T>(Tag<T>) -> RunMover { return move_run<T, Move::Kind::Add>; });
  return visit_width(size_of(move.dtype), [&]<class T>(Tag<T>) -> RunMover {
    return move.kind == Move::Kind::Gather ? move_run<T, Move::Kind::Gather> : move_run<T, Move::Kind::Scatter>;
  });
}

bool move_in_order(RunMover mover, const Loop& loop, const IndexedDim& indexed) {
  bool is_valid = true;
  Run run{{}, {}, loop.sizes[0], indexed};
  for (int64_t number = 0, runs = loop.sizes.numel() / run.count; number < runs; ++number) {
    for (size_t operand = 0; operand < run.data.size(); ++operand) {
      const LoopOperand& of = loop.operands[operand];
      run.data.at(operand) = of.data + loop.offset(of, number, 1) * of.element_size;
      run.strides.at(operand) = of.strides[0];
    }
    is_valid &= mover(run);
  }
  return is_valid;
}

}  // namespace

bool move(const Move& move) {
  const Loop& loop = move.loop;
  const RunMover mover = mover_for(move);
  // Threads that write take different rows, so that each row is written in order.
  const auto pieces_along = [&](int dim) {
    if (move.kind != Move::Kind::Gather && loop.operands[2].strides[dim] == 0) return int64_t{1};
    return dim == 0 ? ceil_div(loop.sizes[0], fewest_neighbours) : loop.sizes[dim];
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
