// The kernel that NVRTC compiles for a program with reductions.
#pragma once

#include <string>
#include <vector>

#include "backend/reduce.h"
#include "line_layout.h"

namespace wick::detail::cuda {

struct FusedKernel {
  const Program& program;
  std::vector<uint8_t> varying;  ///< for each step and then each output: whether it has a value for each position
  LineLayout layout;

  /// `varying` is the problem's varying steps.
  static FusedKernel of(const ReduceProblem& problem, const std::vector<bool>& varying, const LineLayout& layout);

  std::string source() const;
};

}  // namespace wick::detail::cuda
