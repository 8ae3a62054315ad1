// The primitives of making and joining tensors.
#pragma once

#include <span>

#include "portable/ramps.h"
#include "primitive.h"

namespace wick::detail::backend {

/// Fills a whole, contiguous array.
struct FillRamp {
  const Ramp& ramp;
  const Array& output;
};

/// Joins contiguous arrays of one dtype, each seen as `rows` rows, side by side.
struct Concatenate {
  std::span<const Array> parts;
  int64_t rows;
  const Array& output;
  Decomposition decomposition;
};

}  // namespace wick::detail::backend
