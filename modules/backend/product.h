// The primitive of matrix products.
#pragma once

#include <span>

#include "core/loop.h"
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

/// result = softmax(scale queries keys^T + mask) values, or 0 where every score is -infinity. All have the same batch
/// dimensions, and none is empty. All but the mask have one real dtype and a `blas_layout`. The result's rows are
/// contiguous.
struct Attend {
  const Array& queries;
  const Array& keys;
  const Array& values;
  const Array* mask;  ///< of the Computed type, in the shape of the scores; may be null
  const Array& result;
  double scale;
  bool is_causal;
  Decomposition widened{};      ///< for half types: converts the operands first
  Decomposition by_products{};  ///< stores the scores of some queries at a time

  /// Over the matrices of the queries, the keys, the values, the result, and any mask.
  Loop heads() const {
    const Shape batch = std::span(result.shape.begin(), result.ndim() - 2);
    std::vector<LoopOperand> operands;
    for (const Array* matrices : {&queries, &keys, &values, &result, mask}) {
      if (matrices == nullptr) continue;
      Array firsts = *matrices;
      firsts.shape = batch;
      firsts.strides = std::span(matrices->strides.begin(), batch.size());
      operands.emplace_back(firsts, batch);
    }
    return Loop::in_order(batch, std::move(operands));
  }
};

}  // namespace wick::detail::backend
