module;

#include <complex>
#include <optional>
#include <utility>
#include <vector>

#include "backend/reduce.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"

module wick;

import :reduction;

namespace wick::detail {

Reduction::Reduction(std::string_view operation, const Expression& x, const ReduceOptions& options)
    : operation_(operation), whole_(x.description().shape), kept_(whole_), device_(x.description().device) {
  for (const int64_t dim : options.dims) {
    const int wrapped = wrap_dim(operation, dim, whole_.size());
    if (dims_[wrapped])
      throw ValueError(format_text("{}: {} names dimension {} twice", operation, options.dims, wrapped));
    dims_[wrapped] = true;
  }
  if (options.dims.empty()) dims_.set();
  for (int dim = 0; dim < whole_.size(); ++dim) {
    if (dims_[dim]) length_ *= std::exchange(kept_[dim], 1);
    if (!dims_[dim] || options.keepdim) result_.push_back(kept_[dim]);
  }
}

void Reduction::require_elements() const { check_choice(operation_, whole_, length_); }

Array Reduction::filled(const Scalar& value, DType dtype) const {
  return full(operation_, kept_, value, dtype, device_);
}

Array Reduction::reduce(ReducerId reducer, const Expression& x, DType dtype, const Epilogue& epilogue) const {
  Array result = allocate_kept(dtype);
  run(reducer, x, {&result, 1}, epilogue);
  return result;
}

std::pair<Array, Array> Reduction::reduce_to_pair(ReducerId reducer, const Expression& x, DType dtype,
                                                  DType second_dtype) const {
  const std::array results{allocate_kept(dtype), allocate_kept(second_dtype)};
  run(reducer, x, results, {});
  return {results[0], results[1]};
}

Array Reduction::first_elements(const Expression& x) const {
  if (x.is_tensor()) {
    Array corner = x.description();
    corner.shape = kept_;
    return corner;
  }
  ProgramBuilder builder(operation_);
  const Value value = Lowering(builder).add(x);
  Array first = allocate_kept(value.dtype);
  builder.run({&first, 1}, {&value, 1});
  return first;
}

Array Reduction::of_no_elements(ReducerId reducer, DType elements, DType dtype) const {
  const Scalar result = visit_reducer(reducer, traits_of(reducer).value_dtype(elements), []<class Typed>(auto, Typed) {
    const auto value = convert<ComplexOf<double>>(Typed::finish(Typed::identity(), {}));
    return Scalar(std::complex(value.real, value.imag));
  });
  return filled(result, dtype);
}

void Reduction::run(ReducerId reducer, const Expression& x, std::span<const Array> outputs, const Epilogue& epilogue,
                    Decomposition in_two_passes) const {
  if (kept_.numel() == 0) return;
  const ReducerTraits& traits = traits_of(reducer);
  ProgramBuilder builder(operation_);
  const Value value = builder.cast(Lowering(builder).add(x), traits.value_dtype(x.dtype()));
  const ReduceProblem problem = builder.reduce_problem({&value, 1}, dims_, traits.gives_positions, outputs);
  backend::run(device_, backend::Reduce{reducer, problem, epilogue, in_two_passes});
}

std::pair<Array, Array> scan(std::string_view operation, ScannerId scanner, const Expression& x, int64_t dim,
                             DType dtype, const std::optional<Array>& keys) {
  const ReducerTraits& traits = traits_of(scanner);
  const Array& model = x.description();
  const DimSet along = DimSet().set(wrap_dim(operation, dim, model.ndim()));
  std::vector outputs{allocate(operation, model.shape, dtype, model.device)};
  if (traits.gives_positions) outputs.push_back(allocate(operation, model.shape, DType::Int64, model.device));
  if (model.numel() > 0) {
    ProgramBuilder builder(operation);
    std::vector values{builder.cast(Lowering(builder).add(x), traits.value_dtype(model.dtype))};
    if (keys) values.push_back(builder.cast(builder.input(*keys), DType::Int64));
    backend::run(model.device, backend::Scan{scanner, builder.reduce_problem(values, along, true, outputs)});
  }
  return {outputs.front(), outputs.back()};
}

}  // namespace wick::detail
