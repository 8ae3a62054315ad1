#pragma once

#include "portable/matrix.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

void multiply_integers(const Context& context, const Matrices& a, const Matrices& b, const Matrices& product,
                       DType dtype);

}  // namespace wick::detail::cuda
