module;

#include <algorithm>

#include "backend/function_id.h"
#include "backend/run.h"
#include "backend/sparse.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/runtime.h"
#include "core/trace.h"

module wick;

import :indices;
import :reduction;

namespace wick::detail {
namespace {

constexpr std::string_view multiplying = "matmul";

void check_matrix(std::string_view operation, const Shape& shape) {
  if (shape.size() != 2)
    throw ShapeError(format_text("{}: a sparse matrix must have 2 dimensions, got the shape {}", operation, shape));
}

/// The row of each of `count` entries.
Expression rows_of_entries(const Array& starts, int64_t count) {
  return deferred<fn::Subtract>(searchsorted(starts, arange(0, count, 1, starts.dtype, starts.device), {.right = true}),
                                1);
}

void check_factors(const Shape& a, const Shape& b) {
  if (std::min(a.size(), b.size()) < 1 || std::max(a.size(), b.size()) > 2) {
    throw ShapeError(
        format_text("{}: a sparse matrix takes a dense vector or matrix, got {} and {}", multiplying, a, b));
  }
  check_inner_sizes(multiplying, a, b);
}

/// It waits only to coalesce, and so does not know the longest row.
CompressedRows compress(std::string_view operation, const SparseArray& x) {
  const SparseArray distinct = coalesce(x);
  const auto [rows, columns] = std::pair(x.shape[0], x.shape[1]);
  const DType index =
      std::max({rows, columns, distinct.values.numel()}) < highest<int32_t> ? DType::Int32 : DType::Int64;
  check_shape(operation, {rows}, DType::Int64);
  const Array row_starts = compute<fn::Multiply>(arange(0, rows + 1, 1, DType::Int64, x.values.device), columns);
  return {cast(searchsorted(distinct.positions, row_starts, {}), index),
          evaluate(cast(coordinates(distinct, 1), index)), contiguous(distinct.values), x.shape, columns};
}

}  // namespace

CompressedRows to_csr(const SparseArray& x) {
  constexpr std::string_view operation = "to_csr";
  const TraceScope traced(operation);
  check_matrix(operation, x.shape);
  CompressedRows matrix = compress(operation, x);
  if (matrix.values.numel() == 0) return matrix;
  const Expression lengths =
      deferred<fn::Subtract>(slice(matrix.starts, 0, {.start = 1}), slice(matrix.starts, 0, {.stop = -1}));
  const Array longest = extreme(operation, End::Largest, cast(lengths, DType::Int64), {});
  if (is_capturing(longest.device)) {
    matrix.longest_row_on_device = longest;
  } else {
    matrix.longest_row = item_of<int64_t>(longest);
  }
  return matrix;
}

CompressedRows sparse_csr(const Array& row_offsets, const Array& columns, const Array& values, const Shape& shape) {
  constexpr std::string_view operation = "sparse_csr";
  const TraceScope traced(operation);
  check_matrix(operation, shape);
  check_sparse_shape(operation, shape);
  check_same_device(operation, row_offsets, values);
  if (values.ndim() != 1 || columns.shape != values.shape) {
    throw ShapeError(format_text("{}: the columns and the values must be vectors of one size, got {} and {}", operation,
                                 columns.shape, values.shape));
  }
  const int64_t count = values.numel();
  const Segments rows = check_offsets(operation, row_offsets, count);
  if (row_offsets.numel() - 1 != shape[0]) {
    throw ShapeError(format_text("{}: {} rows need one offset more, got {}", operation, shape[0], row_offsets.numel()));
  }
  if (rows.begin != 0 || rows.end != count) {
    throw ValueError(format_text("{}: the offsets must run from 0 to the number of values, {}, but run from {} to {}",
                                 operation, count, rows.begin, rows.end));
  }
  const UserIndices given(operation, columns, {.shape = shape, .device = values.device}, 1);
  given.check();
  const Expression row_starts = deferred<fn::Multiply>(rows_of_entries(rows.offsets, count), shape[1]);
  return to_csr({shape, evaluate(deferred<fn::Add>(row_starts, given.wide())), values, false});
}

SparseArray to_coo(const CompressedRows& matrix) {
  const TraceScope traced("to_coo");
  const Expression row_starts =
      deferred<fn::Multiply>(rows_of_entries(matrix.starts, matrix.values.numel()), matrix.shape[1]);
  return {matrix.shape, evaluate(deferred<fn::Add>(row_starts, matrix.columns)), matrix.values, true};
}

Array exposed_indices(const Array& indices) {
  return indices.dtype == DType::Int64 ? clone(indices) : cast(indices, DType::Int64);
}

Array matmul(const CompressedRows& a, const Array& b, const SparseProductOptions& options) {
  const TraceScope traced(multiplying);
  check_factors(a.shape, b.shape);
  check_same_device(multiplying, a.values, b);
  const DType dtype = promote(a.values.dtype, b.dtype);
  check_dtype(multiplying, dtype, kind_of(dtype) >= Kind::Real, "Inexact");
  Shape shape = b.shape;
  shape[0] = a.shape[0];
  if (a.values.numel() == 0 || b.numel() == 0) return full(multiplying, shape, 0, dtype, b.device);

  const DType computed = computed_dtype(dtype);
  const Array product = allocate(multiplying, shape, computed, b.device);
  backend::run(b.device, backend::MultiplySparse{a.with_values(cast(a.values, computed)),
                                                 view(contiguous(cast(b, computed)), {a.shape[1], -1}),
                                                 view(product, {a.shape[0], -1}), options.deterministic});
  return cast(product, dtype);
}

Array matmul(const SparseArray& a, const Array& b, const SparseProductOptions& options) {
  const TraceScope traced(multiplying);
  check_matrix(multiplying, a.shape);
  check_factors(a.shape, b.shape);
  return matmul(compress(multiplying, a), b, options);
}

Array matmul(const Array& a, const SparseArray& b, const SparseProductOptions& options) {
  const TraceScope traced(multiplying);
  check_matrix(multiplying, b.shape);
  check_factors(a.shape, b.shape);
  return contiguous(transpose(matmul(transpose(b, 0, 1), transpose(a, 0, -1), options), 0, -1));
}

Array matmul(const Array& a, const CompressedRows& b, const SparseProductOptions& options) {
  const TraceScope traced(multiplying);
  return matmul(a, to_coo(b), options);
}

}  // namespace wick::detail
