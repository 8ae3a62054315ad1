// Chooses the method of a matrix product, and has the one on BLAS.
#include <algorithm>

#include "backend/product.h"
#include "batch.h"
#include "loops.h"

namespace wick::detail::cpu {
namespace {

/// Does all but add alpha a b, where BLAS cannot. Returns the beta that is left for BLAS.
/// `clears` is for a routine that may multiply what was there by 0, or only adds.
template <class T>
RealPart<T> start_with_terms(const Products& products, T* result, bool clears) {
  if (products.bias == nullptr && !clears) return static_cast<RealPart<T>>(products.beta);
  parallel_for(products.rows, products.columns, [&](int64_t begin, int64_t end) {
    for (T* row = result + begin * products.c.leading; begin < end; ++begin, row += products.c.leading) {
      if (products.beta != 0) {
        for (int column = 0; column < products.columns; ++column)
          row[column] = products.with_terms(T{}, row + column, column);
      } else if (products.bias != nullptr) {
        std::copy_n(reinterpret_cast<const T*>(products.bias), products.columns, row);
      } else {
        std::fill_n(row, products.columns, T{});
      }
    }
  });
  return 1;
}

/// Whether b is the transpose of a, and the product is large enough to gain by computing one triangle.
bool is_gram(const Products& products, const void* a, const void* b) {
  const int threads = BlasCall::threads();
  return a == b && products.rows == products.columns && products.a.leading == products.b.leading &&
         products.a.row_major != products.b.row_major && products.beta == 0 && products.bias == nullptr &&
         products.inner >= 256 && products.rows >= (threads == 1 ? 32 : 128 * threads);
}

template <class S>
void mirror_upper_triangle(S* matrix, int order, int64_t leading) {
  constexpr int band = 16;
  for (int first = 0; first < order; first += band) {
    for (int row = first + 1; row < order; ++row) {
      for (int column = first; column < std::min(first + band, row); ++column)
        matrix[row * leading + column] = matrix[column * leading + row];
    }
  }
}

template <class T>
void multiply_by_blas(const Products& products, int64_t index) {
  using S = Native<T>;
  using Factor = Blas<T>::Factor;
  const Products::Offsets offsets = products.offsets(index);
  const S* const a = reinterpret_cast<const S*>(products.a.data) + offsets.a;
  const S* const b = reinterpret_cast<const S*>(products.b.data) + offsets.b;
  S* const c = reinterpret_cast<S*>(products.c.data) + offsets.c;
  const auto factor = [](const S* data, MatrixLayout layout, bool is_transposed) {
    return Factor{data, layout.leading, layout.row_major == is_transposed ? CblasNoTrans : CblasTrans};
  };
  const bool is_row = products.rows == 1 && products.columns >= fewest_rows_for_gemv;
  const bool is_column = products.columns == 1 && products.rows >= fewest_rows_for_gemv;
  const S alpha = static_cast<RealPart<T>>(products.alpha);
  const bool takes_triangle = !ComplexNumber<T> && is_gram(products, a, b);
  const S beta = start_with_terms(products, reinterpret_cast<T*>(c), is_row || is_column || takes_triangle);
  if (takes_triangle) {
    Blas<T>::herk(products.rows, products.inner, std::real(alpha), factor(a, products.a, false),
                  {c, products.c.leading});
    mirror_upper_triangle(c, products.rows, products.c.leading);
  } else if (is_row) {
    Blas<T>::gemv(products.columns, products.inner, alpha, factor(b, products.b, true), a, products.a.column_step(),
                  beta, c, 1);
  } else if (is_column) {
    Blas<T>::gemv(products.rows, products.inner, alpha, factor(a, products.a, false), b, products.b.row_step(), beta, c,
                  products.c.leading);
  } else {
    // To column-major BLAS, the row-major product is its transpose, b^T a^T.
    Blas<T>::gemm(products.columns, products.rows, products.inner, alpha, factor(b, products.b, true),
                  factor(a, products.a, true), beta, {c, products.c.leading});
  }
}

}  // namespace

template <>
void run(const backend::Multiply& job) {
  const DType dtype = job.a.dtype;
  if (is_short_real(dtype) || dtype == DType::Int8) return job.widened();
  const Products products(job.a, job.b, job.product, job.terms);
  if (kind_of(dtype) == Kind::Integer) return multiply_integers(products, dtype);
  if (is_tiny(products, dtype)) return multiply_tiny(products, dtype);
  if (is_small(products, dtype)) return multiply_small(products, dtype);
  for_each_matrix(dtype, products.count, 1.0 * products.rows * products.inner * products.columns,
                  [&]<class T>(Tag<T>, int64_t index) { multiply_by_blas<T>(products, index); });
}

}  // namespace wick::detail::cpu
