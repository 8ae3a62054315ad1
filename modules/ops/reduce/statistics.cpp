module;

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "backend/function_id.h"
#include "backend/reduce.h"
#include "backend/run.h"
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

/// A contiguous tensor.
Array evaluate_as(std::string_view operation, const Expression& x, DType dtype) {
  Array result = allocate(operation, x.description().shape, dtype, x.description().device);
  assign(result, x);
  return result;
}

/// The largest of floats or doubles, and the sum of exp(value - largest), which counts only if that is finite.
std::pair<Array, Array> sum_exp(const Reduction& reduction, const Expression& x) {
  std::array results{reduction.allocate_kept(x.dtype()), reduction.allocate_kept(x.dtype())};
  const auto in_two_passes = [&] {
    const Array& largest = results[0];
    reduction.run(reducer_id<reducers::Largest>, x, {&largest, 1}, {});
    const Array shift = evaluate(deferred<fn::Where>(deferred<fn::Isfinite>(largest), largest, 0));
    reduction.run(reducer_id<reducers::Sum>, deferred<fn::Exp>(deferred<fn::Subtract>(x, shift)), {&results[1], 1}, {});
  };
  reduction.run(reducer_id<reducers::SumExp>, x, results, {}, in_two_passes);
  return {results[0], results[1]};
}

/// Of floats or doubles. Their distances from a centre are squared, and halved first so that none overflows.
Array real_variance(const Reduction& reduction, const Expression& x, Epilogue epilogue, DType dtype) {
  // The squares of floats are summed as doubles, which have digits enough for any element to serve as the centre.
  const Array centre = x.dtype() == DType::Float32 ? reduction.first_elements(x)
                                                   : reduction.reduce(reducer_id<reducers::Sum>, x, DType::Float64,
                                                                      {.divisor = epilogue.count});
  epilogue.divisor /= 4;  // undoes the halving
  return reduction.reduce(reducer_id<reducers::Variance>,
                          deferred<fn::Subtract>(deferred<fn::Multiply>(x, 0.5), deferred<fn::Multiply>(centre, 0.5)),
                          dtype, epilogue);
}

Array variance(std::string_view operation, const Expression& x, const VarianceOptions& options, bool takes_root) {
  const TraceScope traced(operation);
  const Reduction reduction(operation, x, {options.dims, options.keepdim});
  const DType dtype = norm_dtype(x.dtype());
  if (reduction.length() == 0)
    return reduction.shaped(reduction.filled(std::numeric_limits<double>::quiet_NaN(), dtype));
  const auto count = static_cast<double>(reduction.length());
  const Epilogue epilogue{std::max(count - options.correction, 0.0), count, takes_root};
  // Long integers that lie close together differ only in digits that a double lacks.
  if (is_long_integer(x.dtype())) {
    return reduction.shaped(
        real_variance(reduction, deferred<fn::Difference>(x, reduction.first_elements(x)), epilogue, dtype));
  }
  if (kind_of(x.dtype()) != Kind::Complex)
    return reduction.shaped(real_variance(reduction, as_computed(x), epilogue, dtype));
  const Array of_real = real_variance(reduction, deferred<fn::Real>(x), epilogue, dtype);
  const Array of_imag = real_variance(reduction, deferred<fn::Imag>(x), epilogue, dtype);
  return reduction.shaped(takes_root ? compute<fn::Hypot>(of_real, of_imag) : compute<fn::Add>(of_real, of_imag));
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
  const Reduction reduction(operation, x, {options.dims, options.keepdim});
  return reduction.shaped(norm_in(operation, reduction, x, options.p, dtype));
}

}  // namespace

Array var(const Expression& x, const VarianceOptions& options) { return variance("var", x, options, false); }
Array stddev(const Expression& x, const VarianceOptions& options) { return variance("stddev", x, options, true); }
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
  const auto [largest, total] = sum_exp(reduction, cast(x, computed_dtype(dtype)));
  return reduction.shaped(evaluate_as("logsumexp", deferred<fn::Add>(largest, deferred<fn::Log>(total)), dtype));
}

Array softmax(const Expression& x, int64_t dim, bool takes_logarithm) {
  const std::string_view operation = takes_logarithm ? "log_softmax" : "softmax";
  const TraceScope traced(operation);
  const Array& model = x.description();
  check_dtype(operation, model.dtype, kind_of(model.dtype) == Kind::Real, "Floating");
  const DimSet along = DimSet().set(wrap_dim(operation, dim, model.ndim()));
  Array result = allocate(operation, model.shape, model.dtype, model.device);
  if (result.numel() == 0) return result;
  const Expression values = as_computed(x);
  const auto in_steps = [&] {
    const auto [largest, found] = sum_exp(Reduction(operation, x, {.dims = {dim}}), values);
    // An infinite largest value makes the whole line NaN.
    const Expression total = deferred<fn::Add>(found, deferred<fn::Subtract>(largest, largest));
    const Expression shifted = deferred<fn::Subtract>(values, largest);
    assign(result, takes_logarithm ? deferred<fn::Subtract>(shifted, compute<fn::Log>(total))
                                   : deferred<fn::Divide>(deferred<fn::Exp>(shifted), total));
  };
  ProgramBuilder builder(operation);
  const Value value = Lowering(builder).add(values);
  const ReduceProblem problem = builder.reduce_problem({&value, 1}, along, true, {&result, 1});
  backend::run(model.device, backend::Softmax{problem, takes_logarithm, in_steps});
  return result;
}

}  // namespace wick::detail
