// The products that are composed of matmul and pointwise operations.
module;

#include <variant>

#include "backend/function_id.h"
#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :expression_graph;

import :matmul;

namespace wick::detail {
namespace {

void check_factors(std::string_view operation, int ndim, const Array& a, const Array& b) {
  check_same_device(operation, a, b);
  if (a.ndim() != ndim || b.ndim() != ndim) {
    throw ShapeError(
        format_text("{}: the factors must be {}-D, got the shapes {} and {}", operation, ndim, a.shape, b.shape));
  }
}

bool equals(const Scalar& scalar, double value) {
  const auto* complex = std::get_if<ComplexOf<double>>(&scalar.value());
  return to_double(scalar) == value && (complex == nullptr || complex->imag == 0);
}

}  // namespace

Array add_product(std::string_view operation, int ndim, const Array& input, const Array& a, const Array& b,
                  const AddmmOptions& options) {
  const TraceScope traced(operation);
  check_factors(operation, ndim, a, b);
  check_same_device(operation, input, a);
  const DType dtype = promote(input.dtype, promote(a.dtype, b.dtype));
  const auto as_array = [&](const Scalar& factor) {
    check_option(operation, factor, dtype);
    return full(operation, {}, factor, dtype_for_scalar(factor, computed_dtype(dtype)), a.device);
  };
  const Array result = matmul(operation, cast(a, dtype), cast(b, dtype), true);
  if (broadcast(operation, input.shape, result.shape) != result.shape) {
    throw ShapeError(
        format_text("{}: the input {} does not broadcast to the product {}", operation, input.shape, result.shape));
  }
  if (!equals(options.alpha, 1)) compute_into<fn::Multiply>(result, result, as_array(options.alpha));
  if (!equals(options.beta, 0)) {
    compute_into<fn::Add>(
        result, result,
        equals(options.beta, 1) ? input : compute<fn::Multiply>(cast(input, result.dtype), as_array(options.beta)));
  }
  return cast(result, dtype);
}

Array dot(const Array& a, const Array& b) {
  const TraceScope traced("dot");
  check_factors("dot", 1, a, b);
  return matmul("dot", a, b, false);
}

Array outer(const Array& a, const Array& b) {
  const TraceScope traced("outer");
  check_factors("outer", 1, a, b);
  Array product = allocate("outer", {a.numel(), b.numel()}, promote(a.dtype, b.dtype), a.device);
  compute_into<fn::Multiply>(product, unsqueeze(a, 1), b);
  return product;
}

Array cross(const Array& a, const Array& b, const CrossOptions& options) {
  const TraceScope traced("cross");
  check_same_device("cross", a, b);
  const DType dtype = promote(a.dtype, b.dtype);
  check_dtype("cross", dtype, dtype != DType::Bool, "numbers");
  const Shape shape = broadcast("cross", a.shape, b.shape);
  const int dim = wrap_dim("cross", options.dim, shape.size()) - shape.size();
  if (shape.empty() || -dim > std::min(a.ndim(), b.ndim()) || a.shape[dim] != 3 || b.shape[dim] != 3) {
    throw ShapeError(format_text("cross: dimension {} must have the size 3, in the shapes {} and {}", options.dim,
                                 a.shape, b.shape));
  }
  Array product = allocate("cross", shape, dtype, a.device);
  const auto along = [&](const Array& vectors, int axis) {
    return cast(Expression(select(vectors, dim, axis % 3)), computed_dtype(dtype));
  };
  const auto component = [&](int axis) {
    return deferred<fn::UnfusedSubtract>(deferred<fn::Multiply>(along(a, axis + 1), along(b, axis + 2)),
                                         deferred<fn::Multiply>(along(a, axis + 2), along(b, axis + 1)));
  };
  evaluate_into("cross", std::array{select(product, dim, 0), select(product, dim, 1), select(product, dim, 2)},
                std::array{component(0), component(1), component(2)});
  return product;
}

Array trace(const Array& a) {
  const TraceScope traced("trace");
  check_has_matrices("trace", a);
  return sum(diagonal(a, 0, -2, -1), {.dims = {-1}});
}

}  // namespace wick::detail
