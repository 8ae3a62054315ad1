// The reductions that nvcc compiles: sums of the common types, over flat lines.
#pragma once

#include "core/dtype.h"

namespace wick::detail::cuda {

inline constexpr int widest_pack_across = 4;  ///< each of its lanes takes a total's registers
inline constexpr int unpacked_groups = 4;

enum class SumKernel : uint8_t { AlongPacks, AcrossPacks, AcrossGroups, CombineParts };

/// Null for other types.
const void* sum_kernel(DType input, DType output, SumKernel which);

}  // namespace wick::detail::cuda
