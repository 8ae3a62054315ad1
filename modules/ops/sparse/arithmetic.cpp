module;

#include <algorithm>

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

/// The stretch of memory that a dense array spans, as a vector, and where in it the entries of a sparse one lie.
struct Placed {
  Array spanned;
  Array offsets;

  Placed(std::string_view operation, const Array& dense, const SparseArray& x) {
    const auto [begin, end] = extent_of(operation, dense);
    spanned = with_layout(operation, dense, {(end - begin) / dense.element_size()}, {1});
    spanned.data += begin;
    offsets = offsets_by(x, strides_within(dense, x.shape), -begin / dense.element_size());
  }
};

/// The element of `dense` at each entry of `x`.
Array elements_at(std::string_view operation, const Array& dense, const SparseArray& x) {
  check_same_device(operation, dense, x.values);
  if (broadcast(operation, x.shape, dense.shape) != x.shape) {
    throw ShapeError(
        format_text("{}: the dense shape {} must broadcast to the sparse shape {}", operation, dense.shape, x.shape));
  }
  if (x.values.numel() == 0) return allocate(operation, {0}, dense.dtype, dense.device);
  const Placed placed(operation, dense, x);
  return gather_along(operation, placed.spanned, 0, placed.offsets);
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

Array diag(const SparseArray& x, const DiagonalOptions& options) {
  constexpr std::string_view operation = "diag";
  const TraceScope traced(operation);
  check_ndim(operation, {.shape = x.shape}, 2);
  const int64_t offset = std::clamp(options.diagonal, -x.shape[0], x.shape[1]);
  const int64_t first_row = std::max<int64_t>(-offset, 0);
  const int64_t first_column = std::max<int64_t>(offset, 0);
  const int64_t length = std::min(x.shape[0] - first_row, x.shape[1] - first_column);
  if (length == 0 || x.values.numel() == 0) return full(operation, {length}, 0, x.values.dtype, x.values.device);
  const SparseArray distinct = coalesce(x);
  const Array steps = arange(0, length, 1, DType::Int64, x.values.device);
  const Array wanted = compute<fn::Add>(deferred<fn::Multiply>(deferred<fn::Add>(steps, first_row), x.shape[1]),
                                        deferred<fn::Add>(steps, first_column));
  const Array places = searchsorted(distinct.positions, wanted, {});
  return compute<fn::Where>(deferred<fn::Equal>(gather_along(operation, distinct.positions, 0, places), wanted),
                            gather_along(operation, distinct.values, 0, places), false);
}

void update(const Array& target, FunctionId function, std::string_view operation, const SparseArray& x) {
  const TraceScope traced(operation);
  if (broadcast(operation, target.shape, x.shape) != target.shape)
    throw ShapeError(format_text("{}: the shape {} does not broadcast to {}", operation, x.shape, target.shape));
  if (target.shape != x.shape) return pointwise_into(target, function, {target, to_dense(x)});
  check_writable(operation, target, "the target");
  const SparseArray distinct = coalesce(x);
  const Array elements = elements_at(operation, target, distinct);
  pointwise_into(elements, function, {elements, distinct.values});
  if (elements.numel() == 0) return;
  const Placed placed(operation, target, distinct);
  scatter_along(placed.spanned, 0, placed.offsets, elements);
}

}  // namespace wick::detail
