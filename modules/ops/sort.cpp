module;

#include <utility>

#include "backend/backend.h"

module wick;

namespace wick::detail {
namespace {

enum class Wanted : uint8_t { Values, Indices, Both };

/// The output that is not wanted stays empty.
std::pair<Array, Array> sort_along(std::string_view operation, const Array& array, const SortOptions& options,
                                   Wanted wanted) {
  check_dtype(operation, array.dtype, kind_of(array.dtype) <= Kind::Real, "Ordered");
  const int dim = wrap_dim(operation, options.dim, array.ndim());
  const Array moved = transpose(array, dim, -1);
  const bool wants_values = wanted != Wanted::Indices;
  const bool wants_indices = wanted != Wanted::Values;
  Array values = wants_values ? allocate(operation, moved.shape, array.dtype, array.device) : Array{};
  Array indices = wants_indices ? allocate(operation, moved.shape, DType::Int64, array.device) : Array{};
  if (array.numel() > 0) {
    backend_of(array.device)
        .sort({.input = view(contiguous(moved), {-1, array.ndim() > 0 ? moved.shape[-1] : 1}),
               .values = wants_values ? &values : nullptr,
               .indices = wants_indices ? &indices : nullptr,
               .descending = options.descending});
  }
  if (wants_values) values = contiguous(transpose(std::move(values), dim, -1));
  if (wants_indices) indices = contiguous(transpose(std::move(indices), dim, -1));
  return {std::move(values), std::move(indices)};
}

}  // namespace

std::pair<Array, Array> sort(const Array& array, const SortOptions& options) {
  return sort_along("sort", array, options, Wanted::Both);
}

Array sorted(const Array& array, const SortOptions& options) {
  return sort_along("sorted", array, options, Wanted::Values).first;
}

Array argsort(const Array& array, const SortOptions& options) {
  return sort_along("argsort", array, options, Wanted::Indices).second;
}

}  // namespace wick::detail
