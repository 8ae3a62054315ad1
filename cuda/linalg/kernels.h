// What cuBLAS and cuSOLVER leave to us.
#pragma once

#include "backend/matrix.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

void multiply_integers(const Context& context, const Matrices& a, const Matrices& b, const Matrices& product,
                       DType dtype);
void narrow_pivots(const Context& context, const int64_t* wide, int32_t* narrow, int64_t count);
void trace_rows(const Context& context, const Array& pivots, const Array& order);

}  // namespace wick::detail::cuda
