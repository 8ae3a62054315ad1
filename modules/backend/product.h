// The primitive of matrix products.
#pragma once

#include "portable/product.h"
#include "precision.h"
#include "primitive.h"

namespace wick::detail::backend {

/// product = alpha a b + beta product + bias, for an Inexact type, or with the default terms for int32 or int64.
/// All three have the same batch dimensions, with any strides from 0 up, and a `blas_layout`. The product's rows are
/// contiguous, and for half types it may be of floats.
struct Multiply {
  const Array& a;
  const Array& b;
  const Array& product;
  ProductTerms terms;
  Precision precision;
  Decomposition in_float;  ///< for half types: converts the operands first
};

}  // namespace wick::detail::backend
