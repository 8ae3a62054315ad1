#pragma once

#include <functional>

#include "backend/sequence.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

void generate(const Context& context, const Sequence& sequence, DType dtype, void* output, int64_t count);

void draw(const Context& context, const Sequence& sequence, DType dtype, void* output, int64_t count,
          const std::function<Philox()>& next);

}  // namespace wick::detail::cuda
