// Reading and writing by masks.
module;

#include "backend/function_id.h"
#include "backend/index.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :indices;

namespace wick::detail {
namespace {

void check_mask(std::string_view operation, const Array& x, const Expression& mask) {
  if (mask.dtype() != DType::Bool)
    throw DTypeError(format_text("{}: the mask must be bool, got {}", operation, mask.dtype()));
  check_same_device(operation, x, mask.description());
}

void check_masked_target(std::string_view operation, const Array& x, const Expression& mask) {
  check_mask(operation, x, mask);
  const Shape& shape = mask.description().shape;
  if (broadcast(operation, x.shape, shape) != x.shape) {
    throw ShapeError(
        format_text("{}: a mask of shape {} does not fit the target's shape {}", operation, shape, x.shape));
  }
  check_writable(operation, x, "a view");
}

/// Contiguous, with one dimension.
Array flat_mask(const Expression& mask, const Shape& shape) {
  return view(contiguous(expand(materialise(mask), shape)), {shape.numel()});
}

Array true_positions(std::string_view operation, const Array& flat) {
  Array positions = allocate(operation, {item_of<int64_t>(sum(flat, {}))}, DType::Int64, flat.device);
  if (positions.numel() > 0) backend::run(flat.device, backend::Compact{flat, positions, nullptr});
  return positions;
}

}  // namespace

Array masked_select(const Array& x, const Expression& mask) {
  constexpr std::string_view operation = "masked_select";
  const TraceScope traced(operation);
  check_mask(operation, x, mask);
  const Shape shape = broadcast(operation, x.shape, mask.description().shape);
  return gather_along(operation, reshape(expand(x, shape), {shape.numel()}), 0,
                      true_positions(operation, flat_mask(mask, shape)));
}

void masked_fill(const Array& x, const Expression& mask, const Scalar& value) {
  const TraceScope traced("masked_fill");
  check_masked_target("masked_fill", x, mask);
  compute_into<fn::Where>(x, mask, full("masked_fill", {}, value, x.dtype, x.device), x);
}

void masked_scatter(const Array& x, const Expression& mask, const Array& source, const IndexOptions& options) {
  constexpr std::string_view operation = "masked_scatter";
  const TraceScope traced(operation);
  check_masked_target(operation, x, mask);
  check_source(operation, x, source);
  if (x.numel() == 0) return;
  const Array flat = flat_mask(mask, x.shape);
  const Array numbers = cumsum(flat, {});
  if (const int64_t needed = options.check ? item_of<int64_t>(select(numbers, 0, -1)) : 0; needed > source.numel()) {
    throw ShapeError(format_text("{}: the mask has {} true elements, but the source only {} elements", operation,
                                 needed, source.numel()));
  }
  compute_into<fn::Subtract>(numbers, numbers, 1);
  const Array arriving = view(gather_along(operation, reshape(source, {source.numel()}), 0, numbers), x.shape);
  compute_into<fn::Where>(x, view(flat, x.shape), cast(Expression(arriving), x.dtype), x);
}

Array nonzero(const Expression& x) {
  const TraceScope traced("nonzero");
  const Array& model = x.description();
  const Array positions = true_positions("nonzero", flat_mask(cast(x, DType::Bool), model.shape));
  if (model.ndim() == 1) return unsqueeze(positions, 1);
  Array indices = allocate("nonzero", {positions.numel(), model.ndim()}, DType::Int64, model.device);
  const auto as_row = [&](const Shape& numbers) {
    return from_elements(numbers.begin(), numbers.size(), DType::Int64, model.device);
  };
  compute_into<fn::Remainder>(
      indices, deferred<fn::FloorDivide>(unsqueeze(positions, 1), as_row(contiguous_strides(model.shape))),
      as_row(model.shape));
  return indices;
}

}  // namespace wick::detail
