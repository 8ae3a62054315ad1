// wick's own kernels for products.
#pragma once

#include "portable/product.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

using InexactElements = Types<Half, BFloat16, float, double, ComplexOf<float>, ComplexOf<double>>;

void multiply_integers(const Context& context, const Products& products, DType dtype);

bool suits_byte_cores(const Products& products);

/// For int8 factors and an int32 product.
void multiply_bytes(Context& context, const Products& products);

/// If one factor has no longer side, the product is bound by memory, and cuBLAS's tiles would be mostly empty.
inline constexpr int longest_thin_side = 16;

inline bool is_thin(const Products& products) {
  return products.inner <= longest_thin_side && std::min(products.rows, products.columns) <= longest_thin_side;
}

void multiply_thin(const Context& context, const Products& products, DType factors, DType product);

/// On the GPU: the addresses of all matrices of a, then those of b, and then those of the product.
void* const* matrix_addresses(Context& context, const Products& products, DType factors, DType product);

/// product = beta product + bias.
void start_with_bias(const Context& context, const Products& products, DType product);

}  // namespace wick::detail::cuda
