// The GPU's side of portable/small.
#pragma once

#include "backend/linalg.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

/// Routines with no kernel for a warp or half a warp take the next larger team.
enum class TeamKind : uint8_t { Thread, HalfWarp, Warp, Block };

inline constexpr int most_single_threads = 128;  ///< in a block, where each has its own matrix
inline constexpr int most_team_threads = 512;
inline constexpr int largest_unrolled_order = 8;

struct LaunchConfig {
  TeamKind kind;
  int block_threads;
  bool scratch_is_shared = true;
};

/// `has_failed`, unless null, is set if any matrix does.
template <class T>
void launch_small(Context& context, const backend::SolveSmall& job, LaunchConfig config, int* has_failed);

}  // namespace wick::detail::cuda
