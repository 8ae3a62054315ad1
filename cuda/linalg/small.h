// The GPU's side of backend/small.
#pragma once

#include "backend/small/job.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

enum class TeamKind : uint8_t { Thread, Warp, Block };

struct Staffing {
  TeamKind kind;
  int block_threads;
  bool rooms_are_shared_memory = true;
};

/// `has_failed`, unless null, is set if any matrix does.
template <class T>
void launch_small(Context& context, const SmallJob& job, const SmallArrays& arrays, Staffing staffing, int* has_failed);

}  // namespace wick::detail::cuda
