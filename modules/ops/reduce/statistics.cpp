module;

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "backend/function_id.h"
#include "backend/reduce.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :reduction;

namespace wick::detail {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();

/// In float, double or a complex type.
Expression as_computed(const Expression& x) { return cast(x, computed_dtype(mean_dtype(x.dtype()))); }

/// Of floats or doubles. Their distances from a centre are squared, and halved first so that none overflows.
Expression real_variance(const Reduction& reduction, const Expression& x, Epilogue epilogue, DType dtype) {
  // The squares of floats are summed as doubles, which have digits enough for any element to serve as the centre.
  const bool takes_first = x.dtype() == DType::Float32 && x.node().size.is_pointwise && is_unrollable(x);
  const Expression centre = takes_first ? reduction.first_elements(x) : reduction.lazy_mean(x);
  epilogue.divisor /= 4;  // undoes the halving
  return reduction.lazy(reducer_id<reducers::Variance>,
                        deferred<fn::Subtract>(deferred<fn::Multiply>(x, 0.5), deferred<fn::Multiply>(centre, 0.5)),
                        dtype, epilogue);
}

/// Keeps the reduced dimensions.
Expression variance_of(const Reduction& reduction, const Expression& x, double correction, bool takes_root) {
  const DType dtype = norm_dtype(x.dtype());
  if (reduction.length() == 0) return reduction.filled(std::numeric_limits<double>::quiet_NaN(), dtype);
  const auto count = static_cast<double>(reduction.length());
  const Epilogue epilogue{std::max(count - correction, 0.0), count, takes_root};
  // Long integers that lie close together differ only in digits that a double lacks.
  if (is_long_integer(x.dtype()))
    return real_variance(reduction, deferred<fn::Difference>(x, reduction.first_elements(x)), epilogue, dtype);
  if (kind_of(x.dtype()) != Kind::Complex) return real_variance(reduction, as_computed(x), epilogue, dtype);
  const Expression of_real = real_variance(reduction, deferred<fn::Real>(x), epilogue, dtype);
  const Expression of_imag = real_variance(reduction, deferred<fn::Imag>(x), epilogue, dtype);
  return takes_root ? deferred<fn::Hypot>(of_real, of_imag) : deferred<fn::Add>(of_real, of_imag);
}

Array variance(std::string_view operation, const Expression& x, const VarianceOptions& options, bool takes_root) {
  const TraceScope traced(operation);
  const Reduction reduction(operation, x, {.dims = options.dims, .dim = options.dim, .keepdim = options.keepdim});
  const Expression variances = variance_of(reduction, x, options.correction, takes_root);
  return reduction.shaped(evaluate_as(operation, variances, variances.dtype()));
}

/// Keeps the reduced dimensions.
Array norm_in(std::string_view operation, const Reduction& reduction, const Expression& x, double p, DType dtype) {
  if (std::isnan(p)) throw ValueError(format_text("{}: p must be a number, got NaN", operation));
  if (reduction.length() == 0) return reduction.filled(p < 0 ? endless : 0, dtype);
  if (p == 0) return reduction.reduce(reducer_id<reducers::Sum>, cast(x, DType::Bool), dtype);
  const Expression sizes = deferred<fn::Abs>(as_computed(x));
  if (p == 1) return reduction.reduce(reducer_id<reducers::Sum>, sizes, dtype);
  if (p == 2) {
    return reduction.reduce(reducer_id<reducers::Norm>, kind_of(x.dtype()) == Kind::Complex ? sizes : as_computed(x),
                            dtype);
  }
  const ReducerId dominant = p > 0 ? reducer_id<reducers::Largest> : reducer_id<reducers::Smallest>;
  if (std::isinf(p)) return reduction.reduce(dominant, sizes, dtype);

  // In units of the dominant element, no power is above 1.
  const Array found = reduction.reduce(dominant, sizes, DType::Float64);
  const Array unit = evaluate(deferred<fn::Where>(
      deferred<fn::LogicalAnd>(deferred<fn::Isfinite>(found), deferred<fn::Greater>(found, 0)), found, 1));
  if (std::abs(p) >= 0.5) {
    const Array powers = reduction.reduce(reducer_id<reducers::Sum>,
                                          deferred<fn::Pow>(deferred<fn::Divide>(sizes, unit), p), DType::Float64);
    return evaluate_as(operation, deferred<fn::Multiply>(deferred<fn::Pow>(powers, 1 / p), unit), dtype);
  }
  // For a small p, a ratio may underflow although its power counts, and the root may overflow although the norm fits.
  const Expression each = deferred<fn::Pow>(cast(sizes, DType::Float64), p);
  const Array powers = reduction.reduce(reducer_id<reducers::Sum>,
                                        deferred<fn::Divide>(each, compute<fn::Pow>(unit, p)), DType::Float64);
  const Expression quarter = deferred<fn::Pow>(powers, 0.25 / p);
  Expression norms = unit;
  for (int factor = 0; factor < 4; ++factor) norms = deferred<fn::Multiply>(norms, quarter);
  return evaluate_as(operation, norms, dtype);
}

Array norm_of(std::string_view operation, const Expression& x, const NormOptions& options, DType dtype) {
  const Reduction reduction(operation, x, {.dims = options.dims, .dim = options.dim, .keepdim = options.keepdim});
  return reduction.shaped(norm_in(operation, reduction, x, options.p, dtype));
}

}  // namespace

Array var(const Expression& x, const VarianceOptions& options) { return variance("var", x, options, false); }
Array stddev(const Expression& x, const VarianceOptions& options) { return variance("stddev", x, options, true); }

Expression lazy_var(const Expression& x, int64_t dim, double correction) {
  return variance_of(Reduction("var", x, {.dims = {dim}}), x, correction, false);
}

std::array<Array, 2> var_mean(const Expression& x, const VarianceOptions& options) {
  const TraceScope traced("var_mean");
  const Reduction reduction("var_mean", x, {.dims = options.dims, .dim = options.dim, .keepdim = options.keepdim});
  const std::array both{variance_of(reduction, x, options.correction, false), reduction.lazy_mean(x)};
  const std::array results{reduction.allocate_kept(both[0].dtype()), reduction.allocate_kept(both[1].dtype())};
  evaluate_into("var_mean", results, both);
  return {reduction.shaped(results[0]), reduction.shaped(results[1])};
}

Array norm(const Expression& x, const NormOptions& options) {
  const TraceScope traced("norm");
  return norm_of("norm", x, options, norm_dtype(x.dtype()));
}

Array dist(const Expression& a, const Expression& b, const NormOptions& options) {
  const TraceScope traced("dist");
  broadcast("dist", a.description().shape, b.description().shape);
  return norm_of("dist", deferred<fn::Difference>(a, b), options, norm_dtype(promote(a.dtype(), b.dtype())));
}

Array renorm(const Expression& x, double p, int64_t dim, double maxnorm) {
  constexpr std::string_view operation = "renorm";
  const TraceScope traced(operation);
  const Shape& shape = x.description().shape;
  check_dtype(operation, x.dtype(), kind_of(x.dtype()) >= Kind::Real, "Inexact");
  if (!(p > 0 && maxnorm >= 0))
    throw ValueError(format_text("renorm: p must be above 0 and maxnorm 0 or more, got {} and {}", p, maxnorm));
  if (shape.size() < 2)
    throw ShapeError(format_text("renorm: slices need 2 dimensions or more, got the shape {}", shape));
  Dims others;
  for (int other = 0; other < shape.size(); ++other) {
    if (other != wrap_dim(operation, dim, shape.size())) others.push_back(other);
  }
  const Array norms = norm_in(operation, {operation, x, {.dims = others}}, x, p, DType::Float64);
  const Array factors =
      evaluate(deferred<fn::Where>(deferred<fn::Greater>(norms, maxnorm), deferred<fn::Divide>(maxnorm, norms), 1));
  return evaluate_as(operation, deferred<fn::Multiply>(x, factors), x.dtype());
}

Array logsumexp(const Expression& x, const ReduceOptions& options) {
  const TraceScope traced("logsumexp");
  check_ordered("logsumexp", x.dtype());
  const Reduction reduction("logsumexp", x, options);
  const DType dtype = exponential_dtype(x.dtype());
  if (reduction.length() == 0) return reduction.shaped(reduction.filled(-endless, dtype));
  const Exponentials found(reduction, cast(x, computed_dtype(dtype)));
  const Expression logarithm = deferred<fn::Add>(found.largest, deferred<fn::Log>(found.total));
  return reduction.shaped(evaluate_as(
      "logsumexp", deferred<fn::Where>(deferred<fn::Isinf>(found.largest), found.largest, logarithm), dtype));
}

}  // namespace wick::detail
