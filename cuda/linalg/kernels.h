// What cuBLAS and cuSOLVER leave to us.
#pragma once

#include "portable/matrix.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

/// Overwrites b with the solution for one triangle of t. It reads the triangle once for every few columns of b.
void substitute(Context& context, const Matrices& t, Part part, const Matrices& b, DType dtype);

void narrow_pivots(const Context& context, const int64_t* wide, int32_t* narrow, int64_t count);
void trace_rows(const Context& context, const Array& pivots, const Array& order);

}  // namespace wick::detail::cuda
