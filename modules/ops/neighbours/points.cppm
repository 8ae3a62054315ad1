// What the operations on points share.
module;

#include <cmath>
#include <string_view>

#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"

module wick:points;

import :interface;

namespace wick::detail {

/// Throws ShapeError unless their points have as many coordinates.
inline void check_dimensions(std::string_view operation, const Array& a, const Array& b) {
  if (a.shape[-1] == b.shape[-1]) return;
  throw ShapeError(format_text("{}: the dimensions differ: points have {} and {} coordinates in the shapes {} and {}",
                               operation, a.shape[-1], b.shape[-1], a.shape, b.shape));
}

/// The largest magnitude of floats or doubles. Throws ValueError if that is not finite.
inline double largest_coordinate(std::string_view operation, std::string_view name, const Array& points) {
  if (points.numel() == 0) return 0;
  const auto largest = item_of<double>(cast(largest_magnitude(points, {}), DType::Float64));
  if (!std::isfinite(largest))
    throw ValueError(format_text("{}: a coordinate of {} is NaN or infinite", operation, name));
  return largest;
}

}  // namespace wick::detail
