// The primitive of matrix products.
#pragma once

#include "portable/matrix.h"
#include "primitive.h"

namespace wick::detail::backend {

/// product = a b, for arrays of shape [batch, rows, columns] and of an Inexact type, int32 or int64. The factors have
/// any `blas_layout` and any batch stride from 0 up. The product is contiguous, and for half types may be of floats.
struct Multiply {
  const Array& a;
  const Array& b;
  const Array& product;
  Decomposition in_float;  ///< for half types: converts the factors first
};

}  // namespace wick::detail::backend
