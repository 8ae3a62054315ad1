module;

#include <cmath>
#include <string_view>

#include "backend/function_id.h"
#include "backend/reduce.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :reduction;

namespace wick::detail {
namespace {

/// In float or double.
Expression real_values(std::string_view operation, const Expression& x) {
  check_dtype(operation, x.dtype(), kind_of(x.dtype()) == Kind::Real, "Floating");
  return cast(x, computed_dtype(x.dtype()));
}

/// A weight or a bias, in x's type.
Expression parameter(std::string_view operation, std::string_view name, const Expression& given, const Expression& x) {
  check_same_device(operation, x.description(), given.description());
  if (x.shape().empty() || given.shape() != Shape{x.shape()[-1]}) {
    throw ShapeError(format_text("{}: the {} must have only the last dimension of {}, but has the shape {}", operation,
                                 name, x.shape(), given.shape()));
  }
  return cast(real_values(operation, given), x.dtype());
}

void check_eps(std::string_view operation, double eps) {
  if (!(eps >= 0)) throw ValueError(format_text("{}: eps must be 0 or more, got {}", operation, eps));
}

/// sqrt(mean(x * x) + eps), with no square that could overflow.
Expression root_mean_square(const Reduction& lines, const Expression& x, double eps) {
  const Epilogue mean{.divisor = static_cast<double>(lines.length())};
  return deferred<fn::Hypot>(lines.lazy(reducer_id<reducers::Norm>, x, x.dtype(), mean), std::sqrt(eps));
}

/// Whether such a root's reciprocal cannot overflow. Multiplying by that is faster than dividing.
bool has_reciprocal(double eps) { return eps >= 1e-60; }

}  // namespace

Array softmax(const Expression& x, int64_t dim) {
  const TraceScope traced("softmax");
  const Expression values = real_values("softmax", x);
  const Exponentials found(Reduction("softmax", x, {.dims = {dim}}), values);
  return evaluate_as("softmax", deferred<fn::Multiply>(found.weights, deferred<fn::Reciprocal>(found.total)),
                     x.dtype());
}

Array log_softmax(const Expression& x, int64_t dim) {
  const TraceScope traced("log_softmax");
  const Expression values = real_values("log_softmax", x);
  const Exponentials found(Reduction("log_softmax", x, {.dims = {dim}}), values);
  return evaluate_as("log_softmax", deferred<fn::Subtract>(found.shifted, deferred<fn::Log>(found.total)), x.dtype());
}

Array layer_norm(const Expression& x, const Expression& weight, const Expression& bias, double eps) {
  constexpr std::string_view operation = "layer_norm";
  const TraceScope traced(operation);
  check_eps(operation, eps);
  const Expression values = real_values(operation, x);
  const Expression scale = parameter(operation, "weight", weight, values);
  const Expression shift = parameter(operation, "bias", bias, values);
  const Reduction rows(operation, x, {.dims = {-1}});
  // Halves are never so far apart that their difference overflows.
  const Expression half_mean =
      rows.lazy(reducer_id<reducers::Sum>, values, values.dtype(), {.divisor = 2 * static_cast<double>(rows.length())});
  const Expression centred = deferred<fn::Subtract>(deferred<fn::Multiply>(values, 0.5), half_mean);
  const Expression size = root_mean_square(rows, centred, eps / 4);
  return evaluate_as(operation,
                     has_reciprocal(eps) ? deferred<fn::Addcmul>(shift, centred, scale, deferred<fn::Reciprocal>(size))
                                         : deferred<fn::Addcdiv>(shift, centred, size, scale),
                     x.dtype());
}

Array rms_norm(const Expression& x, const Expression& weight, double eps) {
  constexpr std::string_view operation = "rms_norm";
  const TraceScope traced(operation);
  check_eps(operation, eps);
  const Expression values = real_values(operation, x);
  const Expression scale = parameter(operation, "weight", weight, values);
  const Expression size = root_mean_square(Reduction(operation, x, {.dims = {-1}}), values, eps);
  const Expression unit = has_reciprocal(eps) ? deferred<fn::Multiply>(values, deferred<fn::Reciprocal>(size))
                                              : deferred<fn::Divide>(values, size);
  return evaluate_as(operation, deferred<fn::Multiply>(unit, scale), x.dtype());
}

}  // namespace wick::detail
