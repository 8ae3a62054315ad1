// What cuBLAS and cuSOLVER leave to us.
#pragma once

#include "portable/matrix.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

/// Rows [first, first + size) of some of the triangular systems t x = b. The size is at most `largest`.
struct DiagonalBlock {
  static constexpr int largest = 256;
  int first;
  int size;
};

/// Solves with the triangle's block on the diagonal, in b's place.
void solve_block(const Context& context, const Matrices& t, Part part, const Matrices& b, DiagonalBlock block,
                 DType dtype);

void narrow_pivots(const Context& context, const int64_t* wide, int32_t* narrow, int64_t count);
void trace_rows(const Context& context, const Array& pivots, const Array& order);

}  // namespace wick::detail::cuda
