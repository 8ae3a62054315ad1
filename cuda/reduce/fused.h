// The kernel that NVRTC compiles for a program with reductions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backend/reduce.h"

namespace wick::detail::cuda {

/// The arguments of LineShare.
struct LineLayout {
  int width = 1;
  int packs = 1;
  int workers = 1;
  int slots = 1;
  int blocks = 1;
};

struct FusedKernel {
  const Program& program;
  std::vector<uint8_t> varying;  ///< for each step and then each output: whether it has a value for each position
  LineLayout layout;

  /// Nothing if a line does not fit the registers of a block, or of a cluster of `most_blocks`.
  static std::optional<FusedKernel> of(const ReduceProblem& problem, int most_blocks);

  std::string source() const;
};

}  // namespace wick::detail::cuda
