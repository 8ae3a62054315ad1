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
};

inline constexpr int piece_threads = 128;

/// How the warps share a rectangle in global memory, whose *lines* are its rows or its columns.
struct Walk {
  bool is_by_columns;
  int rows;
  int columns;
  int segment_length;
  int segment_bits;  ///< log2 of the warps that share a line
};

inline constexpr int direct_threads = 128;
inline constexpr int packs_in_thread = 5;   ///< of 16 bytes of totals. An odd number puts threads in different banks.
inline constexpr int repairing_blocks = 4;  ///< on a multiprocessor

struct DirectLaunch {
  /// A row of a chunk is taken in groups of so many taps, and then a rest, whose count the kernel is compiled for.
  static constexpr int taps_in_group = 16;

  dsp::Correlation job;
  dsp::BlockGuard guard;
  uint32_t tile_count;
  Divisor tiles[3];  ///< along the last dimensions
  int across_bits;   ///< log2 of the threads along a row
  int rows;          ///< of a tile
  int chunk_rows;
  Divisor chunk_columns;
  int pitch;  ///< of the inputs in shared memory, and then of the totals
  int taps_pitch;
  int taps_offset;
  Walk inputs;
  Walk outputs;
};

}  // namespace wick::detail::cuda
