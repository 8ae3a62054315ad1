// The transforms of all lines along one dimension.
#pragma once

#include "backend/primitive.h"

namespace wick::detail::cpu {

struct Pass {
  const Array& source;
  const Array& target;  ///< may lie over the source
  int dim;
  int64_t length;  ///< of the signal
  bool is_inverse;
  double scale = 1;
  /// Of a matrix with long lines: changes each contiguous result, which comes with its number.
  FunctionRef<void(int64_t, std::byte*)> finish{};

  void run() const;
};

/// Shorter lines are transformed several at once, so that they fill vectors.
inline constexpr int64_t shortest_line_alone = 256;

/// Whether `transform_long_lines` is the faster way for a pass along the last dimension.
bool has_long_lines(const Pass& pass);

/// Shares each line among the threads.
void transform_long_lines(const Pass& pass);

}  // namespace wick::detail::cpu
