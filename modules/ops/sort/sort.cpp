module;

#include <utility>

#include "backend/function_id.h"
#include "backend/run.h"
#include "backend/sort.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :indices;
import :sort_input;

namespace wick::detail {

std::pair<Array, Array> sort(const Array& array, const SortOptions& options) {
  const TraceScope traced("sort");
  return sort_rows({"sort", array, options.dim}, options.descending, Wanted::Both, options.method);
}

Array sorted(const Array& array, const SortOptions& options) {
  const TraceScope traced("sorted");
  return sort_rows({"sorted", array, options.dim}, options.descending, Wanted::Values, options.method).first;
}

Array argsort(const Array& array, const SortOptions& options) {
  const TraceScope traced("argsort");
  return sort_rows({"argsort", array, options.dim}, options.descending, Wanted::Indices, options.method).second;
}

std::pair<Array, Array> sort_by_key(const Array& keys, const Array& values, const SortOptions& options) {
  const TraceScope traced("sort_by_key");
  const SortInput rows("sort_by_key", keys, options.dim);
  check_same_device(rows.operation, keys, values);
  if (values.ndim() < keys.ndim() || !std::equal(keys.shape.begin(), keys.shape.end(), values.shape.begin())) {
    throw ShapeError(format_text("{}: the values' shape {} must start with the keys' shape {}", rows.operation,
                                 values.shape, keys.shape));
  }
  if (keys.ndim() == 0) return {clone(keys), clone(values)};
  std::pair<Array, Array> sorted;
  const auto by_gathering = [&] {
    sorted = {};
    auto [sorted_keys, order] = sort_rows(rows, options.descending, Wanted::Both, options.method);
    while (order.ndim() < values.ndim()) order = unsqueeze(std::move(order), -1);
    sorted = {std::move(sorted_keys), gather_along(rows.operation, values, rows.dim, expand(order, values.shape))};
  };
  if (options.method == SortMethod::Auto && keys.numel() > 0 && values.shape == keys.shape &&
      rows.dim == keys.ndim() - 1 && is_contiguous(keys) && is_contiguous(values)) {
    sorted = {allocate(rows.operation, keys.shape, keys.dtype, keys.device),
              allocate(rows.operation, keys.shape, values.dtype, keys.device)};
    backend::run(
        keys.device,
        backend::SortByKey{{around(keys, rows.dim), &sorted.first, nullptr, options.descending, {0, rows.length()}},
                           values,
                           sorted.second,
                           by_gathering});
  } else {
    by_gathering();
  }
  return sorted;
}

std::pair<Array, Array> segmented_sort(const Array& array, const Array& offsets, const SortOptions& options) {
  const TraceScope traced("segmented_sort");
  constexpr std::string_view segmented = "segmented_sort";
  const SortInput rows(segmented, array, options.dim);
  check_same_device(segmented, array, offsets);
  const int64_t length = rows.length();
  Segments segments = check_offsets(segmented, offsets, length);
  const Array moved = transpose(array, rows.dim, -1);
  const Array values = allocate(segmented, moved.shape, array.dtype, array.device);
  const Array indices = allocate(segmented, moved.shape, DType::Int64, array.device);
  if (array.numel() > 0) {
    const Array input = contiguous(moved);
    if (array.numel() > length) {
      // All rows become one. What lies between their segments is sorted too, and put back below.
      const Array row_starts = arange(0, array.numel(), length, DType::Int64, array.device);
      segments.offsets = reshape(compute<fn::Add>(unsqueeze(row_starts, 1), segments.offsets), {-1});
    }
    if (segments.begin < segments.end) {
      backend::run(array.device, backend::SegmentedSort{{view(input, {1, -1, 1}),
                                                         &values,
                                                         &indices,
                                                         options.descending,
                                                         {0, array.numel()},
                                                         options.method == SortMethod::Cub},
                                                        segments.offsets});
    }
    for (const Slice outside : {Slice{.stop = segments.begin}, Slice{.start = segments.end}}) {
      const auto part_of = [&](const Array& whole) { return slice(view(whole, {-1, length}), 1, outside); };
      assign(part_of(values), part_of(input));
      assign(part_of(indices), Scalar(0));
    }
  }
  return {contiguous(transpose(values, rows.dim, -1)), contiguous(transpose(indices, rows.dim, -1))};
}

}  // namespace wick::detail
