// Chooses how the threads of fused.cuh share a problem's lines.
#pragma once

#include <optional>
#include <vector>

#include "backend/reduce.h"
#include "line_layout.h"

namespace wick::detail::cuda {

struct GpuLimits {
  int cluster_blocks;
  int grid_blocks;    ///< of `block_threads`, all resident at once
  bool can_prefetch;  ///< whether each of the grid's blocks can copy a share asynchronously to shared memory
};

/// Nothing if a line does not fit the registers that it can have. `varying` is the problem's varying steps.
std::optional<LineLayout> choose_layout(const ReduceProblem& problem, const std::vector<bool>& varying,
                                        const GpuLimits& limits);

}  // namespace wick::detail::cuda
