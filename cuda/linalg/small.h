// The GPU's side of backend/small.
#pragma once

#include "backend/small/job.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

/// Routines with no kernel for a warp or half a warp take the next larger team.
enum class TeamKind : uint8_t { Thread, HalfWarp, Warp, Block };

inline constexpr int most_lone_threads = 128;  ///< in a block, where each has its own matrix
inline constexpr int most_team_threads = 512;
inline constexpr int largest_unrolled_order = 8;

struct Staffing {
  TeamKind kind;
  int block_threads;
  bool rooms_are_shared_memory = true;
};

/// `has_failed`, unless null, is set if any matrix does.
template <class T>
void launch_small(Context& context, const SmallJob& job, const SmallArrays& arrays, Staffing staffing, int* has_failed);

}  // namespace wick::detail::cuda
