module;

#include <bitset>
#include <complex>
#include <limits>
#include <utility>

#include "backend/reduction.h"
#include "backend/trace.h"

module wick;

import :lines;

namespace wick::detail {
namespace {

Array reduce_or(std::string_view operation, Reducer reducer, const Expression& x, const ReduceOptions& options,
                const Scalar& of_nothing, DType dtype) {
  const Fold fold(operation, x, options);
  return fold.shaped(fold.length() == 0 ? fold.filled(of_nothing, dtype) : fold.reduce(reducer, x, dtype));
}

ReduceOptions as_reduction(const ChoiceOptions& options) {
  return {options.dim ? Dims{*options.dim} : Dims{}, options.keepdim};
}

Fold fold_to_choose(std::string_view operation, const Expression& x, const ReduceOptions& options) {
  check_ordered(operation, x.dtype());
  Fold fold(operation, x, options);
  fold.require_elements();
  return fold;
}

Reducer first_at(End end) { return end == End::Largest ? Reducer::FirstLargest : Reducer::FirstSmallest; }

}  // namespace

Array sum(const Expression& x, const ReduceOptions& options) {
  const Traced traced("sum");
  return reduce_or("sum", Reducer::Sum, x, options, 0, sum_dtype(x.dtype()));
}

Array prod(const Expression& x, const ReduceOptions& options) {
  const Traced traced("prod");
  return reduce_or("prod", Reducer::Product, x, options, 1, sum_dtype(x.dtype()));
}

Array mean(const Expression& x, const ReduceOptions& options) {
  const Traced traced("mean");
  const Fold fold("mean", x, options);
  const DType dtype = mean_dtype(x.dtype());
  if (fold.length() == 0) {
    constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
    return fold.shaped(cast(fold.filled(std::complex(unknown, unknown), DType::Complex128), dtype));
  }
  const Finishing how{.divisor = static_cast<double>(fold.length())};
  if (!is_long_integer(x.dtype())) return fold.shaped(fold.reduce(Reducer::Sum, cast(x, dtype), dtype, how));
  // The digits that a double lacks are summed in the same pass, as imaginary parts.
  const Expression rests = deferred<fn::LowBits>(x);
  const Expression both = deferred<fn::Add>(cast(deferred<fn::Subtract>(x, rests), dtype),
                                            deferred<fn::Multiply>(cast(rests, dtype), std::complex<double>(0, 1)));
  const Array means = fold.reduce(Reducer::Sum, both, DType::Complex128, how);
  return fold.shaped(compute<fn::Add>(deferred<fn::Real>(means), deferred<fn::Imag>(means)));
}

Array extreme(std::string_view operation, End end, const Expression& x, const ReduceOptions& options) {
  const Traced traced(operation);
  const Fold fold = fold_to_choose(operation, x, options);
  return fold.shaped(fold.reduce(end == End::Largest ? Reducer::Largest : Reducer::Smallest, x, x.dtype()));
}

std::pair<Array, Array> find_extreme(std::string_view operation, End end, const Expression& x,
                                     const ChoiceOptions& options) {
  const Traced traced(operation);
  const Fold fold = fold_to_choose(operation, x, as_reduction(options));
  const auto [values, indices] = fold.reduce_to_pair(first_at(end), x, x.dtype(), DType::Int64);
  return {fold.shaped(values), fold.shaped(indices)};
}

Array place_of_extreme(std::string_view operation, End end, const Expression& x, const ChoiceOptions& options) {
  const Traced traced(operation);
  const Fold fold = fold_to_choose(operation, x, as_reduction(options));
  return fold.shaped(fold.reduce(first_at(end), x, DType::Int64));
}

Array all(const Expression& x, const ReduceOptions& options) {
  const Traced traced("all");
  return reduce_or("all", Reducer::Smallest, cast(x, DType::Bool), options, true, DType::Bool);
}

Array any(const Expression& x, const ReduceOptions& options) {
  const Traced traced("any");
  return reduce_or("any", Reducer::Largest, cast(x, DType::Bool), options, false, DType::Bool);
}

Array count_nonzero(const Expression& x, const ReduceOptions& options) {
  const Traced traced("count_nonzero");
  return reduce_or("count_nonzero", Reducer::Sum, cast(x, DType::Bool), options, 0, DType::Int64);
}

bool equal(const Expression& a, const Expression& b) {
  const Traced traced("equal");
  return a.description().shape == b.description().shape && item_of<bool>(all(deferred<fn::Equal>(a, b), {}));
}

bool allclose(const Expression& a, const Expression& b, const CloseOptions& options) {
  const Traced traced("allclose");
  broadcast("allclose", a.description().shape, b.description().shape);
  return item_of<bool>(all(deferred<fn::Isclose>(a, b, options.rtol, options.atol, options.equal_nan), {}));
}

Array largest_magnitude(const Array& array, const ReduceOptions& options) {
  const Expression parts = kind_of(array.dtype) == Kind::Complex
                               ? deferred<fn::Maximum>(deferred<fn::Abs>(deferred<fn::Real>(array)),
                                                       deferred<fn::Abs>(deferred<fn::Imag>(array)))
                               : deferred<fn::Abs>(array);
  return reduce_or("largest_magnitude", Reducer::Largest, parts, options, 0, parts.dtype());
}

}  // namespace wick::detail
