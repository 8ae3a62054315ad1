#pragma once

#include "backend/sparse.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

void multiply_sparse(Context& context, const CompressedRows& a, const Array& b, const Array& product,
                     bool deterministic);

/// Leaves the product's rows alone where a has no entries.
void multiply_in_order(Context& context, const CompressedRows& a, const Array& b, const Array& product);

}  // namespace wick::detail::cuda
