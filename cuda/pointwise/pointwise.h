#pragma once

#include "backend/loop.h"
#include "backend/program.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

void pointwise(const Context& context, const Program& program, Loop loop);

}  // namespace wick::detail::cuda
