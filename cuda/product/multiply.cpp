// Chooses the method of a matrix product.
#include "backend/product.h"
#include "gemm.h"
#include "kernels.h"

namespace wick::detail::cuda {

template <>
void run(Context& context, const backend::Multiply& job) {
  const Products products(job.a, job.b, job.product, job.terms);
  const DType factors = job.a.dtype;
  if (kind_of(factors) == Kind::Integer) return multiply_integers(context, products, factors);
  if (is_thin(products)) return multiply_thin(context, products, factors, job.product.dtype);
  multiply_by_cublas(context, products, factors, job.product.dtype, job.precision);
}

}  // namespace wick::detail::cuda
