// What the host passes to the kernels that work along lines.
#pragma once

#include "pointwise/arguments.h"
#include "portable/reducers.h"

namespace wick::detail::cuda {

/// The dimensions along the lines and then those across them, each the fastest first. Each group has at least one.
inline constexpr int most_line_dims = most_dims + 1;

struct ReduceOperand {
  void* data;
  int64_t strides[most_line_dims];
};

struct ReducePlan {
  int64_t lines;
  int64_t length;
  int along_dims;
  int ndim;
  int64_t sizes[most_line_dims];

  int workers;           ///< the threads of a block that share a line: a power of two
  uint32_t line_blocks;  ///< how many blocks it takes to cover the lines, once for each part
  int64_t parts;         ///< of each line
  int64_t part_length;   ///< in packs, where those run along the line
  void* totals;          ///< of the parts, if there are several
  Epilogue epilogue;
};

}  // namespace wick::detail::cuda
