#pragma once

#include "backend/sequence.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

void generate(const Context& context, const Sequence& sequence, DType dtype, void* output, int64_t count);

}  // namespace wick::detail::cuda
