// Products of sparse and dense matrices whose sums have a fixed order.
#pragma once

#include "backend/sparse.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

/// For one column. Returns false, and runs nothing, if some row is long, or far longer than most.
bool multiply_by_rows(const Context& context, const CompressedRows& a, const Array& b, const Array& product);

void multiply_by_vector(Context& context, const CompressedRows& a, const Array& b, const Array& product);

/// Leaves the product's rows alone where a has no entries.
void multiply_by_matrix(Context& context, const CompressedRows& a, const Array& b, const Array& product);

}  // namespace wick::detail::cuda
