// What products share with each other and with the solvers.
module;

#include <string_view>

#include "backend/product.h"
#include "core/array.h"

module wick:matmul;

import :interface;

namespace wick::detail {

/// All but the last two dimensions.
Shape batch_shape(const Array& matrices);
Shape matrix_shape(const Array& matrices);
Shape with_matrix(Shape batch, int64_t rows, int64_t columns);

/// As `cast`, but converts each element only once where x is expanded.
Array converted(const Array& x, DType dtype);

/// The matrices, copied only if BLAS cannot address them as they lie.
Array blas_operand(const Array& matrices);

/// Throws ShapeError if an int does not hold it.
void check_blas_size(std::string_view operation, int64_t size);

/// The shape of `matmul`, with its checks.
Shape product_shape(std::string_view operation, const Array& a, const Array& b);

/// In the factors' promoted type.
Array matmul(const Array& a, const Array& b);

/// product = alpha a b + beta product + bias, for matrices of one Inexact dtype whose batches broadcast to the
/// product's. None is empty. The product overlaps neither factor, and has contiguous rows, or with no bias columns.
void multiply_into(const Array& product, const Array& a, const Array& b, const ProductTerms& terms,
                   Precision precision = Precision::Full);

/// target -= a b, as `multiply_into`.
void subtract_product(const Array& target, const Array& a, const Array& b);

/// As `matmul`, for factors of one dtype: the sum of the products of parts of the inner dimension, each of that length.
/// Its rounding errors grow more slowly than those of one long sum.
Array multiply_in_parts(const Array& a, const Array& b, int64_t part);

/// With parts of a length that costs little time and memory.
Array multiply_in_parts(const Array& a, const Array& b);

/// Whether `matmul` takes the sums of such factors in parts.
bool has_long_sums(const Array& a, const Array& b);

/// Over `dims`, of which there may be none, in one pass. The operands broadcast, and `dtype` is at least theirs.
Array sum_of_products(std::string_view operation, const Expression& a, const Expression& b, const Dims& dims,
                      DType dtype);

}  // namespace wick::detail
