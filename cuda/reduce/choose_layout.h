// Chooses how the threads of fused.cuh share a problem's lines.
#pragma once

#include <optional>
#include <vector>

#include "backend/reduce.h"
#include "line_layout.h"

namespace wick::detail::cuda {

/// How many blocks a GPU can give to one line.
struct BlockLimits {
  int in_cluster;
  int in_grid;  ///< of `block_threads`, all resident at once
};

/// The threads of a multiprocessor that a kernel leaves registers for.
inline constexpr int fewest_resident_threads = 1024;

/// Nothing if a line does not fit the registers of those blocks. `varying` is the problem's varying steps.
std::optional<LineLayout> choose_layout(const ReduceProblem& problem, const std::vector<bool>& varying,
                                        const BlockLimits& limits);

}  // namespace wick::detail::cuda
