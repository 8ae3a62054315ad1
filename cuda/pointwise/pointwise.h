#pragma once

#include "backend/loop.h"
#include "backend/program.h"
#include "runtime/gpu.h"

namespace wick::detail::cuda {

void pointwise(const Gpu& gpu, const Program& program, Loop loop);

}  // namespace wick::detail::cuda
