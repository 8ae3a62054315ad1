#pragma once

#include "backend/sparse.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

void multiply_sparse(Context& context, const CompressedRows& a, const Array& b, const Array& product, bool repeats);

}  // namespace wick::detail::cuda
