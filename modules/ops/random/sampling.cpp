// Draws that are composed of independent ones.
module;

#include <algorithm>
#include <cmath>
#include <variant>

#include "backend/function_id.h"
#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :reduction;

namespace wick::detail {
namespace {

constexpr std::string_view sampling = "multinomial";
constexpr ReduceOptions each_line{.dims = {-1}, .keepdim = true};

void check_weights(const Array& weights, int64_t needed) {
  // A bad weight outweighs all the good ones of its line, so that one number tells of both faults.
  const Expression is_valid =
      deferred<fn::LogicalAnd>(deferred<fn::GreaterEqual>(weights, 0), deferred<fn::Isfinite>(weights));
  const Expression marks =
      deferred<fn::Where>(is_valid, cast(Expression(deferred<fn::Greater>(weights, 0)), DType::Float64), -0x1p63);
  const auto fewest = item_of<double>(extreme(sampling, End::Smallest, sum(marks, each_line), {}));
  if (fewest < 0) throw ValueError("multinomial: the weights must be finite, and 0 or more");
  if (fewest < static_cast<double>(needed)) {
    throw ValueError(
        format_text("multinomial: each line needs {} or more positive weights, but one has {}", needed, fewest));
  }
}

/// As integers the weights have exact running totals, the same on any device, in which a zero leaves no gap.
Array draw_with_replacement(const Array& weights, const Shape& shape, Generator& generator) {
  const int64_t choices = weights.shape[-1];
  const Expression relative = deferred<fn::Divide>(cast(Expression(weights), DType::Float64),
                                                   extreme(sampling, End::Largest, weights, each_line));
  const Array totals =
      cumsum(cast(deferred<fn::Multiply>(relative, 0x1p62 / static_cast<double>(choices)), DType::Int64), {});
  const Array total = narrow(totals, -1, choices - 1, 1);
  const Array fractions = draw({Distribution::Rand}, shape, generator, DType::Float64, weights.device);
  const Array targets = compute<fn::Minimum>(cast(deferred<fn::Multiply>(fractions, total), DType::Int64),
                                             deferred<fn::Subtract>(total, 1));
  // Without its last total, even a line of bad weights gives indices in range.
  return searchsorted(narrow(totals, -1, 0, choices - 1), targets, {.right = true});
}

/// Each choice arrives after an exponential time with its weight as the rate, and the first ones win.
Array draw_without_replacement(const Array& weights, int64_t count, Generator& generator) {
  const Array times = draw({Distribution::Exponential, 1}, weights.shape, generator, DType::Float64, weights.device);
  compute_into<fn::Subtract>(times, deferred<fn::Log>(times),
                             deferred<fn::Log>(cast(Expression(weights), DType::Float64)));
  return topk(times, count, {.largest = false}).second;
}

}  // namespace

Array randperm(int64_t count, Generator& generator, DType dtype, DeviceId device) {
  const TraceScope traced("randperm");
  if (count < 0) throw ValueError(format_text("randperm: the count must be 0 or more, got {}", count));
  if (count > 0) to_constant("randperm", count - 1, dtype);
  return cast(argsort(randint(lowest<int64_t>, highest<int64_t>, {count}, generator, DType::Int64, device), {}), dtype);
}

Array normal(const Argument& means, const Argument& deviations, Generator& generator, const NormalOptions& options) {
  constexpr std::string_view operation = "normal";
  const TraceScope traced(operation);
  const Array like = deferred<fn::Add>(means, deviations).description();
  check_dtype(operation, like.dtype, kind_of(like.dtype) == Kind::Real, "Floating");
  const Scalar* number = std::get_if<Scalar>(&deviations.value());
  const bool is_valid = number != nullptr
                            ? to_double(*number) >= 0
                            : !options.check || item_of<bool>(all(deferred<fn::GreaterEqual>(deviations, 0), {}));
  if (!is_valid) throw ValueError("normal: the deviations must be 0 or more");
  const Array draws = draw({Distribution::Randn}, like.shape, generator, computed_dtype(like.dtype), like.device);
  return evaluate_as(operation, deferred<fn::Add>(means, deferred<fn::Multiply>(draws, deviations)), like.dtype);
}

Array multinomial(const Array& weights, int64_t count, Generator& generator, const MultinomialOptions& options) {
  const TraceScope traced("multinomial");
  check_ordered(sampling, weights.dtype);
  check_choice(sampling, weights.shape, weights.ndim() == 0 ? 0 : weights.shape[-1]);
  if (count < 0) throw ValueError(format_text("multinomial: the count must be 0 or more, got {}", count));
  if (!options.replacement && count > weights.shape[-1]) {
    throw ValueError(format_text("multinomial: cannot draw {} of {} without replacement", count, weights.shape[-1]));
  }
  Shape shape = weights.shape;
  shape[-1] = count;
  check_shape(sampling, shape, DType::Int64);
  if (shape.numel() == 0) return allocate(sampling, shape, DType::Int64, weights.device);
  if (options.check) check_weights(weights, options.replacement ? 1 : count);
  return options.replacement || count == 1 ? draw_with_replacement(weights, shape, generator)
                                           : draw_without_replacement(weights, count, generator);
}

}  // namespace wick::detail
