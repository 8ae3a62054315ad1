// Products on cuBLAS and cuBLASLt.
#pragma once

#include "backend/precision.h"
#include "portable/product.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

void multiply_by_cublas(Context& context, const Products& products, DType factors, DType product, Precision precision);

/// Takes alpha and beta from the GPU's memory, and leaves the bias out.
void multiply_by_sgemm(Context& context, const Products& products, const float* alpha, const float* beta);

}  // namespace wick::detail::cuda
