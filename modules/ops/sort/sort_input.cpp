module;

#include <optional>
#include <utility>

#include "backend/run.h"
#include "backend/sort.h"

module wick;

import :sort_input;

namespace wick::detail {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): the transposed rows are innermost
std::pair<Array, Array> sort_transposed(const SortInput& rows, bool descending, Window window, Wanted wanted,
                                        SortMethod method) {
  auto [values, indices] =
      sort_window({rows.operation, transpose(rows.array, rows.dim, -1), -1}, descending, window, wanted, method);
  if (wanted != Wanted::Indices) values = contiguous(transpose(std::move(values), rows.dim, -1));
  if (wanted != Wanted::Values) indices = contiguous(transpose(std::move(indices), rows.dim, -1));
  return {std::move(values), std::move(indices)};
}

Shape shape_around(const Array& array, int dim) {
  Shape shape{1, 1, 1};
  for (int other = 0; other < array.ndim(); ++other) {
    shape[other < dim ? 0 : (other == dim ? 1 : 2)] *= array.shape[other];
  }
  return shape;
}

}  // namespace

Array around(const Array& array, int dim) { return reshape(array, shape_around(array, dim)); }

SortInput::SortInput(std::string_view name, Array elements, int64_t along)
    : operation(name), array(std::move(elements)), dim(wrap_dim(name, along, array.ndim())) {
  check_ordered(operation, array.dtype);
}

SortInput SortInput::as_matrix() const {
  Array moved = array;
  int64_t count = 1;
  for (int other = 0; other + 1 < array.ndim(); ++other) {
    if (other >= dim) moved = transpose(std::move(moved), other, other + 1);
    count *= moved.shape[other];
  }
  return {operation, reshape(moved, {count, length()}), 1};
}

// NOLINTNEXTLINE(misc-no-recursion): once, for the transposed rows
std::pair<Array, Array> sort_window(const SortInput& rows, bool descending, Window window, Wanted wanted,
                                    SortMethod method) {
  const Array& array = rows.array;
  Shape shape = array.shape;
  if (array.ndim() > 0) shape[rows.dim] = window.count;
  const bool has_values = wanted != Wanted::Indices;
  const bool has_indices = wanted != Wanted::Values;
  std::pair<Array, Array> sorted;
  auto& [values, indices] = sorted;
  if (has_values) values = allocate(rows.operation, shape, array.dtype, array.device);
  if (has_indices) indices = allocate(rows.operation, shape, DType::Int64, array.device);
  if (shape.numel() == 0) return sorted;

  const Shape folded = shape_around(array, rows.dim);
  std::optional<Array> input = try_view(rows.operation, array, folded);
  if (!input || (folded[2] == 1 && !is_contiguous(array))) {
    // The values can hold the copy, and are then sorted in place.
    const Array copy =
        has_values && shape == array.shape ? values : allocate(rows.operation, array.shape, array.dtype, array.device);
    assign(copy, array);
    input = view(copy, folded);
  }
  const auto transposed = [&] {
    // Freeing these first keeps the peak of memory down.
    *input = {};
    sorted = {};
    sorted = sort_transposed(rows, descending, window, wanted, method);
  };
  backend::run(array.device, backend::Sort{{*input, has_values ? &values : nullptr, has_indices ? &indices : nullptr,
                                            descending, window, method == SortMethod::Cub},
                                           transposed});
  return sorted;
}

std::pair<Array, Array> sort_rows(const SortInput& rows, bool descending, Wanted wanted, SortMethod method) {
  return sort_window(rows, descending, {0, rows.length()}, wanted, method);
}

}  // namespace wick::detail
