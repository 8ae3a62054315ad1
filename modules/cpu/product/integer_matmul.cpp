// Products of integer matrices, which BLAS lacks. They wrap, so the sign does not matter.
#include <algorithm>

#include "core/dispatch.h"
#include "cpu/runtime/parallel.h"
#include "integer_matmul.h"

namespace wick::detail::cpu {
namespace {

/// The innermost loop follows b through memory.
template <class T>
void multiply_row(const Matrices& a, const Matrices& b, int64_t index, int64_t row, T* __restrict product) {
  const auto left = [&, first = a.at<T>(0)](int64_t inner) { return first[a.offset(index, row, inner)]; };
  const T* right = b.at<T>(index);
  const int64_t columns = b.columns;
  std::fill_n(product, columns, 0);
  if (b.row_major) {
    for (int64_t inner = 0; inner < b.rows; ++inner, right += b.leading) {
      const T factor = left(inner);
      for (int64_t column = 0; column < columns; ++column) product[column] += factor * right[column];
    }
  } else {
    for (int64_t column = 0; column < columns; ++column, right += b.leading) {
      for (int64_t inner = 0; inner < b.rows; ++inner) product[column] += left(inner) * right[inner];
    }
  }
}

}  // namespace

void multiply_integers(const Matrices& a, const Matrices& b, const Matrices& product, DType dtype) {
  visit_dtype(Types<int32_t, int64_t>{}, dtype, [&]<class Signed>(Tag<Signed>) {
    using T = Unsigned<sizeof(Signed)>;
    parallel_for(product.count * product.rows, int64_t{b.rows} * b.columns, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        const int64_t index = line / product.rows;
        const int64_t row = line % product.rows;
        multiply_row(a, b, index, row, product.at<T>(index) + row * product.columns);
      }
    });
  });
}

}  // namespace wick::detail::cpu
