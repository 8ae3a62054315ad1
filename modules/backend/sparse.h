// A sparse matrix as products take it.
#pragma once

#include "array.h"

namespace wick::detail {

/// Row i has the entries from `starts[i]` to `starts[i + 1]`, by ascending column. The arrays are contiguous, and the
/// indices are in range, and int32 if that holds them all or else int64.
struct CompressedRows {
  Array starts;
  Array columns;
  Array values;
  Shape shape;
};

}  // namespace wick::detail
