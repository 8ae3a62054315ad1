// Gathers and scatters. Each row is written by one thread and in order, so the last of repeated indices wins.
#include <atomic>
#include <cstring>

#include "backend/index.h"
#include "cpu/pointwise/block_loops.h"
#include "cpu/runtime/cache.h"
#include "cpu/runtime/parallel.h"
#include "portable/hash.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t fewest_neighbours = 64;  ///< that a thread takes, so that threads share few cache lines
constexpr int64_t shortest_slice = 16;
constexpr int64_t fewest_slices = 256;
constexpr int longest_short_piece = 1024;
constexpr int64_t prefetch_distance = 4;
constexpr int64_t most_prefetched_bytes = 1024;
constexpr int64_t shortest_prefetched_row = 512;  ///< in bytes
constexpr int64_t longest_prefetched_row = 128 << 10;

enum class Action : uint8_t { Gather, Scatter, Add };

/// One of `count` disjoint sets of the slices that indices can name.
struct SliceSet {
  uint64_t number = 0;
  uint64_t count = 1;

  /// By Fibonacci hashing, so that indices from a narrow range are shared evenly too.
  bool has(int64_t offset) const { return (offset * golden_multiplier >> 32) * count >> 32 == number; }
};

/// The loop's first two dimensions.
struct Plane {
  std::array<Patch, 3> operands;
  int64_t columns;
  int64_t rows;
  IndexedDim indexed;
  SliceSet own;  ///< the slices to write, if the plane copies slices
};

/// False if some index is out of range.
using PlaneLoop = bool (*)(Plane plane);

template <class T, Action action>
bool plane_loop(const Plane plane) {
  using Element = If<action == Action::Add, Computed<T>, T>;
  const auto apply = [](Element& element, T& in_row) {
    if constexpr (action == Action::Gather) {
      std::memcpy(&element, &in_row, sizeof(T));
    } else if constexpr (action == Action::Scatter) {
      std::memcpy(&in_row, &element, sizeof(T));
    } else {
      add_to(in_row, element);
    }
  };
  const auto [of_elements, of_indices, of_rows] = plane.operands;
  const bool copies_slices =
      of_elements.column_stride == 1 && of_indices.column_stride == 0 && of_rows.column_stride == 1;
  const bool is_along_rows = of_elements.column_stride == 1 && of_indices.column_stride == 1 &&
                             of_rows.column_stride == 0 && plane.indexed.stride == 1;
  // The processor cannot foresee the places in a long row. If such rows fit the cache, the next is fetched meanwhile.
  const bool prefetches_rows = of_rows.row_stride != 0 &&
                               plane.indexed.size >= shortest_prefetched_row / int64_t{sizeof(T)} &&
                               plane.indexed.size <= longest_prefetched_row / int64_t{sizeof(T)};
  const int64_t prefetched = prefetches_rows ? std::min(plane.columns, plane.indexed.size) : 0;
  bool is_valid = true;
  for (int64_t row = 0; row < plane.rows; ++row) {
    auto* elements = reinterpret_cast<Element*>(of_elements.data) + row * of_elements.row_stride;
    const auto* indices = reinterpret_cast<const int64_t*>(of_indices.data) + row * of_indices.row_stride;
    T* start = reinterpret_cast<T*>(of_rows.data) + row * of_rows.row_stride;
    int64_t offset = 0;
    // The processor cannot foresee the slices, but follows a long one. Writing gains nothing from this.
    if (action == Action::Gather && copies_slices && row + prefetch_distance < plane.rows &&
        plane.indexed.find(indices[prefetch_distance * of_indices.row_stride], offset)) {
      prefetch(reinterpret_cast<uintptr_t>(start + prefetch_distance * of_rows.row_stride + offset),
               std::min<int64_t>(plane.columns * sizeof(T), most_prefetched_bytes));
    }
    if (copies_slices && plane.indexed.find(*indices, offset)) {
      if (!plane.own.has(offset)) continue;
      for (int64_t column = 0; column < plane.columns; ++column) apply(elements[column], start[offset + column]);
      continue;
    }
    int64_t column = 0;
    if (is_along_rows) {
      // The commonest layout needs no strides. An index that is negative or out of range is left to the loop below.
      const auto size = static_cast<uint64_t>(plane.indexed.size);
      const auto follow = [&](int64_t end) {
#pragma GCC unroll 4
        for (; column < end && static_cast<uint64_t>(indices[column]) < size; ++column)
          apply(elements[column], start[indices[column]]);
        return column == end;
      };
      constexpr int64_t in_line = TileBuffer::line_bytes / sizeof(T);
      const auto next_row = reinterpret_cast<uintptr_t>(start) + of_rows.row_stride * sizeof(T);
      while (column + in_line <= prefetched && follow(column + in_line)) prefetch(next_row + (column - 1) * sizeof(T));
      follow(plane.columns);
    }
    for (; column < plane.columns; ++column) {
      Element& element = elements[column * of_elements.column_stride];
      if (plane.indexed.find(indices[column * of_indices.column_stride], offset)) {
        apply(element, start[offset + column * of_rows.column_stride]);
      } else {
        is_valid = false;
        if constexpr (action == Action::Gather) element = {};
      }
    }
  }
  return is_valid;
}

bool run_in_order(PlaneLoop of_plane, const Loop& loop, const IndexedDim& indexed, SliceSet own = {}) {
  bool is_valid = true;
  const bool has_rows = loop.ndim() > 1;
  Plane plane{{}, loop.sizes[0], has_rows ? loop.sizes[1] : 1, indexed, own};
  for (int64_t number = 0, planes = loop.sizes.numel() / (plane.columns * plane.rows); number < planes; ++number) {
    std::ranges::transform(loop.operands, plane.operands.begin(), [&](const LoopOperand& of) {
      return Patch{of.data + loop.offset(of, number, 2) * of.element_size, of.strides[0], has_rows ? of.strides[1] : 0};
    });
    is_valid &= of_plane(plane);
  }
  return is_valid;
}

/// Whether the indices name whole slices, which threads do better to share out than to cut into short pieces.
bool has_many_slices(const IndexedLoop& operands) {
  const Loop& loop = operands.loop;
  const auto stride = [&](size_t operand) { return loop.operands[operand].strides[0]; };
  return stride(0) == 1 && stride(1) == 0 && stride(2) == 1 && loop.sizes[0] >= shortest_slice &&
         loop.sizes[0] < int64_t{longest_short_piece} * thread_count() && operands.indexed.size >= fewest_slices &&
         loop.sizes.numel() >= 2 * parallel_grain;
}

template <Action action>
bool follow_indices(const IndexedLoop& operands) {
  const Loop& loop = operands.loop;
  const auto typed = []<class T>(Tag<T>) -> PlaneLoop { return plane_loop<T, action>; };
  PlaneLoop of_plane = nullptr;
  if constexpr (action == Action::Add) {
    of_plane = visit_added(operands.dtype, typed);
  } else {
    of_plane = visit_width(size_of(operands.dtype), typed);
  }
  // Threads that write take different rows, so that each row is written in order.
  const auto pieces_along = [&](int dim) {
    if (action != Action::Gather && loop.operands[2].strides[dim] == 0) return int64_t{1};
    return dim == 0 ? std::min<int64_t>(ceil_div(loop.sizes[0], fewest_neighbours), thread_count()) : loop.sizes[dim];
  };
  int shared = 0;
  for (int dim = 1; dim < loop.ndim(); ++dim) {
    if (pieces_along(dim) >= pieces_along(shared)) shared = dim;
  }
  if (action != Action::Gather && shared == 0 && has_many_slices(operands)) {
    // Each thread reads all indices, and writes whole slices of its own.
    const int threads = thread_count();
    parallel_for(threads, loop.sizes.numel() / threads + 1, [&](int64_t begin, int64_t end) {
      for (int64_t set = begin; set < end; ++set)
        run_in_order(of_plane, loop, operands.indexed, {static_cast<uint64_t>(set), static_cast<uint64_t>(threads)});
    });
    return true;
  }
  const int64_t piece = ceil_div(loop.sizes[shared], pieces_along(shared));
  const int64_t pieces = ceil_div(loop.sizes[shared], piece);
  std::atomic<bool> is_valid = true;
  parallel_for(pieces, loop.sizes.numel() / pieces, [&](int64_t begin, int64_t end) {
    const Loop part = loop.part(shared, begin * piece, std::min(end * piece, loop.sizes[shared]));
    if (!run_in_order(of_plane, part, operands.indexed)) is_valid = false;
  });
  return is_valid;
}

}  // namespace

template <>
void run(const backend::Gather& job) {
  const bool is_in_range = follow_indices<Action::Gather>(job.operands);
  if (job.is_in_range != nullptr) *job.is_in_range = is_in_range;
}

template <>
void run(const backend::Scatter& job) {
  if (job.check) job.check();
  follow_indices<Action::Scatter>(job.operands);
}

template <>
void run(const backend::ScatterAdd& job) {
  follow_indices<Action::Add>(job.operands);
}

}  // namespace wick::detail::cpu
