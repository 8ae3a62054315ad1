// Makes the last of equal indices win, where one line of them names whole slices.
#pragma once

#include "backend/index.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

/// Whether there is one line of indices, and a word for each target is little beside the elements.
bool suits_last_indices(const IndexedLoop& job);

/// Gives the loop new indices, in which all but the last of equal ones are out of range. If `checks`, it waits, and
/// returns false if one of the old ones is out of range.
bool keep_last_indices(Context& context, IndexedLoop& job, bool checks);

}  // namespace wick::detail::cuda
