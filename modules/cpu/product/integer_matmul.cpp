// Products of integer matrices, which BLAS lacks. They wrap, so the sign does not matter.
#include <algorithm>

#include "core/dispatch.h"
#include "cpu/runtime/parallel.h"
#include "loops.h"

namespace wick::detail::cpu {
namespace {

/// The innermost loop follows b through memory.
template <class T>
void multiply_row(const Products& products, int64_t index, int64_t row) {
  const Products::Offsets offsets = products.offsets(index);
  const T* const left = reinterpret_cast<const T*>(products.a.data) + offsets.a + row * products.a.row_step();
  const T* right = reinterpret_cast<const T*>(products.b.data) + offsets.b;
  T* __restrict const product = reinterpret_cast<T*>(products.c.data) + offsets.c + row * products.c.leading;
  const int64_t step = products.a.column_step();
  const int64_t length = products.inner;
  const int64_t columns = products.columns;
  std::fill_n(product, columns, 0);
  if (products.b.row_major) {
    for (int64_t inner = 0; inner < length; ++inner, right += products.b.leading) {
      const T factor = left[inner * step];
      for (int64_t column = 0; column < columns; ++column) product[column] += factor * right[column];
    }
  } else {
    for (int64_t column = 0; column < columns; ++column, right += products.b.leading) {
      for (int64_t inner = 0; inner < length; ++inner) product[column] += left[inner * step] * right[inner];
    }
  }
}

}  // namespace

void multiply_integers(const Products& products, DType dtype) {
  visit_dtype(Types<int32_t, int64_t>{}, dtype, [&]<class Signed>(Tag<Signed>) {
    parallel_for(products.count * products.rows, int64_t{products.inner} * products.columns,
                 [&](int64_t begin, int64_t end) {
                   for (int64_t line = begin; line < end; ++line)
                     multiply_row<Unsigned<sizeof(Signed)>>(products, line / products.rows, line % products.rows);
                 });
  });
}

}  // namespace wick::detail::cpu
