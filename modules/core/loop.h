// The order in which to visit the elements of several equally shaped operands.
#pragma once

#include <optional>
#include <vector>

#include "array.h"

namespace wick::detail {

struct LoopOperand {
  std::byte* data;
  Memory* memory;
  int64_t element_size;
  Strides strides;

  /// Broadcasts `array` to `shape`.
  LoopOperand(const Array& array, const Shape& shape);
};

/// Nested loops, the fastest first. There is always at least one.
struct Loop {
  Shape sizes;
  std::vector<LoopOperand> operands;

  /// Follows the first operand forwards through memory, and merges the dimensions that all operands allow.
  Loop(const Shape& shape, std::vector<LoopOperand> operands_of_shape);

  /// Follows an array with these strides instead, which need not be an operand.
  static Loop following(const Strides& lead, const Shape& shape, std::vector<LoopOperand> operands_of_shape);

  /// Keeps the row-major order of the shape.
  static Loop in_order(const Shape& shape, std::vector<LoopOperand> operands_of_shape);

  /// Only the iterations from `begin` to `end` of one dimension.
  Loop part(int dim, int64_t begin, int64_t end) const;

  int ndim() const { return sizes.size(); }

  /// The offset in elements of an operand at an iteration of the loops from `first_dim` on.
  int64_t offset(const LoopOperand& operand, int64_t iteration, int first_dim = 0) const;

  /// Whether the operand's offset is the iteration's number.
  bool is_dense(const LoopOperand& operand) const;

  /// Whether the operand lies closer together in memory along `dim` than along the first loop.
  static bool runs_along(const LoopOperand& operand, int dim);

  /// A dimension, with at least `least_size` elements, that some operand runs along instead of the first.
  std::optional<int> transposed_dim(int64_t least_size) const;

  void swap_dims(int a, int b);
};

}  // namespace wick::detail
