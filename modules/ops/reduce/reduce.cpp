module;

#include <bitset>
#include <utility>

#include "backend/reduce.h"
#include "core/trace.h"

module wick;

import :reduction;

namespace wick::detail {
namespace {

Array reduce_or(std::string_view operation, ReducerId reducer, const Expression& x, const ReduceOptions& options,
                const Scalar& of_nothing, DType dtype) {
  const Reduction reduction(operation, x, options);
  return reduction.shaped(reduction.length() == 0 ? reduction.filled(of_nothing, dtype)
                                                  : reduction.reduce(reducer, x, dtype));
}

ReduceOptions as_reduction(const ChoiceOptions& options) { return {.dim = options.dim, .keepdim = options.keepdim}; }

Reduction nonempty_reduction(std::string_view operation, const Expression& x, const ReduceOptions& options) {
  check_ordered(operation, x.dtype());
  Reduction reduction(operation, x, options);
  reduction.require_elements();
  return reduction;
}

ReducerId extreme_at(End end) {
  return end == End::Largest ? reducer_id<reducers::Largest> : reducer_id<reducers::Smallest>;
}

ReducerId first_at(End end) {
  return end == End::Largest ? reducer_id<reducers::FirstLargest> : reducer_id<reducers::FirstSmallest>;
}

}  // namespace

Array reduce(std::string_view operation, ReducerId reducer, const Expression& x, const ReduceOptions& options,
             DType dtype) {
  const TraceScope traced(operation);
  check_dtype(operation, x.dtype(), traits_of(reducer).takes(x.dtype()), "Ordered");
  const Reduction reduction(operation, x, options);
  return reduction.shaped(reduction.reduce(reducer, x, dtype));
}

Array sum(const Expression& x, const ReduceOptions& options) {
  return reduce("sum", reducer_id<reducers::Sum>, x, options, sum_dtype(x.dtype()));
}

Array mean(const Expression& x, const ReduceOptions& options) {
  const TraceScope traced("mean");
  const Reduction reduction("mean", x, options);
  const DType dtype = mean_dtype(x.dtype());
  if (reduction.length() == 0 || dtype != x.dtype())
    return reduction.shaped(evaluate_as("mean", reduction.lazy_mean(x), dtype));
  return reduction.shaped(
      reduction.reduce(reducer_id<reducers::Sum>, x, dtype, {.divisor = static_cast<double>(reduction.length())}));
}

Expression lazy_sum(const Expression& x, int64_t dim) {
  return Reduction("sum", x, {.dims = {dim}}).lazy(reducer_id<reducers::Sum>, x, sum_dtype(x.dtype()));
}

Expression lazy_mean(const Expression& x, int64_t dim) { return Reduction("mean", x, {.dims = {dim}}).lazy_mean(x); }

Expression lazy_extreme(End end, const Expression& x, int64_t dim) {
  return nonempty_reduction(end == End::Largest ? "amax" : "amin", x, {.dims = {dim}})
      .lazy(extreme_at(end), x, x.dtype());
}

Array extreme(std::string_view operation, End end, const Expression& x, const ReduceOptions& options) {
  const TraceScope traced(operation);
  const Reduction reduction = nonempty_reduction(operation, x, options);
  return reduction.shaped(reduction.reduce(extreme_at(end), x, x.dtype()));
}

std::pair<Array, Array> find_extreme(std::string_view operation, End end, const Expression& x,
                                     const ChoiceOptions& options) {
  const TraceScope traced(operation);
  const Reduction reduction = nonempty_reduction(operation, x, as_reduction(options));
  const auto [values, indices] = reduction.reduce_to_pair(first_at(end), x, x.dtype(), DType::Int64);
  return {reduction.shaped(values), reduction.shaped(indices)};
}

Array place_of_extreme(std::string_view operation, End end, const Expression& x, const ChoiceOptions& options) {
  const TraceScope traced(operation);
  const Reduction reduction = nonempty_reduction(operation, x, as_reduction(options));
  return reduction.shaped(reduction.reduce(first_at(end), x, DType::Int64));
}

Array all(const Expression& x, const ReduceOptions& options) {
  const TraceScope traced("all");
  return reduce_or("all", reducer_id<reducers::Smallest>, cast(x, DType::Bool), options, true, DType::Bool);
}

Array any(const Expression& x, const ReduceOptions& options) {
  const TraceScope traced("any");
  return reduce_or("any", reducer_id<reducers::Largest>, cast(x, DType::Bool), options, false, DType::Bool);
}

bool equal(const Expression& a, const Expression& b) {
  const TraceScope traced("equal");
  return a.description().shape == b.description().shape && item_of<bool>(all(deferred<fn::Equal>(a, b), {}));
}

bool allclose(const Expression& a, const Expression& b, const CloseOptions& options) {
  const TraceScope traced("allclose");
  broadcast("allclose", a.description().shape, b.description().shape);
  return item_of<bool>(all(deferred<fn::Isclose>(a, b, options.rtol, options.atol, options.equal_nan), {}));
}

Array largest_magnitude(const Array& array, const ReduceOptions& options) {
  const Expression parts = kind_of(array.dtype) == Kind::Complex
                               ? deferred<fn::Maximum>(deferred<fn::Abs>(deferred<fn::Real>(array)),
                                                       deferred<fn::Abs>(deferred<fn::Imag>(array)))
                               : deferred<fn::Abs>(array);
  return reduce_or("largest_magnitude", reducer_id<reducers::Largest>, parts, options, 0, parts.dtype());
}

}  // namespace wick::detail
