// Products of sparse and dense matrices whose sums have a fixed order.
#pragma once

#include "backend/sparse.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

/// Whether the host knows that no row is long, or far longer than most.
bool has_similar_rows(const CompressedRows& a);

/// For one column. Leaves the product alone if the device finds that the rows are not similar.
void multiply_by_rows(const Context& context, const CompressedRows& a, const Array& b, const Array& product);

void multiply_by_vector(Context& context, const CompressedRows& a, const Array& b, const Array& product);

/// Leaves the product's rows alone where a has no entries.
void multiply_by_matrix(Context& context, const CompressedRows& a, const Array& b, const Array& product);

}  // namespace wick::detail::cuda
