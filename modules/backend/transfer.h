// The primitive of copies between devices.
#pragma once

#include "primitive.h"

namespace wick::detail::backend {

/// Copies between contiguous arrays, at least one of them on the device that runs this.
struct Transfer {
  const Array& source;
  const Array& target;
  bool waits;  ///< if not, host memory is pinned
};

}  // namespace wick::detail::backend
