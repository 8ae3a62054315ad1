module;

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "backend/function_id.h"
#include "backend/reduce.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :indices;
import :reduction;

namespace wick::detail {
namespace {

constexpr std::string_view segmenting = "segment_reduce";

ScannerId scanner_for(Reduce reduce) {
  constexpr std::array scanners{scanner_id<reducers::Sum>, scanner_id<reducers::Sum>, scanner_id<reducers::Product>,
                                scanner_id<reducers::Smallest>, scanner_id<reducers::Largest>};
  return scanners.at(static_cast<size_t>(reduce));
}

Scalar of_empty_segment(Reduce reduce, DType dtype) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  if (reduce != Reduce::Min && reduce != Reduce::Max) return reduce == Reduce::Prod ? 1 : 0;
  if (kind_of(dtype) == Kind::Real) return reduce == Reduce::Min ? endless : -endless;
  return reduce == Reduce::Min ? finite_range(dtype).second : finite_range(dtype).first;
}

/// What groups of a dimension of this length are reduced in. Means are summed as doubles, in a unit that keeps even
/// those from overflowing.
class GroupTotals {
 public:
  GroupTotals(Reduce reduce, DType elements, int64_t length)
      : averages_(reduce == Reduce::Mean),
        result_(sum_dtype(elements)),
        dtype_(averages_ ? promote(result_, DType::Float64) : result_),
        unit_(dtype_ == elements ? std::bit_ceil(static_cast<uint64_t>(length)) : 1) {}

  DType dtype() const { return dtype_; }
  Expression terms(const Expression& x) const { return averages_ ? deferred<fn::Divide>(cast(x, dtype_), unit_) : x; }

  /// Only means need the groups' sizes.
  Array finish(std::string_view operation, const Expression& totals, FunctionRef<Array()> sizes) const {
    return evaluate_as(
        operation, averages_ ? deferred<fn::Multiply>(deferred<fn::Divide>(totals, sizes()), unit_) : totals, result_);
  }

 private:
  bool averages_;
  DType result_;
  DType dtype_;
  uint64_t unit_;
};

/// For each position, a number that goes up where a segment starts.
Array segment_keys(const Array& offsets, int64_t length) {
  const Array starts = full(segmenting, {length}, false, DType::Bool, offsets.device);
  index_fill(starts, 0, offsets, true, {.check = false});
  return cumsum(starts, {});
}

/// Counts the elements in each bin, or sums their weights. Those with no such bin are left out.
Array tally(std::string_view operation, const Array& indices, int64_t bins, const Array* weights, DType dtype) {
  const Array flat = view(contiguous(indices), {indices.numel()});
  if (weights == nullptr) {
    const Array counts = full(operation, {bins}, 0, DType::Int64, indices.device);
    if (flat.numel() > 0) backend::run(flat.device, backend::Bincount{flat, counts});
    return cast(counts, dtype);
  }
  check_same_device(operation, indices, *weights);
  if (weights->shape != indices.shape) {
    throw ShapeError(format_text("{}: the weights must have the elements' shape {}, got {}", operation, indices.shape,
                                 weights->shape));
  }
  Array sums = full(operation, {bins}, 0, dtype, indices.device);
  index_add(sums, 0, flat, reshape(*weights, flat.shape), {.check = false});
  return sums;
}

/// Of long integers. It is rounded outwards, so that a range between two of these holds all elements.
double real_extreme(std::string_view operation, End end, const Expression& x) {
  const Array found = extreme(operation, end, x, {});
  const auto rounded = item_of<double>(cast(found, DType::Float64));
  if (std::abs(rounded) < 0x1p53) return rounded;
  const bool is_inside =
      item_of<bool>(end == End::Largest ? compute<fn::Greater>(found, rounded) : compute<fn::Less>(found, rounded));
  return is_inside ? std::nextafter(rounded, (end == End::Largest ? 1 : -1) * std::numeric_limits<double>::infinity())
                   : rounded;
}

Interval range_of(std::string_view operation, const Expression& x) {
  if (is_long_integer(x.dtype()))
    return {real_extreme(operation, End::Smallest, x), real_extreme(operation, End::Largest, x)};
  constexpr ReducerId reducer = reducer_id<reducers::Range>;
  const Array ends = allocate(operation, {2}, traits_of(reducer).value_dtype(x.dtype()), x.description().device);
  const Shape kept = Shape::filled(x.shape().size(), 1);
  run_reduction(operation, reducer, as_pointwise(x),
                std::array{view(narrow(ends, 0, 0, 1), kept), view(narrow(ends, 0, 1, 1), kept)}, {});
  const std::vector<double> found = to_vector<double>(cast(ends, DType::Float64));
  return {found[0], found[1]};
}

/// A density divides by the widths of the bins, so their edges must not round to the same number.
void check_widths(Interval range, int64_t bins, DType dtype) {
  const auto rounded = [&](double end) { return dtype == DType::Float32 ? static_cast<float>(end) : end; };
  const double largest = std::max(std::abs(range.low), std::abs(range.high));
  const int least_exponent =
      (dtype == DType::Float32 ? std::numeric_limits<float>::min_exponent : std::numeric_limits<double>::min_exponent) -
      1;
  const double spacing =
      std::ldexp(1.0, std::max(std::ilogb(largest), least_exponent) + 1 - static_cast<int>(digits_of(dtype)));
  if (rounded(range.high) - rounded(range.low) >= spacing * static_cast<double>(bins)) return;
  throw ValueError(format_text(
      "histogram: {} bins from {} to {} are too narrow for {} edges, so they have no density; give a wider range", bins,
      range.low, range.high, dtype));
}

}  // namespace

void check_reducible(std::string_view operation, Reduce reduce, DType dtype) {
  if (reduce >= Reduce::Min) check_ordered(operation, dtype);
  if (reduce == Reduce::Mean) check_dtype(operation, dtype, kind_of(dtype) >= Kind::Real, "Inexact for a mean");
}

Array segment_reduce(const Expression& x, const Array& offsets, const SegmentOptions& options) {
  const TraceScope traced("segment_reduce");
  const Array& model = x.description();
  if (model.ndim() == 0) throw ShapeError("segment_reduce: a 0-d tensor has no dimension to cut into segments");
  check_reducible(segmenting, options.reduce, model.dtype);
  check_same_device(segmenting, model, offsets);
  const int dim = wrap_dim(segmenting, options.dim, model.ndim());
  const int64_t length = model.shape[dim];
  const Array bounds = check_offsets(segmenting, offsets, length).offsets;
  Shape shape = model.shape;
  shape[dim] = bounds.numel() - 1;
  const Array ends = narrow(bounds, 0, 1, shape[dim]);
  const Array lengths = broadcast_along(compute<fn::Subtract>(ends, narrow(bounds, 0, 0, shape[dim])), dim, shape);

  const GroupTotals groups(options.reduce, model.dtype, length);
  const Array running = scan(segmenting, scanner_for(options.reduce), groups.terms(x), dim, groups.dtype(),
                             broadcast_along(segment_keys(bounds, length), dim, model.shape))
                            .first;
  const Array last =
      gather_along(segmenting, running, dim, broadcast_along(compute<fn::Subtract>(ends, 1), dim, shape));
  const Expression totals = deferred<fn::Where>(
      deferred<fn::Greater>(lengths, 0), last,
      full(segmenting, {}, of_empty_segment(options.reduce, model.dtype), groups.dtype(), model.device));
  return groups.finish(segmenting, totals, [&] { return Array(lengths); });
}

Array count_groups(std::string_view operation, const Array& numbers, int64_t groups) {
  return tally(operation, numbers, groups, nullptr, DType::Int64);
}

Array sum_groups(std::string_view operation, const Array& values, const Array& numbers, int64_t count, Reduce reduce) {
  const GroupTotals groups(reduce, values.dtype, numbers.numel());
  Shape shape = values.shape;
  shape[0] = count;
  const Array totals = full(operation, shape, 0, groups.dtype(), values.device);
  index_add(totals, 0, numbers, materialise(groups.terms(values)), {.check = false});
  return groups.finish(operation, totals,
                       [&] { return broadcast_along(count_groups(operation, numbers, count), 0, shape); });
}

Array bincount(const Expression& x, const Array* weights, const BincountOptions& options) {
  constexpr std::string_view operation = "bincount";
  const TraceScope traced(operation);
  const Shape& shape = x.description().shape;
  check_dtype(operation, x.dtype(), kind_of(x.dtype()) == Kind::Integer, "Integral");
  if (shape.size() != 1)
    throw ShapeError(format_text("bincount: x must have one dimension, but has the shape {}", shape));
  if (options.minlength < 0)
    throw ValueError(format_text("bincount: minlength must be 0 or more, got {}", options.minlength));
  const Array indices = materialise(cast(x, DType::Int64));
  int64_t bins = options.minlength;
  if (shape[0] > 0) {
    // As unsigned, negative integers are the largest.
    const auto largest =
        item_of<uint64_t>(extreme(operation, End::Largest, cast(Expression(indices), DType::UInt64), {}));
    if (largest > highest<int64_t> && is_signed_integer(x.dtype()))
      throw ValueError(format_text("bincount: the elements must be 0 or more, got {}", static_cast<int64_t>(largest)));
    if (largest >= highest<int64_t>) throw ShapeError(format_text("bincount: bins up to {} overflow a size", largest));
    bins = std::max(bins, static_cast<int64_t>(largest) + 1);
  }
  return tally(operation, indices, bins, weights, weights != nullptr ? mean_dtype(weights->dtype) : DType::Int64);
}

Array histogram_edges(const Expression& x, int64_t bins, const HistogramOptions& options) {
  const TraceScope traced("histogram");
  check_ordered("histogram", x.dtype());
  if (bins < 1 || bins == highest<int64_t>)
    throw ValueError(format_text("histogram: there must be 1 bin or more, got {}", bins));
  Interval range = options.range.value_or(Interval{0, 1});
  if (!options.range && x.description().numel() > 0) range = range_of("histogram", x);
  if (!(std::isfinite(range.low) && std::isfinite(range.high) && range.low <= range.high)) {
    throw ValueError(
        format_text("histogram: the range must be finite and ascend, but is from {} to {}", range.low, range.high));
  }
  if (range.low == range.high) range = {range.low - 0.5, range.high + 0.5};
  const DType dtype = histogram_dtype(x.dtype());
  if (dtype == DType::Float32 && !std::isfinite(static_cast<float>(std::max(-range.low, range.high)))) {
    throw ValueError(
        format_text("histogram: the range from {} to {} does not fit in {}", range.low, range.high, dtype));
  }
  if (options.density) check_widths(range, bins, dtype);
  return linspace(range.low, range.high, bins + 1, dtype, x.description().device);
}

Array histogram_edges(const Expression& x, const Array& edges, const HistogramOptions& options) {
  const TraceScope traced("histogram");
  for (const DType dtype : {x.dtype(), edges.dtype}) check_ordered("histogram", dtype);
  check_same_device("histogram", x.description(), edges);
  if (options.range) throw ValueError("histogram: give either the edges or a range, not both");
  if (edges.ndim() != 1 || edges.numel() < 2) {
    throw ShapeError(
        format_text("histogram: n bins need n + 1 edges in one dimension, but the shape is {}", edges.shape));
  }
  const int64_t bins = edges.numel() - 1;
  if (!item_of<bool>(all(deferred<fn::LessEqual>(narrow(edges, 0, 0, bins), narrow(edges, 0, 1, bins)), {})))
    throw ValueError("histogram: the edges must ascend, and be no NaN");
  if (options.density &&
      item_of<bool>(any(deferred<fn::Equal>(narrow(edges, 0, 0, bins), narrow(edges, 0, 1, bins)), {})))
    throw ValueError("histogram: a bin between equal edges has no density");
  return clone(edges);
}

Array histogram(const Expression& x, const Array& edges, const Array* weights, const HistogramOptions& options) {
  const TraceScope traced("histogram");
  if (weights != nullptr) check_ordered("histogram", weights->dtype);
  const int64_t bins = edges.numel() - 1;
  const Array lower = narrow(edges, 0, 0, bins);
  const Array values = materialise(x);
  const DType dtype = histogram_dtype(x.dtype());
  const auto by_searching = [&] {
    const Array indices = searchsorted(lower, values, {.right = true});
    compute_into<fn::Where>(indices, deferred<fn::LessEqual>(values, select(edges, 0, bins)),
                            deferred<fn::Subtract>(indices, 1), -1);
    return tally("histogram", indices, bins, weights, dtype);
  };
  const auto counted = [&] {
    const Array counts = full("histogram", {bins}, 0, DType::Int64, values.device);
    backend::run(values.device, backend::Histogram{values, contiguous(cast(edges, DType::Float64)), counts});
    return cast(counts, dtype);
  };
  const bool fits_doubles = !is_long_integer(values.dtype) && !is_long_integer(edges.dtype);
  Array hist =
      weights == nullptr && fits_doubles && values.numel() > 0 && is_contiguous(values) ? counted() : by_searching();
  if (options.density) {
    const Expression widths = deferred<fn::Difference>(
        narrow(edges, 0, 1, bins), kind_of(edges.dtype) == Kind::Real ? cast(lower, DType::Float64) : lower);
    compute_into<fn::Divide>(hist, deferred<fn::Divide>(hist, sum(hist, {})), widths);
  }
  return hist;
}

}  // namespace wick::detail
