#pragma once

#include "backend/sparse.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

/// Leaves the product's rows alone where a has no entries.
void multiply_in_order(Context& context, const CompressedRows& a, const Array& b, const Array& product);

}  // namespace wick::detail::cuda
