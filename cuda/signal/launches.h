// What the host passes to the signal kernels.
#pragma once

#include "pointwise/arguments.h"
#include "portable/signal/correlation.h"

namespace wick::detail::cuda {

template <class Work>
struct PiecesLaunch {
  Work work;
  dsp::Operands operands;
  dsp::Pieces pieces;
  int64_t in_row;
  int lane_bits;  ///< log2 of the threads in a team, which is part of a warp
};

/// What a thread reads of a piece before it writes.
inline constexpr int columns_in_flight = 8;

/// The order in which a block's threads walk a rectangle in global memory.
struct Walk {
  Divisor fastest;
  int count;
  bool is_by_columns;
};

struct DirectLaunch {
  /// A row of a chunk is taken in groups of so many taps, and then a rest, whose count the kernel is compiled for.
  static constexpr int taps_in_group = 16;

  dsp::Correlation job;
  dsp::BlockGuard guard;
  Divisor tiles[3];  ///< along the last dimensions
  int across_bits;   ///< log2 of the threads along a row
  int rows;          ///< of a tile
  int chunk_rows;
  int chunk_columns;
  int pitch;  ///< of the inputs in shared memory, and then of the totals
  int taps_pitch;
  int taps_offset;
  Walk inputs;
  Walk taps;
  Walk outputs;
};

}  // namespace wick::detail::cuda
