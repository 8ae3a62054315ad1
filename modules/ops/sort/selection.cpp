module;

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "backend/function_id.h"
#include "backend/sort.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :indices;
import :sort_input;

namespace wick::detail {
namespace {

/// Rows that each give one element, and the shape of those.
struct Reduced {
  SortInput rows;
  Shape shape;

  Reduced(std::string_view operation, const Array& array, std::optional<int64_t> dim, bool keepdim)
      : rows(operation, dim ? array : reshape(array, {array.numel()}), dim.value_or(0)) {
    for (int other = 0; other < array.ndim(); ++other) {
      const bool is_reduced = !dim || other == rows.dim;
      if (!is_reduced || keepdim) shape.push_back(is_reduced ? 1 : array.shape[other]);
    }
    check_choice(operation, array.shape, rows.length());
  }

  std::pair<Array, Array> shaped(const std::pair<Array, Array>& both) const {
    return {reshape(both.first, shape), reshape(both.second, shape)};
  }
};

void check_k(const SortInput& rows, int64_t k, int64_t least) {
  if (k < least || k > rows.length()) {
    throw ValueError(format_text("{}: k is {}, but must be from {} to the size of dimension {}, which is {}",
                                 rows.operation, k, least, rows.dim, rows.length()));
  }
}

void check_fraction(double q) {
  if (!(q >= 0 && q <= 1)) throw ValueError(format_text("quantile: q is {}, but must be from 0 to 1", q));
}

/// Each step is an operation of its own, so that no device contracts a product and a sum.
Array interpolate(const Array& low, const Array& high, const Array& weight) {
  const Array gap = compute<fn::Subtract>(high, low);
  const Array stepped = compute<fn::Add>(low, compute<fn::Multiply>(weight, gap));
  // The gap is of no use beside an infinity, or if it overflows.
  const Array mixed = compute<fn::Add>(compute<fn::Multiply>(compute<fn::Subtract>(1, weight), low),
                                       compute<fn::Multiply>(weight, high));
  return compute<fn::Where>(compute<fn::Equal>(low, high), low,
                            compute<fn::Where>(compute<fn::Isfinite>(gap), stepped, mixed));
}

/// Floats with NaN where they have one and where `also` is true. Devices differ in the NaNs that their arithmetic and
/// their conversions make, so this writes the same bits for all, as integers.
Array with_nans(const Array& floats, const Array& also) {
  Array bits = floats;
  bits.dtype = signed_dtype(floats.element_size());
  const int64_t nan = highest<int64_t> >> (64 - 8 * floats.element_size());
  bits = compute<fn::Where>(compute<fn::LogicalOr>(compute<fn::Isnan>(floats), also), nan, bits);
  bits.dtype = floats.dtype;
  return bits;
}

/// `fractions` are checked doubles on the array's device.
Array quantiles(const Array& array, const Array& fractions, const QuantileOptions& options) {
  const Reduced reduced("quantile", array, options.dim, options.keepdim);
  const SortInput rows = reduced.rows.as_matrix();
  const Array ordered = transpose(sort_rows(rows, false, Wanted::Values).first, 0, 1);
  const int64_t count = fractions.numel();
  const auto at = [&](const Array& whole_positions) {
    const Array indices = expand(cast(whole_positions, DType::Int64), {count, ordered.shape[1]});
    return cast(gather_along(rows.operation, ordered, 0, indices), DType::Float64);
  };
  const Array positions = compute<fn::Multiply>(reshape(fractions, {count, 1}), rows.length() - 1);

  Array result;
  if (options.interpolation == Interpolation::Lower) {
    result = at(positions);
  } else if (options.interpolation == Interpolation::Higher) {
    result = at(compute<fn::Ceil>(positions));
  } else if (options.interpolation == Interpolation::Nearest) {
    result = at(compute<fn::Round>(positions));
  } else {
    const Array weight = options.interpolation == Interpolation::Linear
                             ? compute<fn::Frac>(positions)
                             : full(rows.operation, {}, 0.5, DType::Float64, array.device);
    result = interpolate(at(positions), at(compute<fn::Ceil>(positions)), weight);
  }
  result = cast(result, mean_dtype(array.dtype));
  if (kind_of(array.dtype) == Kind::Real) result = with_nans(result, compute<fn::Isnan>(select(ordered, 0, -1)));
  Shape shape = reduced.shape;
  if (fractions.ndim() > 0) shape.insert(0, count);
  return contiguous(reshape(result, shape));
}

}  // namespace

std::pair<Array, Array> topk(const Array& array, int64_t k, const TopkOptions& options) {
  const TraceScope traced("topk");
  const SortInput rows("topk", array.ndim() == 0 && k == 0 ? unsqueeze(array, 0) : array, options.dim);
  check_k(rows, k, 0);
  return sort_window(rows, options.largest, {0, k});
}

std::pair<Array, Array> kthvalue(const Array& array, int64_t k, const SelectOptions& options) {
  const TraceScope traced("kthvalue");
  const Reduced reduced("kthvalue", array, options.dim, options.keepdim);
  check_k(reduced.rows, k, 1);
  return reduced.shaped(sort_window(reduced.rows.as_matrix(), false, {k - 1, 1}));
}

std::pair<Array, Array> median(const Array& array, const ChoiceOptions& options) {
  const TraceScope traced("median");
  const Reduced reduced("median", array, options.dim, options.keepdim);
  const Window middle{(reduced.rows.length() - 1) / 2, 1, kind_of(array.dtype) == Kind::Real};
  return reduced.shaped(sort_window(reduced.rows.as_matrix(), false, middle));
}

std::pair<Array, Array> mode(const Array& array, const SelectOptions& options) {
  const TraceScope traced("mode");
  const Reduced reduced("mode", array, options.dim, options.keepdim);
  const SortInput rows = reduced.rows.as_matrix();
  const auto [ordered, order] = sort_rows(rows, false);
  // How far each run goes on from each position. That is greatest at the start of a longest run.
  const Array rest = searchsorted(ordered, ordered, {.right = true});
  compute_into<fn::Subtract>(rest, rest, arange(0, rows.length(), 1, DType::Int64, array.device));
  const Array start = topk(rest, 1, {}).second;
  return reduced.shaped(
      {gather_along(rows.operation, ordered, 1, start), gather_along(rows.operation, order, 1, start)});
}

Array quantile(const Array& array, double q, const QuantileOptions& options) {
  const TraceScope traced("quantile");
  check_fraction(q);
  return quantiles(array, full("quantile", {}, q, DType::Float64, array.device), options);
}

Array quantile(const Array& array, std::initializer_list<double> q, const QuantileOptions& options) {
  const TraceScope traced("quantile");
  const Array fractions = allocate("quantile", {q.size()}, DType::Float64, DeviceId::Cpu);
  std::ranges::copy(q, fractions.as<double>());
  return quantile(array, fractions, options);
}

Array quantile(const Array& array, const Array& q, const QuantileOptions& options) {
  const TraceScope traced("quantile");
  check_ordered("quantile", q.dtype);
  if (q.ndim() > 1) {
    throw ShapeError(format_text("quantile: q must have one dimension or none, but has the shape {}", q.shape));
  }
  const Array fractions = cast(q, DType::Float64);
  std::ranges::for_each(to_vector<double>(fractions), check_fraction);
  return quantiles(array, to_device(fractions, array.device), options);
}

}  // namespace wick::detail
