// How the threads of a kernel with reductions share its lines. The host chooses, and the kernel takes it as a constant.
#pragma once

#include "plan.h"

namespace wick::detail::cuda {

/// The most bytes in a reducer's total.
inline constexpr int largest_total = 48;

/// Of the values that a thread keeps while a reduction runs.
inline constexpr int most_bytes_in_worker = 128;

/// The threads of a multiprocessor that a kernel leaves registers for.
inline constexpr int fewest_resident_threads = 1024;

struct LineLayout {
  int width = 1;    ///< the elements in a pack
  int packs = 1;    ///< the most that a thread holds
  int workers = 1;  ///< a line's threads in each of its blocks
  int slots = 1;    ///< how far apart those lie, so that neighbouring threads can have neighbouring lines
  int blocks = 1;

  /// The first packs, which every worker has.
  int full_packs = 0;
  /// Whether all operands that vary along the lines are contiguous there.
  int is_dense = 0;
  /// Whether one dimension runs across the lines.
  int has_one_stride = 0;
  /// Whether a line's blocks meet in global memory, in a cooperative launch. Otherwise they are a cluster.
  int spans_grid = 0;

  /// If packs start where this operand is aligned, and not where the line does: its number and its elements' size.
  int lead = 0;
  int lead_bytes = 0;
  /// A bit for each input that several lines share. Beside a lead, it is read element by element.
  uint32_t shared = 0;

  /// A bit for each operand whose short lines a warp moves as one run, through shared memory; and their widest element.
  uint32_t staged = 0;
  int staged_bytes = 0;

  /// In a grid: the bit of an input with packs of 16 bytes, whose next line is fetched into shared memory.
  uint32_t prefetched = 0;

  WICK_HOST_DEVICE constexpr int threads() const {
    return workers * slots > block_threads ? workers * slots : block_threads;
  }
};

/// Where the blocks of a line that spans the grid meet. Successive reductions take turns with the two halves.
struct alignas(128) GridTotals {
  static constexpr int most_blocks = block_threads;

  uint32_t words[2][largest_total / 4][most_blocks];
  uint32_t arrivals;
};

}  // namespace wick::detail::cuda
