module;

#include <complex>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "backend/function_id.h"
#include "backend/reduce.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"

module wick;

import :reduction;

namespace wick::detail {

Reduction::Reduction(std::string_view operation, const Expression& x, const ReduceOptions& options)
    : operation_(operation), whole_(x.description().shape), kept_(whole_), device_(x.description().device) {
  const Dims given = given_dims(operation, options.dims, options.dim);
  DimSet dims;
  for (const int64_t dim : given) {
    const int wrapped = wrap_dim(operation, dim, whole_.size());
    if (dims[wrapped]) throw ValueError(format_text("{}: {} names dimension {} twice", operation, given, wrapped));
    dims[wrapped] = true;
  }
  if (given.empty()) dims.set();
  for (int dim = 0; dim < whole_.size(); ++dim) {
    if (dims[dim]) length_ *= std::exchange(kept_[dim], 1);
    if (!dims[dim] || options.keepdim) result_.push_back(kept_[dim]);
  }
}

void Reduction::require_elements() const { check_choice(operation_, whole_, length_); }

Array Reduction::filled(const Scalar& value, DType dtype) const {
  return full(operation_, kept_, value, dtype, device_);
}

Array Reduction::reduce(ReducerId reducer, const Expression& x, DType dtype, const Epilogue& epilogue) const {
  if (length_ == 0) return of_no_elements(reducer, x.dtype(), dtype);
  Array result = allocate_kept(dtype);
  if (x.node().size.is_pointwise || traits_of(reducer).gives_positions) {
    run_reduction(operation_, reducer, as_pointwise(x), {&result, 1}, epilogue);
  } else {
    evaluate_into(operation_, {&result, 1}, std::array{lazy(reducer, x, dtype, epilogue)});
  }
  return result;
}

Expression Reduction::lazy(ReducerId reducer, const Expression& x, DType dtype, const Epilogue& epilogue) const {
  return length_ == 0 ? of_no_elements(reducer, x.dtype(), dtype) : reduced(reducer, x, kept_, dtype, epilogue);
}

Expression Reduction::lazy_mean(const Expression& x) const {
  const DType dtype = mean_dtype(x.dtype());
  if (length_ == 0) {
    constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
    return cast(filled(std::complex(unknown, unknown), DType::Complex128), dtype);
  }
  const Epilogue epilogue{.divisor = static_cast<double>(length_)};
  if (!is_long_integer(x.dtype())) return lazy(reducer_id<reducers::Sum>, cast(x, dtype), dtype, epilogue);
  // The digits that a double lacks are summed in the same pass, as imaginary parts.
  const Expression rests = deferred<fn::LowBits>(x);
  const Expression both = deferred<fn::Add>(cast(deferred<fn::Subtract>(x, rests), dtype),
                                            deferred<fn::Multiply>(cast(rests, dtype), std::complex<double>(0, 1)));
  const Expression means = lazy(reducer_id<reducers::Sum>, both, DType::Complex128, epilogue);
  return deferred<fn::Add>(deferred<fn::Real>(means), deferred<fn::Imag>(means));
}

std::pair<Array, Array> Reduction::reduce_to_pair(ReducerId reducer, const Expression& x, DType dtype,
                                                  DType second_dtype) const {
  const std::array results{allocate_kept(dtype), allocate_kept(second_dtype)};
  run_reduction(operation_, reducer, as_pointwise(x), results, {});
  return {results[0], results[1]};
}

Expression Reduction::first_elements(const Expression& x) const {
  Expression first = x;
  for (int dim = 0; dim < whole_.size(); ++dim) {
    if (kept_[dim] != whole_[dim]) first = slice(first, dim, {.stop = 1});
  }
  return first;
}

Array Reduction::of_no_elements(ReducerId reducer, DType elements, DType dtype) const {
  const Scalar result = visit_reducer(reducer, traits_of(reducer).value_dtype(elements), []<class Typed>(auto, Typed) {
    const auto value = convert<ComplexOf<double>>(Typed::finish(Typed::identity(), {}));
    return Scalar(std::complex(value.real, value.imag));
  });
  return filled(result, dtype);
}

Exponentials::Exponentials(const Reduction& lines, const Expression& x)
    : largest(lines.lazy(reducer_id<reducers::Largest>, x, x.dtype())),
      shifted(deferred<fn::Subtract>(x, largest)),
      weights(deferred<fn::Exp>(shifted)),
      total(lines.lazy(reducer_id<reducers::Sum>, weights, x.dtype())) {}

Array evaluate_as(std::string_view operation, const Expression& x, DType dtype) {
  Array result = allocate(operation, x.shape(), dtype, x.description().device);
  evaluate_into(operation, {&result, 1}, {&x, 1});
  return result;
}

std::pair<Array, Array> scan(std::string_view operation, ScannerId scanner, const Expression& x, int64_t dim,
                             DType dtype, const std::optional<Array>& keys) {
  const ReducerTraits& traits = traits_of(scanner);
  const Array& model = x.description();
  const DimSet along = DimSet().set(wrap_dim(operation, dim, model.ndim()));
  std::vector outputs{allocate(operation, model.shape, dtype, model.device)};
  if (traits.gives_positions) outputs.push_back(allocate(operation, model.shape, DType::Int64, model.device));
  if (model.numel() > 0) {
    const Expression pointwise = as_pointwise(x);
    ProgramBuilder builder(operation);
    std::vector values{builder.cast(Lowering(builder).add(pointwise), traits.value_dtype(model.dtype))};
    if (keys) values.push_back(builder.cast(builder.input(*keys), DType::Int64));
    backend::run(model.device, backend::Scan{scanner, builder.reduce_problem(values, along, true, outputs)});
  }
  return {outputs.front(), outputs.back()};
}

}  // namespace wick::detail
