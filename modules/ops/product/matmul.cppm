// What products share with each other and with the solvers.
module;

#include <string_view>

#include "core/array.h"

module wick:matmul;

import :interface;

namespace wick::detail {

/// All but the last two dimensions.
Shape batch_shape(const Array& matrices);
Shape matrix_shape(const Array& matrices);
Shape with_matrix(Shape batch, int64_t rows, int64_t columns);

/// Throws ShapeError if an int does not hold it.
void check_blas_size(std::string_view operation, int64_t size);

/// With `stays_computed`, the product of half types is in float.
Array matmul(std::string_view operation, const Array& a, const Array& b, bool stays_computed);

/// As `matmul`, for factors of one dtype: the sum of the products of parts of the inner dimension, each of that length.
/// Its rounding errors grow more slowly than those of one long sum.
Array multiply_in_parts(const Array& a, const Array& b, int64_t part);

/// With parts of a length that costs little time and memory, if the factors are single matrices.
Array multiply_in_parts(const Array& a, const Array& b);

}  // namespace wick::detail
