module;

#include <algorithm>
#include <utility>

#include "backend/function_id.h"
#include "backend/run.h"
#include "backend/sort.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :sort_input;

namespace wick::detail {
namespace {

constexpr std::string_view searching = "searchsorted";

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

}  // namespace wick::detail
