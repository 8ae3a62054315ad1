module;

#include <utility>

#include "backend/backend.h"

module wick;

import :rows;

namespace wick::detail {
namespace {

bool is_innermost(const Rows& rows) {
  for (int dim = rows.dim + 1; dim < rows.array.ndim(); ++dim) {
    if (rows.array.shape[dim] > 1) return false;
  }
  return true;
}

std::pair<Array, Array> sort_where_they_lie(const Rows& rows, bool descending, Window window, Wanted wanted) {
  const Array& array = rows.array;
  Shape shape = array.shape;
  if (array.ndim() > 0) shape[rows.dim] = window.count;
  const bool has_values = wanted != Wanted::Indices;
  const bool has_indices = wanted != Wanted::Values;
  Array values = has_values ? allocate(rows.operation, shape, array.dtype, array.device) : Array{};
  Array indices = has_indices ? allocate(rows.operation, shape, DType::Int64, array.device) : Array{};
  if (shape.numel() == 0) return {std::move(values), std::move(indices)};

  // A strided input has to be copied, and the values have room for it.
  const bool sorts_in_place = has_values && shape == array.shape && !is_contiguous(array);
  if (sorts_in_place) assign(values, array);
  backend_of(array.device)
      .sort({.input = around(sorts_in_place ? values : contiguous(array), rows.dim),
             .values = has_values ? &values : nullptr,
             .indices = has_indices ? &indices : nullptr,
             .descending = descending,
             .window = window});
  return {std::move(values), std::move(indices)};
}

}  // namespace

Array around(const Array& array, int dim) {
  Shape shape{1, 1, 1};
  for (int other = 0; other < array.ndim(); ++other) {
    shape[other < dim ? 0 : (other == dim ? 1 : 2)] *= array.shape[other];
  }
  return reshape(array, shape);
}

Rows::Rows(std::string_view name, Array elements, int64_t along)
    : operation(name), array(std::move(elements)), dim(wrap_dim(name, along, array.ndim())) {
  check_ordered(operation, array.dtype);
}

Rows Rows::as_matrix() const {
  Array moved = array;
  int64_t count = 1;
  for (int other = 0; other + 1 < array.ndim(); ++other) {
    if (other >= dim) moved = transpose(std::move(moved), other, other + 1);
    count *= moved.shape[other];
  }
  return {operation, reshape(moved, {count, length()}), 1};
}

std::pair<Array, Array> sort_window(const Rows& rows, bool descending, Window window, Wanted wanted) {
  const Array& array = rows.array;
  if (is_innermost(rows) || (window.count == rows.length() &&
                             rows.length() <= backend_of(array.device).longest_interleaved_row(array.dtype))) {
    return sort_where_they_lie(rows, descending, window, wanted);
  }
  auto [values, indices] =
      sort_where_they_lie({rows.operation, transpose(array, rows.dim, -1), -1}, descending, window, wanted);
  if (wanted != Wanted::Indices) values = contiguous(transpose(std::move(values), rows.dim, -1));
  if (wanted != Wanted::Values) indices = contiguous(transpose(std::move(indices), rows.dim, -1));
  return {std::move(values), std::move(indices)};
}

std::pair<Array, Array> sort_rows(const Rows& rows, bool descending, Wanted wanted) {
  return sort_window(rows, descending, {0, rows.length()}, wanted);
}

}  // namespace wick::detail
