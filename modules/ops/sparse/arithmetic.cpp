module;

#include "backend/function_id.h"
#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :indices;
import :reduction;

namespace wick::detail {
namespace {

void check_alike(std::string_view operation, const SparseArray& a, const SparseArray& b) {
  check_same_device(operation, a.values, b.values);
  if (a.shape != b.shape)
    throw ShapeError(format_text("{}: sparse tensors must have one shape, got {} and {}", operation, a.shape, b.shape));
}

SparseArray with_values(SparseArray x, const Array& values) {
  x.values = values;
  return x;
}

/// Ready for a product with each stored value. Only integers, which wrap, may have that before their repeats are added.
SparseArray as_factor(const SparseArray& x, DType dtype) {
  return cast(kind_of(dtype) >= Kind::Real ? coalesce(x) : x, dtype);
}

Array joined(const Array& first, const Array& second) { return cat({first, second}, {}); }

/// The strides of `dense` when it is broadcast to a shape that may be too large for any dense tensor.
Strides strides_within(const Array& dense, const Shape& shape) {
  Strides strides = Strides::filled(shape.size(), 0);
  for (int dim = 0; dim < dense.ndim(); ++dim) {
    if (dense.shape[dim] > 1) strides[shape.size() - dense.ndim() + dim] = dense.strides[dim];
  }
  return strides;
}

/// The element of `dense` at each entry of `x`.
Array elements_at(std::string_view operation, const Array& dense, const SparseArray& x) {
  check_same_device(operation, dense, x.values);
  if (broadcast(operation, x.shape, dense.shape) != x.shape) {
    throw ShapeError(
        format_text("{}: the dense shape {} must broadcast to the sparse shape {}", operation, dense.shape, x.shape));
  }
  if (x.values.numel() == 0) return allocate(operation, {0}, dense.dtype, dense.device);
  const auto [begin, end] = extent_of(operation, dense);
  Array spanned = with_layout(operation, dense, {(end - begin) / dense.element_size()}, {1});
  spanned.data += begin;
  return gather_along(operation, spanned, 0,
                      offsets_by(x, strides_within(dense, x.shape), -begin / dense.element_size()));
}

}  // namespace

SparseArray add(const SparseArray& a, const SparseArray& b, bool subtracts, DType dtype) {
  const std::string_view operation = subtracts ? "subtract" : "add";
  const TraceScope traced(operation);
  check_alike(operation, a, b);
  const SparseArray first = cast(a, dtype);
  const SparseArray second = subtracts ? negate(cast(b, dtype)) : cast(b, dtype);
  return coalesce({a.shape, joined(first.positions, second.positions), joined(first.values, second.values), false});
}

SparseArray multiply(const SparseArray& a, const SparseArray& b, DType dtype) {
  constexpr std::string_view operation = "multiply";
  const TraceScope traced(operation);
  check_alike(operation, a, b);
  const SparseArray first = cast(coalesce(a), dtype);
  const SparseArray second = cast(coalesce(b), dtype);
  const auto at = [&](const Array& vector, const Array& indices) {
    return gather_along(operation, vector, 0, indices);
  };
  const Array partners = searchsorted(second.positions, first.positions, {});
  const Array shared =
      positions_where(deferred<fn::LogicalAnd>(deferred<fn::Less>(partners, second.values.numel()),
                                               deferred<fn::Equal>(at(second.positions, partners), first.positions)));
  return {a.shape, at(first.positions, shared),
          compute<fn::Multiply>(at(first.values, shared), at(second.values, at(partners, shared))), true};
}

SparseArray multiply(const SparseArray& a, const Array& b, DType dtype) {
  const TraceScope traced("multiply");
  const SparseArray converted = as_factor(a, dtype);
  return with_values(converted, compute<fn::Multiply>(converted.values, elements_at("multiply", b, converted)));
}

SparseArray scale(FunctionId function, const SparseArray& x, const Scalar& number, DType dtype) {
  const SparseArray converted = as_factor(x, dtype);
  return with_values(converted, pointwise(function, {converted.values, number}));
}

SparseArray negate(const SparseArray& x) { return with_values(x, compute<fn::Negate>(x.values)); }

SparseArray sparse_mask(const Array& dense, const SparseArray& mask) {
  const TraceScope traced("sparse_mask");
  const SparseArray distinct = coalesce(mask);
  return with_values(distinct, elements_at("sparse_mask", dense, distinct));
}

Array sum(const SparseArray& x, const ReduceOptions& options) {
  const TraceScope traced("sum");
  const Reduction fold("sum", expand(allocate("sum", {}, DType::Bool, x.values.device), x.shape), options);
  const SparseArray wide = cast(x, sum_dtype(x.values.dtype));
  const Array totals = fold.filled(0, wide.values.dtype);
  if (totals.numel() == 1) {
    assign(totals, sum(wide.values, {}));
  } else {
    index_add(view(totals, {totals.numel()}), 0, offsets_by(wide, strides_within(totals, x.shape)), wide.values,
              {.check = false});
  }
  return fold.shaped(totals);
}

}  // namespace wick::detail
