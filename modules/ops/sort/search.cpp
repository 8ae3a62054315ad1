module;

#include <algorithm>
#include <utility>
#include <vector>

#include "backend/function_id.h"
#include "backend/index.h"
#include "backend/run.h"
#include "backend/sort.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :indices;
import :sort_input;

namespace wick::detail {
namespace {

constexpr std::string_view searching = "searchsorted";
constexpr std::string_view uniquing = "unique";

/// For values that no dtype shares with the rows. No element lies between a value and its neighbour in the rows' dtype,
/// so the value goes before the neighbour's equals or after them.
// NOLINTNEXTLINE(misc-no-recursion): the neighbours have the rows' dtype
Array search_by_neighbours(const Array& ascending, const Array& values, const SearchOptions& options) {
  const auto is_not = [](const Expression& test) { return deferred<fn::LogicalNot>(test); };  // and so holds for NaN
  Expression neighbours = cast(Expression(values), ascending.dtype);
  if (kind_of(ascending.dtype) < Kind::Real) {
    const auto [least, most] = finite_range(ascending.dtype);
    neighbours = deferred<fn::Where>(deferred<fn::Less>(values, least), least, neighbours);
    neighbours = deferred<fn::Where>(is_not(deferred<fn::LessEqual>(values, most)), most, neighbours);
  }
  const Array near = evaluate(neighbours);
  const Expression goes_after =
      is_not(options.right ? deferred<fn::Less>(values, near) : deferred<fn::LessEqual>(values, near));
  Array positions = searchsorted(ascending, near, {.dim = options.dim, .right = false});
  compute_into<fn::Where>(positions, goes_after, searchsorted(ascending, near, {.dim = options.dim, .right = true}),
                          positions);
  return positions;
}

/// For each column of a matrix, a number that orders the columns as words in a dictionary. Each round ranks the
/// rows, and joins them in pairs.
Array dictionary_keys(Array rows) {
  const int64_t count = rows.shape[1];
  if (rows.shape[0] == 0) return full(uniquing, {count}, 0, DType::Int64, rows.device);
  if (rows.shape[0] > 1 && count > highest<int32_t>) {
    throw ShapeError(format_text("{}: {} slices are more than the limit of 2^31 - 1", uniquing, count));
  }
  while (rows.shape[0] > 1) {
    const Array ranks = searchsorted(sorted(rows, {}), rows, {});
    rows = compute<fn::Multiply>(slice(ranks, 0, {.step = 2}), count);
    const Array paired = narrow(rows, 0, 0, ranks.shape[0] / 2);
    compute_into<fn::Add>(paired, paired, slice(ranks, 0, {.start = 1, .step = 2}));
  }
  return select(rows, 0, 0);
}

/// The columns of a matrix at these positions.
Array take_columns(const Array& matrix, const Array& positions) {
  return gather_along(uniquing, matrix, 1, expand(positions, {matrix.shape[0], positions.numel()}));
}

/// Marks the first column of a matrix, and each that differs from the one before.
Array mark_changes(const Array& matrix) {
  const int64_t rest = matrix.shape[1] - 1;
  const Array marks = allocate(uniquing, {rest + 1}, DType::Bool, matrix.device);
  const Array later = narrow(matrix, 1, 1, rest);
  const Array earlier = narrow(matrix, 1, 0, rest);
  assign(select(marks, 0, 0), Scalar(true));
  if (matrix.shape[0] == 1) {
    compute_into<fn::NotEqual>(unsqueeze(narrow(marks, 0, 1, rest), 0), later, earlier);
  } else {
    assign(narrow(marks, 0, 1, rest), sum(compute<fn::NotEqual>(later, earlier), {.dims = {0}}));
  }
  return marks;
}

UniqueArrays unique_columns(const Array& matrix, const UniqueOptions& options) {
  const int64_t columns = matrix.shape[1];
  const auto indices = [&](int64_t count) { return allocate(uniquing, {count}, DType::Int64, matrix.device); };
  UniqueArrays found{matrix, indices(0), indices(0)};
  if (columns == 0) return found;

  const bool has_one_row = matrix.shape[0] == 1;
  auto [ordered, order] = sort_rows({uniquing, dictionary_keys(matrix), 0}, false,
                                    has_one_row && !options.return_inverse ? Wanted::Values : Wanted::Both);
  ordered = has_one_row ? unsqueeze(ordered, 0) : take_columns(matrix, order);
  const Array marks = mark_changes(ordered);
  const int64_t count = item_of<int64_t>(sum(marks, {}));
  const Array starts = indices(count + 1);
  const Array numbers = indices(options.return_inverse ? columns : 0);
  backend::run(matrix.device, backend::Compact{marks, starts, options.return_inverse ? &numbers : nullptr});

  found.values = take_columns(ordered, narrow(starts, 0, 0, count));
  if (options.return_inverse) {
    found.inverse = indices(columns);
    scatter_along(found.inverse, 0, order, numbers);
  }
  if (options.return_counts) {
    assign(select(starts, 0, count), Scalar(columns));
    found.counts = compute<fn::Subtract>(narrow(starts, 0, 1, count), narrow(starts, 0, 0, count));
  }
  return found;
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): once, for the neighbours
Array searchsorted(const Array& ascending, const Array& values, const SearchOptions& options) {
  const TraceScope traced("searchsorted");
  const SortInput rows(searching, ascending, options.dim);
  check_ordered(searching, values.dtype);
  check_same_device(searching, ascending, values);
  const bool has_one_row = ascending.ndim() <= 1;
  if (!has_one_row) {
    Shape expected = ascending.shape;
    if (values.ndim() == ascending.ndim()) expected[rows.dim] = values.shape[rows.dim];
    if (values.shape != expected) {
      throw ShapeError(format_text("{}: the shapes {} and {} must be the same but for dimension {}", searching,
                                   ascending.shape, values.shape, rows.dim));
    }
  }
  if (rows.length() == 0) return full(searching, values.shape, 0, DType::Int64, values.device);
  DType dtype = promote(ascending.dtype, values.dtype);
  const auto holds_both = [&] { return holds_all_of(dtype, ascending.dtype) && holds_all_of(dtype, values.dtype); };
  if (!holds_both()) dtype = DType::Float64;
  if (!holds_both()) return search_by_neighbours(ascending, values, options);
  const Shape shape = has_one_row ? Shape{values.numel()} : values.shape;
  const Array positions = allocate(searching, shape, DType::Int64, values.device);
  if (positions.numel() > 0) {
    backend::run(values.device, backend::Search{around(cast(ascending, dtype), rows.dim),
                                                around(reshape(cast(values, dtype), shape), rows.dim),
                                                around(positions, rows.dim), options.right});
  }
  return view(positions, values.shape);
}

Array searchsorted(const Array& ascending, const Scalar& value, const SearchOptions& options) {
  const TraceScope traced("searchsorted");
  const SortInput rows(searching, ascending, options.dim);
  Shape shape = ascending.shape;
  if (ascending.ndim() > 0) shape[rows.dim] = 1;
  DType own = kind_of(value) == Kind::Integer ? (to_double(value) < 0 ? DType::Int64 : DType::UInt64) : DType::Float64;
  if (has_counterpart_in(value, ascending.dtype)) own = ascending.dtype;
  const Array values = full(searching, shape, value, own, ascending.device);
  const Array positions = own == ascending.dtype ? searchsorted(ascending, values, options)
                                                 : search_by_neighbours(ascending, values, options);
  return ascending.ndim() > 0 ? select(positions, rows.dim, 0) : positions;
}

UniqueArrays unique(const Array& array, const UniqueOptions& options) {
  const TraceScope traced("unique");
  const SortInput rows(uniquing, array, options.dim.value_or(0));
  if (!options.dim || array.ndim() == 0) {
    UniqueArrays found = unique_columns(reshape(array, {1, array.numel()}), options);
    found.values = select(found.values, 0, 0);
    if (options.return_inverse) found.inverse = view(found.inverse, array.shape);
    return found;
  }
  UniqueArrays found = unique_columns(rows.as_matrix().array, options);
  Shape shape = array.shape;
  shape.erase(rows.dim);
  shape.push_back(found.values.shape[1]);
  Array values = reshape(found.values, shape);
  for (int dim = array.ndim() - 1; dim > rows.dim; --dim) values = transpose(std::move(values), dim - 1, dim);
  found.values = contiguous(values);
  return found;
}

}  // namespace wick::detail
