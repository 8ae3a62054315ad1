module;

#include <algorithm>
#include <utility>

#include "backend/function_id.h"
#include "backend/reduce.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :indices;
import :reduction;

namespace wick::detail {
namespace {

Expression zeros_for(const Array& vector) {
  return expand(full("sparse", {}, 0, DType::Int64, vector.device), vector.shape);
}

/// The positions in ascending order, and where each was. Narrower keys sort faster.
std::pair<Array, Array> sort_positions(const SparseArray& x) {
  return sort(x.shape.numel() <= highest<uint32_t> ? cast(x.positions, DType::UInt32) : x.positions, {});
}

}  // namespace

void check_sparse_shape(std::string_view operation, const Shape& shape) {
  try {
    check_shape(operation, shape, DType::Bool);
  } catch (const ShapeError&) {
    if (std::ranges::min(shape) < 0) throw;
    throw ShapeError(
        format_text("{}: the shape {} is above a sparse tensor's limit of 2^63 - 1 elements", operation, shape));
  }
}

Expression coordinates(const SparseArray& x, int dim) {
  const int64_t stride = contiguous_strides(x.shape)[dim];
  const Expression rest = stride == 1 ? Expression(x.positions) : deferred<fn::FloorDivide>(x.positions, stride);
  return dim == 0 ? rest : deferred<fn::Remainder>(rest, x.shape[dim]);
}

Array offsets_by(const SparseArray& x, const Strides& strides, int64_t first) {
  if (first == 0 && strides == contiguous_strides(x.shape)) return x.positions;
  Expression offsets = deferred<fn::Add>(zeros_for(x.positions), first);
  for (int dim = 0; dim < x.shape.size(); ++dim) {
    if (strides[dim] != 0)
      offsets = deferred<fn::Add>(offsets, deferred<fn::Multiply>(coordinates(x, dim), strides[dim]));
  }
  return evaluate(offsets);
}

Array positions_where(const Expression& mask) { return select(nonzero(mask), 1, 0); }

SparseArray sparse_coo(const Array& indices, const Array& values, const Shape& shape, const IndexOptions& options) {
  constexpr std::string_view operation = "sparse_coo";
  const TraceScope traced(operation);
  check_sparse_shape(operation, shape);
  check_same_device(operation, indices, values);
  if (values.ndim() != 1) {
    throw ShapeError(
        format_text("{}: the values must have one dimension, but have the shape {}", operation, values.shape));
  }
  if (const Shape expected{shape.size(), values.numel()}; indices.shape != expected) {
    throw ShapeError(format_text("{}: {} values in the shape {} need indices of shape {}, got {}", operation,
                                 values.numel(), shape, expected, indices.shape));
  }
  Expression positions = zeros_for(values);
  Expression is_outside = cast(positions, DType::Bool);
  for (int dim = 0; dim < shape.size(); ++dim) {
    const UserIndices along(operation, select(indices, 0, dim), {.shape = shape, .device = values.device}, dim);
    if (options.check) along.check();
    positions = deferred<fn::Add>(deferred<fn::Multiply>(positions, shape[dim]), along.wide());
    is_outside = deferred<fn::LogicalOr>(is_outside, along.is_out_of_range());
  }
  if (shape.numel() == 0)
    return {shape, allocate(operation, {0}, DType::Int64, values.device), narrow(values, 0, 0, 0), true};
  if (options.check) return {shape, evaluate(positions), values, values.numel() <= 1};
  return {shape, evaluate(deferred<fn::Where>(is_outside, 0, positions)),
          evaluate(deferred<fn::Where>(is_outside, false, values)), values.numel() <= 1};
}

SparseArray to_sparse(const Array& dense) {
  const TraceScope traced("to_sparse");
  const Array flat = reshape(dense, {dense.numel()});
  const Array positions = positions_where(flat);
  return {dense.shape, positions, gather_along("to_sparse", flat, 0, positions), true};
}

SparseArray coalesce(const SparseArray& x) {
  constexpr std::string_view operation = "coalesce";
  const int64_t count = x.values.numel();
  if (x.is_coalesced || count <= 1) return {x.shape, x.positions, x.values, true};
  const TraceScope traced(operation);
  const auto [ascending, order] = sort_positions(x);
  const Array together = gather_along(operation, x.values, 0, order);

  const Array ends_run = allocate(operation, {count}, DType::Bool, order.device);
  compute_into<fn::NotEqual>(slice(ends_run, 0, {.stop = -1}), slice(ascending, 0, {.stop = -1}),
                             slice(ascending, 0, {.start = 1}));
  assign(select(ends_run, 0, -1), Scalar(true));
  const Array ends = positions_where(ends_run);
  if (ends.numel() == count) return {x.shape, cast(ascending, DType::Int64), together, true};

  const DType computed = computed_dtype(together.dtype);
  const Array totals =
      scan(operation, scanner_id<reducers::Sum>, cast(Expression(together), computed), 0, computed, ascending).first;
  return {x.shape, cast(gather_along(operation, ascending, 0, ends), DType::Int64),
          cast(gather_along(operation, totals, 0, ends), together.dtype), true};
}

SparseArray transpose(const SparseArray& x, int64_t dim0, int64_t dim1) {
  const TraceScope traced("transpose");
  const int first = wrap_dim("transpose", dim0, x.shape.size());
  const int second = wrap_dim("transpose", dim1, x.shape.size());
  if (first == second) return x;
  Shape shape = x.shape;
  std::swap(shape[first], shape[second]);
  Strides strides = contiguous_strides(shape);
  std::swap(strides[first], strides[second]);
  return {shape, offsets_by(x, strides), x.values, x.values.numel() <= 1};
}

SparseArray to_device(const SparseArray& x, DeviceId device) {
  return {x.shape, to_device(x.positions, device), to_device(x.values, device), x.is_coalesced};
}

SparseArray cast(const SparseArray& x, DType dtype) {
  if (x.values.dtype == dtype) return x;
  SparseArray converted = coalesce(x);  // a sum may wrap or round in the old type
  converted.values = cast(converted.values, dtype);
  return converted;
}

Array indices_of(const SparseArray& x) {
  const TraceScope traced("indices");
  Array indices = allocate("indices", {x.shape.size(), x.values.numel()}, DType::Int64, x.values.device);
  for (int dim = 0; dim < x.shape.size(); ++dim) assign(select(indices, 0, dim), coordinates(x, dim));
  return indices;
}

Array to_dense(const SparseArray& x) {
  const TraceScope traced("to_dense");
  Array dense = full("to_dense", x.shape, 0, x.values.dtype, x.values.device);
  const Array flat = view(dense, {dense.numel()});
  if (x.is_coalesced) {
    scatter_along(flat, 0, x.positions, x.values);
  } else {
    index_add(flat, 0, x.positions, x.values, {.check = false});
  }
  return dense;
}

}  // namespace wick::detail
