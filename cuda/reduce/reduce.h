#pragma once

#include "backend/reduction.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

void reduce(Context& context, const Reduction& reduction);

}  // namespace wick::detail::cuda
