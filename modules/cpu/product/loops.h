// The products that do without BLAS.
#pragma once

#include "portable/product.h"

namespace wick::detail::cpu {

void multiply_integers(const Products& products, DType dtype);

/// Whether b is so small that a call of BLAS would cost more than its work.
bool is_tiny(const Products& products, DType dtype);
void multiply_tiny(const Products& products, DType dtype);

}  // namespace wick::detail::cpu
