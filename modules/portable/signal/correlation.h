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

WICK_HOST_DEVICE Repair repair_of(const Correlation& job, const BlockGuard& guard, const Rectangle& tile) {
  bool is_at_edge = false;
  WICK_UNROLL_IF_CONSTANT
  for (int dim = 1; dim < Extents::count; ++dim) {
    const int64_t first = tile.start[dim] - job.origin[dim];
    is_at_edge |= first < 0 || first + tile.sizes()[dim] + job.kernel.sizes[dim] - 1 > job.input.sizes[dim];
  }
  return guard.repair_of(tile, is_at_edge);
}

/// Whether a tile has outputs below the size in a run, or at an end of a row, where a run may go on. A single one is
/// more likely a change of sign. Threads may share the runs: one takes each `step`th from `first` on.
template <class T>
WICK_HOST_DEVICE bool has_doubtful_run(const Rectangle& tile, const T* outputs, int pitch, double size, int first = 0,
                                       int step = 1) {
  bool has_run = false;
  if constexpr (!Integer<T>) {
    constexpr int in_run = 8;
    const int in_row = ceil_div(tile.columns, in_run);
    WICK_NO_UNROLL
    for (int run = first; run < tile.rows * in_row; run += step) {
      const T* const row = outputs + run / in_row * pitch;
      const int start = run % in_row * in_run;
      const int end = smaller(start + in_run, tile.columns);
      const auto is_small = [&](int column) { return largest_part(row[column]) < size; };
      int column = start;
      while (column < end && is_small(column)) ++column;
      has_run |= column == end || (start == 0 && column > 0) || (end == tile.columns && is_small(end - 1));
    }
  }
  return has_run;
}

/// Whether an input adds a term. If a repair `adds_non_finite`, a finite one becomes 0.
template <class T>
WICK_HOST_DEVICE bool keep_term(T& input, bool adds_non_finite) {
  if constexpr (Integer<T>) {
    return input != 0;
  } else {
    if (adds_non_finite && is_finite(largest_part(input))) input = T{};
    return largest_part(input) != 0;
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
