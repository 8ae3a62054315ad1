// Groups of equal elements or slices: runs as they lie or once they are sorted, or the entries of a hash table.
module;

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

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

constexpr std::string_view uniquing = "unique";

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
Array take_columns(std::string_view operation, const Array& matrix, const Array& positions) {
  return gather_along(operation, matrix, 1, expand(positions, {matrix.shape[0], positions.numel()}));
}

/// Marks the first column of a matrix, and each that differs from the one before.
Array mark_changes(std::string_view operation, const Array& matrix) {
  const int64_t rest = matrix.shape[1] - 1;
  const Array marks = allocate(operation, {rest + 1}, DType::Bool, matrix.device);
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

/// Of equal neighbours among the columns of a matrix.
struct Runs {
  Array offsets;  ///< where each starts, and then the end
  Array numbers;  ///< of each column's run; empty unless they are wanted
  Array firsts;   ///< the first column of each

  Runs(std::string_view operation, const Array& matrix, bool wants_numbers) {
    const int64_t columns = matrix.shape[1];
    const Array marks = columns > 0 ? mark_changes(operation, matrix) : Array{};
    const int64_t count = columns > 0 ? item_of<int64_t>(sum(marks, {})) : 0;
    offsets = allocate(operation, {count + 1}, DType::Int64, matrix.device);
    numbers = allocate(operation, {wants_numbers ? columns : 0}, DType::Int64, matrix.device);
    if (columns > 0) backend::run(matrix.device, backend::Compact{marks, offsets, wants_numbers ? &numbers : nullptr});
    assign(select(offsets, 0, count), Scalar(columns));
    firsts = take_columns(operation, matrix, narrow(offsets, 0, 0, count));
  }
};

/// Of keys that have few distinct values.
struct HashedGroups {
  Array distinct;  ///< ascending
  Array numbers;   ///< for each key, its place among those
};

/// Empty where a sort is the better way.
std::optional<HashedGroups> hash_groups(std::string_view operation, const Array& given) {
  constexpr int64_t fewest_keys = 1 << 16;
  constexpr int64_t keys_for_group = 16;
  constexpr int64_t most_groups = 1 << 20;  ///< whose table stays in the cache
  if (given.numel() < fewest_keys) return {};
  const Array keys = contiguous(given);
  const auto most =
      std::min(static_cast<int64_t>(std::bit_floor<uint64_t>(keys.numel() / keys_for_group)), most_groups);
  const Array table = full(operation, {2 * most + 1}, 0, DType::Int64, keys.device);
  const Array found = full(operation, {1}, 0, DType::Int64, keys.device);
  const Array examples = allocate(operation, {most}, DType::Int64, keys.device);
  const Array slots = allocate(operation, keys.shape, DType::Int64, keys.device);
  backend::run(keys.device, backend::HashKeys{keys, table, found, examples, slots});
  const auto count = item_of<int64_t>(found);
  if (count > most) return {};
  const Array positions = narrow(examples, 0, 0, count);
  const auto [distinct, own_slots] =
      sort_by_key(gather_along(operation, keys, 0, positions), gather_along(operation, slots, 0, positions), {});
  scatter_along(table, 0, own_slots, arange(0, count, 1, DType::Int64, keys.device));
  return HashedGroups{distinct, gather_along(operation, table, 0, slots)};
}

UniqueArrays consecutive_columns(std::string_view operation, const Array& matrix, const UniqueOptions& options) {
  const Runs runs(operation, matrix, options.return_inverse);
  const int64_t count = options.return_counts ? runs.firsts.shape[1] : 0;
  return {runs.firsts, runs.numbers,
          compute<fn::Subtract>(narrow(runs.offsets, 0, 1, count), narrow(runs.offsets, 0, 0, count))};
}

UniqueArrays unique_columns(std::string_view operation, const Array& matrix, const UniqueOptions& options) {
  if (matrix.shape[1] == 0) return consecutive_columns(operation, matrix, options);
  const bool has_one_row = matrix.shape[0] == 1;
  // Hashing numbers every element, which would take several times the memory of narrow keys alone.
  const bool may_hash = has_one_row && (options.return_inverse || matrix.element_size() == sizeof(int64_t));
  if (const auto groups = may_hash ? hash_groups(operation, select(matrix, 0, 0)) : std::nullopt) {
    const auto none = [&] { return allocate(operation, {0}, DType::Int64, matrix.device); };
    return {unsqueeze(groups->distinct, 0), options.return_inverse ? groups->numbers : none(),
            options.return_counts ? count_groups(operation, groups->numbers, groups->distinct.numel()) : none()};
  }
  auto [ordered, order] = sort_rows({operation, dictionary_keys(matrix), 0}, false,
                                    has_one_row && !options.return_inverse ? Wanted::Values : Wanted::Both);
  ordered = has_one_row ? unsqueeze(ordered, 0) : take_columns(operation, matrix, order);
  UniqueArrays found = consecutive_columns(operation, ordered, options);
  if (options.return_inverse) {
    const Array numbers = std::exchange(found.inverse, allocate(operation, order.shape, DType::Int64, order.device));
    scatter_along(found.inverse, 0, order, numbers);
  }
  return found;
}

/// Gives `of_columns` the elements or the slices as the columns of a matrix.
UniqueArrays find_distinct(std::string_view operation, const Array& array, const UniqueOptions& options,
                           decltype(unique_columns)& of_columns) {
  const SortInput rows(operation, array, options.dim.value_or(0));
  if (!options.dim || array.ndim() == 0) {
    UniqueArrays found = of_columns(operation, reshape(array, {1, array.numel()}), options);
    found.values = select(found.values, 0, 0);
    if (options.return_inverse) found.inverse = view(found.inverse, array.shape);
    return found;
  }
  UniqueArrays found = of_columns(operation, rows.as_matrix().array, options);
  Shape shape = array.shape;
  shape.erase(rows.dim);
  shape.push_back(found.values.shape[1]);
  Array values = reshape(found.values, shape);
  for (int dim = array.ndim() - 1; dim > rows.dim; --dim) values = transpose(std::move(values), dim - 1, dim);
  found.values = contiguous(values);
  return found;
}

}  // namespace

UniqueArrays unique(const Array& array, const UniqueOptions& options) {
  const TraceScope traced("unique");
  return find_distinct(uniquing, array, options, unique_columns);
}

UniqueArrays unique_consecutive(const Array& array, const UniqueOptions& options) {
  const TraceScope traced("unique_consecutive");
  return find_distinct("unique_consecutive", array, options, consecutive_columns);
}

std::pair<Array, Array> reduce_by_key(const Array& keys, const Array& values, const ReduceByKeyOptions& options) {
  constexpr std::string_view operation = "reduce_by_key";
  const TraceScope traced(operation);
  if (keys.ndim() != 1 || values.ndim() == 0 || values.shape[0] != keys.shape[0]) {
    throw ShapeError(format_text("{}: keys [n] need values [n, ...], got the shapes {} and {}", operation, keys.shape,
                                 values.shape));
  }
  check_reducible(operation, options.reduce, values.dtype);
  check_same_device(operation, keys, values);
  check_ordered(operation, keys.dtype);
  if (const auto groups = options.reduce <= Reduce::Mean ? hash_groups(operation, keys) : std::nullopt)
    return {groups->distinct, sum_groups(operation, values, groups->numbers, groups->distinct.numel(), options.reduce)};
  const auto [ascending, grouped] = sort_by_key(keys, values, {});
  const Runs runs(operation, unsqueeze(ascending, 0), false);
  return {select(runs.firsts, 0, 0), segment_reduce(grouped, runs.offsets, {options.reduce})};
}

}  // namespace wick::detail
