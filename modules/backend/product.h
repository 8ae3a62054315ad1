// The primitive of matrix products.
#pragma once

#include "portable/product.h"
#include "precision.h"
#include "primitive.h"

namespace wick::detail::backend {

/// product = alpha a b + beta product + bias, for an Inexact type, or with the default terms for int8, int32 or int64.
/// All three have the same batch dimensions, with any strides from 0 up, and a `blas_layout`. The product's rows are
/// contiguous, and it is of int32 for int8, and may be of floats for half types.
struct Multiply {
  const Array& a;
  const Array& b;
  const Array& product;
  ProductTerms terms;
  Precision precision;
  Decomposition widened;  ///< for int8 and half types: converts the operands first
};

}  // namespace wick::detail::backend
