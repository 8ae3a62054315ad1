// The primitive of sparse matrices.
#pragma once

#include <optional>

#include "primitive.h"

namespace wick::detail {

/// Row i has the entries from `starts[i]` to `starts[i + 1]`, by ascending column. The arrays are contiguous, and the
/// indices are in range, and int32 if that holds them all or else int64.
struct CompressedRows {
  Array starts;
  Array columns;
  Array values;
  Shape shape;
  int64_t longest_row;  ///< no row has more entries
  /// The exact count as an int64, if the matrix was made in a capture and the host could not wait for it.
  std::optional<Array> longest_row_on_device{};

  CompressedRows with_values(const Array& others) const {
    return {starts, columns, others, shape, longest_row, longest_row_on_device};
  }
};

namespace backend {

/// product = a b, for contiguous matrices of a's dtype, which is Solvable.
struct MultiplySparse {
  const CompressedRows& a;
  const Array& b;
  const Array& product;
  bool deterministic;
};

}  // namespace backend
}  // namespace wick::detail
