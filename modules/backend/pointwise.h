// The primitive of pointwise operations.
#pragma once

#include "core/loop.h"
#include "primitive.h"
#include "program.h"

namespace wick::detail::backend {

/// An output overlaps an input only if it is the very same view.
struct Pointwise {
  const Program& program;
  Loop& loop;  ///< the backend may move from it
};

}  // namespace wick::detail::backend
