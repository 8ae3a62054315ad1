// The products that do without BLAS.
#pragma once

#include "portable/product.h"

namespace wick::detail::cpu {

void multiply_integers(const Products& products, DType dtype);

/// Whether b fits the registers.
bool is_tiny(const Products& products, DType dtype);
void multiply_tiny(const Products& products, DType dtype);

/// Up to this, a call of BLAS costs more than its kernels gain.
inline constexpr int longest_small_side = 48;

/// From this length on, a product that is a vector goes to gemv.
inline constexpr int fewest_rows_for_gemv = 16;

bool is_small(const Products& products, DType dtype);
void multiply_small(const Products& products, DType dtype);

}  // namespace wick::detail::cpu
