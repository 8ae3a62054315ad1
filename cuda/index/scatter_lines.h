// A scatter in which the last of equal indices wins, with no sort.
#pragma once

#include "backend/index.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

/// Returns false, and writes nothing, unless the indices run along the last dimension and a line suits a block.
bool scatter_lines(const Context& context, const IndexedLoop& job);

}  // namespace wick::detail::cuda
