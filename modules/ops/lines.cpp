module;

#include <format>
#include <optional>
#include <utility>
#include <vector>

#include "backend/backend.h"

module wick;

import :lines;

namespace wick::detail {

Fold::Fold(std::string_view operation, const Expression& x, const ReduceOptions& options)
    : operation_(operation), whole_(x.description().shape), kept_(whole_), device_(x.description().device) {
  for (const int64_t dim : options.dims) {
    const int wrapped = wrap_dim(operation, dim, whole_.size());
    if (dims_[wrapped])
      throw ValueError(std::format("{}: {} names dimension {} twice", operation, options.dims, wrapped));
    dims_[wrapped] = true;
  }
  if (options.dims.empty()) dims_.set();
  for (int dim = 0; dim < whole_.size(); ++dim) {
    if (dims_[dim]) length_ *= std::exchange(kept_[dim], 1);
    if (!dims_[dim] || options.keepdim) result_.push_back(kept_[dim]);
  }
}

void Fold::require_elements() const { check_choice(operation_, whole_, length_); }

Array Fold::filled(const Scalar& value, DType dtype) const { return full(operation_, kept_, value, dtype, device_); }

Array Fold::reduce(Reducer reducer, const Expression& x, DType dtype, const Finishing& how) const {
  Array result = allocate_kept(dtype);
  run(reducer, x, {&result, 1}, how);
  return result;
}

std::pair<Array, Array> Fold::reduce_to_pair(Reducer reducer, const Expression& x, DType dtype,
                                             DType second_dtype) const {
  const std::array results{allocate_kept(dtype), allocate_kept(second_dtype)};
  run(reducer, x, results, {});
  return {results[0], results[1]};
}

Array Fold::first_elements(const Expression& x) const {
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

void Fold::run(Reducer reducer, const Expression& x, std::span<const Array> outputs, const Finishing& how) const {
  if (kept_.numel() == 0) return;
  ProgramBuilder builder(operation_);
  Value value = Lowering(builder).add(x);
  value = builder.cast(value, reduced_dtype(reducer, value.dtype));
  const bool gives_positions = reducer == Reducer::FirstLargest || reducer == Reducer::FirstSmallest;
  backend_of(device_).reduce(reducer, builder.lines({&value, 1}, dims_, gives_positions, outputs), how);
}

std::pair<Array, Array> scan(std::string_view operation, Reducer reducer, const Expression& x, int64_t dim, DType dtype,
                             const std::optional<Array>& keys) {
  const Array& model = x.description();
  const DimSet along = DimSet().set(wrap_dim(operation, dim, model.ndim()));
  std::vector outputs{allocate(operation, model.shape, dtype, model.device)};
  if (scans_positions(reducer)) outputs.push_back(allocate(operation, model.shape, DType::Int64, model.device));
  if (model.numel() > 0) {
    ProgramBuilder builder(operation);
    std::vector values{builder.cast(Lowering(builder).add(x), reduced_dtype(reducer, model.dtype))};
    if (keys) values.push_back(builder.cast(builder.input(*keys), DType::Int64));
    backend_of(model.device).scan(reducer, builder.lines(values, along, true, outputs));
  }
  return {outputs.front(), outputs.back()};
}

}  // namespace wick::detail
