// The operands of a product of a sparse and a dense matrix, as kernels take them.
#pragma once

#include "backend/sparse.h"
#include "core/dispatch.h"
#include "portable/matrix.h"

namespace wick::detail::cuda {

template <class T, class Index>
struct SparseOperands {
  const Index* starts;
  const Index* columns;
  const T* values;
  const T* b;
  T* product;
  int64_t rows;
};

/// Calls `visitor(SparseOperands)`.
template <class Visitor>
void visit_operands(const CompressedRows& a, const Array& b, const Array& product, const Visitor& visitor) {
  visit_dtype(BlasElements{}, b.dtype, [&]<class T>(Tag<T>) {
    visit_dtype(Types<int32_t, int64_t>{}, a.starts.dtype, [&]<class Index>(Tag<Index>) {
      visitor(SparseOperands<T, Index>{a.starts.as<Index>(), a.columns.as<Index>(), a.values.as<T>(), b.as<T>(),
                                       product.as<T>(), a.shape[0]});
    });
  });
}

}  // namespace wick::detail::cuda
