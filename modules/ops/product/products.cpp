// The products that are composed of matmul and pointwise operations.
module;

#include <optional>
#include <variant>

#include "backend/function_id.h"
#include "backend/product.h"
#include "backend/reduce.h"
#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :expression_graph;
import :matmul;
import :reduction;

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

/// Whether it is a real number that arithmetic in `dtype` keeps.
bool is_plain_factor(const Scalar& scalar, DType dtype) {
  return equals(scalar, to_double(scalar)) && dtype_for_scalar(scalar, computed_dtype(dtype)) == computed_dtype(dtype);
}

/// For matrices of one dtype and an input that broadcasts to `shape`, with no pass over the product but its own.
std::optional<Array> add_in_product(std::string_view operation, const Shape& shape, const Array& input, const Array& a,
                                    const Array& b, const AddmmOptions& options) {
  const DType dtype = a.dtype;
  // BLAS skips the product if alpha is 0, and so would lose its NaNs.
  if (kind_of(dtype) < Kind::Real || a.numel() == 0 || b.numel() == 0 || has_long_sums(a, b) ||
      equals(options.alpha, 0) || !is_plain_factor(options.alpha, dtype) || !is_plain_factor(options.beta, dtype)) {
    return {};
  }
  Array product = allocate(operation, shape, dtype, a.device);
  const double alpha = to_double(options.alpha);
  const double beta = to_double(options.beta);
  if (const Array distinct = unexpanded(input);
      beta == 1 && distinct.ndim() > 0 && distinct.shape[-1] == shape[-1] && distinct.numel() == shape[-1]) {
    const Array bias = contiguous(cast(distinct, dtype));
    multiply_into(product, a, b, {.alpha = alpha, .bias = &bias}, options.precision);
  } else {
    if (beta != 0) assign(product, input);
    multiply_into(product, a, b, {alpha, beta}, options.precision);
  }
  return product;
}

/// beta input + alpha a b, for matrices.
Array add_product(std::string_view operation, const Array& input, const Array& a, const Array& b,
                  const AddmmOptions& options) {
  const Shape shape = product_shape(operation, a, b);
  check_same_device(operation, input, a);
  if (broadcast(operation, input.shape, shape) != shape) {
    throw ShapeError(
        format_text("{}: the input {} does not broadcast to the product {}", operation, input.shape, shape));
  }
  const DType dtype = promote(input.dtype, promote(a.dtype, b.dtype));
  check_option(operation, options.alpha, dtype);
  check_option(operation, options.beta, dtype);
  const Array left = converted(a, dtype);
  const Array right = converted(b, dtype);
  if (std::optional<Array> product = add_in_product(operation, shape, input, left, right, options)) return *product;

  const auto as_array = [&](const Scalar& factor) {
    return full(operation, {}, factor, dtype_for_scalar(factor, computed_dtype(dtype)), a.device);
  };
  const Array result = matmul(operation, left, right, computed_dtype(dtype), {options.precision});
  if (!equals(options.alpha, 1)) compute_into<fn::Multiply>(result, result, as_array(options.alpha));
  if (!equals(options.beta, 0)) {
    compute_into<fn::Add>(
        result, result,
        equals(options.beta, 1) ? input : compute<fn::Multiply>(cast(input, result.dtype), as_array(options.beta)));
  }
  return cast(result, dtype);
}

}  // namespace

Array add_product(std::string_view operation, int ndim, const Array& input, const Array& a, const Array& b,
                  const AddmmOptions& options) {
  const TraceScope traced(operation);
  check_factors(operation, ndim, a, b);
  return add_product(operation, input, a, b, options);
}

Array linear(const Array& x, const Array& weight, const Array* bias, const MatmulOptions& options) {
  const TraceScope traced("linear");
  if (weight.ndim() != 2 || x.ndim() == 0 || x.shape[-1] != weight.shape[1]) {
    throw ShapeError(
        format_text("linear: x [..., in] needs a weight [out, in], got the shapes {} and {}", x.shape, weight.shape));
  }
  const Array columns = transpose(weight, 0, 1);
  if (bias == nullptr) return matmul("linear", x, columns, promote(x.dtype, weight.dtype), options);
  if (bias->shape != Shape{weight.shape[0]} && bias->ndim() > 0) {
    throw ShapeError(
        format_text("linear: a weight {} needs a bias [{}], got {}", weight.shape, weight.shape[0], bias->shape));
  }
  const Array result =
      add_product("linear", *bias, x.ndim() == 1 ? unsqueeze(x, 0) : x, columns, {.precision = options.precision});
  return x.ndim() == 1 ? squeeze(result, 0) : result;
}

Array matvec(const Array& a, const Array& v) {
  const TraceScope traced("matvec");
  check_has_matrices("matvec", a);
  if (v.ndim() == 0 || v.shape[-1] != a.shape[-1]) {
    throw ShapeError(
        format_text("matvec: matrices {} need vectors of the length {}, got {}", a.shape, a.shape[-1], v.shape));
  }
  return squeeze(matmul("matvec", a, unsqueeze(v, -1), promote(a.dtype, v.dtype), {}), -1);
}

Array vecdot(const Expression& a, const Expression& b, const VecdotOptions& options) {
  const TraceScope traced("vecdot");
  check_same_device("vecdot", a.description(), b.description());
  const Array whole{.shape = broadcast("vecdot", a.shape(), b.shape())};
  const int dim = existing_dim("vecdot", whole, options.dim);
  const Expression first = kind_of(a.dtype()) == Kind::Complex ? deferred<fn::Conj>(a) : a;
  return sum_of_products("vecdot", first, b, {dim}, promote(a.dtype(), b.dtype()));
}

Array sum_of_products(std::string_view operation, const Expression& a, const Expression& b, const Dims& dims,
                      DType dtype) {
  const DType computed = computed_dtype(dtype);
  const Expression terms = deferred<fn::Multiply>(cast(a, computed), cast(b, computed));
  if (dims.empty()) return evaluate_as(operation, terms, dtype);
  const bool is_whole = kind_of(dtype) < Kind::Real;
  return cast(reduce(operation, reducer_id<reducers::Sum>, terms, {.dims = dims}, is_whole ? sum_dtype(dtype) : dtype),
              dtype);
}

Array dot(const Array& a, const Array& b) {
  const TraceScope traced("dot");
  check_factors("dot", 1, a, b);
  return matmul("dot", a, b, promote(a.dtype, b.dtype), {});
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
