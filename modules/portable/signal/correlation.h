// A direct correlation, in the steps that both devices take. A *tile* of outputs is summed over *chunks* of the kernel,
// each of which is copied to fast memory with the inputs that it meets.
#pragma once

#include "blocks.h"

namespace wick::detail::dsp {

/// What sums for a result of T are kept in. Integers wrap, so they need no sign.
template <class T>
using Total = If<Integer<T> || is_same<T, bool>, Unsigned<sizeof(T) == 8 ? 8 : 4>, Computed<T>>;

/// output[p] is the sum over t of input[p + t - origin] kernel[t], without the terms that lie outside the input.
/// The kernel's first size is 1.
struct Correlation {
  Volumes input;
  Volumes kernel;
  Volumes output;
  Extents origin;
};

/// A rectangle in one plane.
struct Rectangle {
  Extents start;
  int rows;
  int columns;

  WICK_HOST_DEVICE Extents sizes() const { return {1, 1, rows, columns}; }
};

struct Chunk {
  Rectangle taps;
  Extents input_start;  ///< of the tile's first window

  /// Whether some of the windows reach outside the input.
  WICK_HOST_DEVICE bool crosses_edge(const Volumes& input, const Rectangle& tile) const {
    return input_start[2] < 0 || input_start[2] + tile.rows + taps.rows - 1 > input.sizes[2] || input_start[3] < 0 ||
           input_start[3] + tile.columns + taps.columns - 1 > input.sizes[3];
  }
};

/// Calls `add(chunk)` for those that meet the input, until it returns false. They start at multiples of their size.
template <class Add>
WICK_HOST_DEVICE void for_each_chunk(const Correlation& job, const Rectangle& tile, int rows, int columns,
                                     const Add& add) {
  const Extents& sizes = job.kernel.sizes;
  const auto first = [&](int dim, int in_tile, int in_chunk) {
    const int64_t tap = job.origin[dim] - tile.start[dim] - in_tile + 1;
    return tap < in_chunk ? 0 : tap - tap % in_chunk;
  };
  const auto end = [&](int dim) {
    return smaller(job.input.sizes[dim] + job.origin[dim] - tile.start[dim], sizes[dim]);
  };
  for (int64_t plane = first(1, 1, 1); plane < end(1); ++plane) {
    for (int64_t row = first(2, tile.rows, rows); row < end(2); row += rows) {
      for (int64_t column = first(3, tile.columns, columns); column < end(3); column += columns) {
        const Chunk chunk{{{0, plane, row, column},
                           static_cast<int>(smaller<int64_t>(rows, sizes[2] - row)),
                           static_cast<int>(smaller<int64_t>(columns, sizes[3] - column))},
                          {tile.start[0], tile.start[1] + plane - job.origin[1], tile.start[2] + row - job.origin[2],
                           tile.start[3] + column - job.origin[3]}};
        if (!add(chunk)) return;
      }
    }
  }
}

/// At most so many taps meet the input in a tile of this size.
WICK_HOST_DEVICE int64_t taps_met(const Correlation& job, int rows, int columns) {
  const Extents& taps = job.kernel.sizes;
  const Extents& input = job.input.sizes;
  return smaller(taps[1], input[1]) * smaller(taps[2], input[2] + rows - 1) * smaller(taps[3], input[3] + columns - 1);
}

/// A part of a chunk.
struct TapRange {
  int top;
  int left;
  int bottom;
  int right;
};

/// Those that meet the input, for one of the tile's outputs.
WICK_HOST_DEVICE TapRange taps_inside(const Volumes& input, const Chunk& chunk, int row, int column) {
  const auto within = [](int64_t tap, int count) {
    return static_cast<int>(smaller<int64_t>(larger<int64_t>(tap, 0), count));
  };
  const int64_t top = -chunk.input_start[2] - row;
  const int64_t left = -chunk.input_start[3] - column;
  return {within(top, chunk.taps.rows), within(left, chunk.taps.columns), within(top + input.sizes[2], chunk.taps.rows),
          within(left + input.sizes[3], chunk.taps.columns)};
}

/// For taps that are not finite, which must not meet the zeros beyond an edge.
template <class T>
WICK_HOST_DEVICE_CALLED T sum_inside(TapRange inside, const T* window, int pitch, const T* taps, int taps_pitch) {
  T total{};
  for (int row = inside.top; row < inside.bottom; ++row) {
    for (int column = inside.left; column < inside.right; ++column)
      total = total + window[row * pitch + column] * taps[row * taps_pitch + column];
  }
  return total;
}

template <class T>
WICK_HOST_DEVICE bool is_non_finite([[maybe_unused]] T x) {
  if constexpr (Integer<T>) {
    return false;
  } else {
    return !is_finite(largest_part(x));
  }
}

/// Whether no further term can change the total.
template <class T>
WICK_HOST_DEVICE bool is_all_nan([[maybe_unused]] T total) {
  if constexpr (ComplexNumber<T>) {
    return is_all_nan(total.real) && is_all_nan(total.imag);
  } else {
    return total != total;
  }
}

}  // namespace wick::detail::dsp
