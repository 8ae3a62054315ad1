// Matrix products on BLAS.
#include <algorithm>

#include "backend/product.h"
#include "batch.h"
#include "integer_matmul.h"

namespace wick::detail::cpu {

namespace {

constexpr int fewest_rows_for_gemv = 16;

}  // namespace

template <>
void run(const backend::Multiply& job) {
  if (is_short_real(job.a.dtype)) return job.in_float();
  const Array& product = job.product;
  const Matrices a(job.a);
  const Matrices b(job.b);
  const Matrices c(product);
  if (kind_of(product.dtype) == Kind::Integer) return multiply_integers(a, b, c, product.dtype);
  for_each_matrix(job.a, b.columns, [&]<class T>(Tag<T>, int64_t index) {
    // To column-major BLAS, the row-major product is its transpose, b^T a^T.
    const auto transposed = [&](const Matrices& of) -> Blas<T>::Factor {
      return {of.at<Native<T>>(index), of.leading, of.row_major ? CblasNoTrans : CblasTrans};
    };
    auto* const result = c.at<Native<T>>(index);
    const auto times_vector = [&](Blas<T>::Factor matrix, int rows, const Matrices& vector, bool is_dense) {
      std::fill_n(result, rows, 0);  // gemv may multiply what was there by 0
      Blas<T>::gemv(rows, a.columns, 1, matrix, vector.at<Native<T>>(index), is_dense ? 1 : vector.leading, 1, result,
                    1);
    };
    if (c.rows == 1 && c.columns >= fewest_rows_for_gemv) return times_vector(transposed(b), c.columns, a, a.row_major);
    if (c.columns == 1 && c.rows >= fewest_rows_for_gemv) {
      return times_vector({a.at<Native<T>>(index), a.leading, a.row_major ? CblasTrans : CblasNoTrans}, c.rows, b,
                          !b.row_major);
    }
    Blas<T>::gemm(c.columns, c.rows, a.columns, 1, transposed(b), transposed(a), 0, {result, c.columns});
  });
}

}  // namespace wick::detail::cpu
