// Chooses the method of a matrix product.
#include "backend/product.h"
#include "gemm.h"
#include "kernels.h"
#include "split.h"

namespace wick::detail::cuda {

template <>
void run(Context& context, const backend::Multiply& job) {
  const Products products(job.a, job.b, job.product, job.terms);
  const DType factors = job.a.dtype;
  if (factors == DType::Int8) return suits_byte_cores(products) ? multiply_bytes(context, products) : job.widened();
  if (kind_of(factors) == Kind::Integer) return multiply_integers(context, products, factors);
  if (is_tiny(products, factors)) return multiply_tiny(context, products, factors);
  if (is_thin(products, factors)) return multiply_thin(context, products, factors, job.product.dtype);
  if (has_few_results(products, factors)) return multiply_long(context, products, factors);
  if (is_narrow(products, factors)) return multiply_narrow(context, products);
  if (factors == DType::Float32 && job.precision == Precision::Full && multiply_split(context.gpu(), products)) return;
  multiply_by_cublas(context, products, factors, job.product.dtype, job.precision);
}

}  // namespace wick::detail::cuda
