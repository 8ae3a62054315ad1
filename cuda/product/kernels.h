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

/// Whether the factors are dense arrays of squares of the order 3 or 5, or a is one of such rows.
bool is_tiny(const Products& products, DType factors);

void multiply_tiny(const Context& context, const Products& products, DType dtype);

/// Whether the product is bound by memory, and cuBLAS's tiles would be mostly empty.
bool is_thin(const Products& products, DType factors);

void multiply_thin(const Context& context, const Products& products, DType factors, DType product);

/// Whether one factor is a few vectors, and the other a large matrix of floats whose terms are neighbours.
bool is_narrow(const Products& products, DType factors);

void multiply_narrow(Context& context, const Products& products);

/// Whether the products are many, with long sums and a few results each.
bool has_few_results(const Products& products, DType factors);

void multiply_long(const Context& context, const Products& products, DType dtype);

/// On the GPU: the addresses of all matrices of a, then those of b, and then those of the product.
void* const* matrix_addresses(Context& context, const Products& products, DType factors, DType product);

/// product = beta product + bias.
void start_with_bias(const Context& context, const Products& products, DType product);

}  // namespace wick::detail::cuda
