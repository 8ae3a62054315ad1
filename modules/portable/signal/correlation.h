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

struct Chunk {
  Rectangle taps;
  Extents input_start;  ///< of the tile's first window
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

/// A chunk's sum for one of the tile's outputs, of the terms inside the input alone. It is for taps that are not
/// finite, which must not meet the zeros beyond an edge. `window` and `taps` are the copies.
template <class T>
WICK_HOST_DEVICE T sum_inside(const Volumes& input, const Chunk& chunk, int row, int column, const T* window, int pitch,
                              const T* taps, int taps_pitch) {
  const int64_t top = -chunk.input_start[2] - row;
  const int64_t left = -chunk.input_start[3] - column;
  T total{};
  WICK_NO_UNROLL
  for (int down = clamped(top, chunk.taps.rows); down < clamped(top + input.sizes[2], chunk.taps.rows); ++down) {
    WICK_NO_UNROLL
    for (int across = clamped(left, chunk.taps.columns); across < clamped(left + input.sizes[3], chunk.taps.columns);
         ++across)
      total = total + window[down * pitch + across] * taps[down * taps_pitch + across];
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
