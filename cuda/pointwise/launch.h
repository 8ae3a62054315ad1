// Launches a kernel of the pointwise skeleton.
#pragma once

#include <span>

#include "core/loop.h"
#include "kernels.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

/// What to run over a loop.
struct PointwiseTask {
  size_t outputs;
  std::span<const Constant> constants;
  FunctionRef<KernelHandle(Traversal)> kernel;
  FunctionRef<bool()> allows_packs{};  ///< whether `Traversal::Packs` may stand in for `Packed`; null if never
};

/// In several launches, if some offset does not fit in 32 bits.
void split_and_launch(const Context& context, const PointwiseTask& task, Loop&& loop);

}  // namespace wick::detail::cuda
