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

  enum class Operand : uint8_t { Queries, Keys, Values, Result, Mask };

  /// The mask must be there if it is asked for.
  const Array& operator[](Operand operand) const { return *operands().at(static_cast<size_t>(operand)); }

  std::array<const Array*, 5> operands() const { return {&queries, &keys, &values, &result, mask}; }

  /// Over the matrices of each Operand that is there.
  Loop heads() const {
    const Shape batch = std::span(result.shape.begin(), result.ndim() - 2);
    std::vector<LoopOperand> batches;
    for (const Array* matrices : operands()) {
      if (matrices == nullptr) continue;
      Array firsts = *matrices;
      firsts.shape = batch;
      firsts.strides = std::span(matrices->strides.begin(), batch.size());
      batches.emplace_back(firsts, batch);
    }
    return Loop::in_order(batch, std::move(batches));
  }
};

}  // namespace wick::detail::backend
