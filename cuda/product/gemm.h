// Products on cuBLAS and cuBLASLt.
#pragma once

#include "backend/precision.h"
#include "portable/product.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

void multiply_by_cublas(Context& context, const Products& products, DType factors, DType product, Precision precision);

}  // namespace wick::detail::cuda
