module;

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "backend/distributed.h"
#include "backend/function_id.h"
#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"

module wick.distributed;

import :steps;

namespace wick::detail {
namespace {

/// The dimensions of a reduction, and how its ranks' partial results combine.
template <class D>
class ShardedReduction {
 public:
  ShardedReduction(std::string_view operation, const Shards& x, const Dims& dims, bool keepdim)
      : x_(x), local_(x.local), kept_{.dims = dims, .keepdim = true} {
    const Shape whole = x.shape();
    Shape is_reduced = Shape::filled(whole.size(), dims.empty() ? 1 : 0);
    for (const int64_t dim : dims) is_reduced[wrap_dim(operation, dim, whole.size())] = 1;
    spans_ranks_ = is_reduced[0] == 1 && x.world.size() > 1;
    for (int dim = 0; dim < whole.size(); ++dim) {
      if (is_reduced[dim] == 1) reduced_.push_back(dim);
      length_ *= is_reduced[dim] == 1 ? whole[dim] : 1;
      if (is_reduced[dim] == 0 || keepdim) shape_.push_back(is_reduced[dim] == 1 ? 1 : whole[dim]);
    }
  }

  /// Unless the lines have elements on several ranks, `plain` gives each rank's part of the result.
  template <class Plain, class Combined>
  Array reduce(const Plain& plain, const Combined& combined) const {
    if (!spans_ranks_ || x_.shape().numel() == 0) {
      if (x_.world.size() == 1) return plain(local_).erased();
      if (!spans_ranks_) return gather_rows(x_.world, plain(local_).erased(), x_.starts);
      return plain(AnyTensor<D>(allocate_rows(x_.local, x_.starts.total()))).erased();
    }
    return combined().view(shape_).erased();
  }

  AnyTensor<D> total(bool averages) const {
    const DType dtype = averages ? mean_dtype(local_.dtype()) : sum_dtype(local_.dtype());
    if (kind_of(dtype) < Kind::Real) return combine(x_.world, sum(local_, kept_), Reduce::Sum);
    const double divisor = averages ? static_cast<double>(length_) : 1;
    const AnyExpr<D> values = widened();
    if (real_dtype(local_.dtype()) != DType::Float64)
      return cast(combine(x_.world, sum(values, kept_), Reduce::Sum) / divisor, dtype);
    // Partial sums of doubles may cancel, and so each goes with its rounding error. They may also overflow although
    // the whole does not, and so each goes in a larger unit too.
    constexpr double unit = 0x1p64;
    const AnyTensor<D> partial = sum(local_, kept_);
    const AnyTensor<D> last_row = zeros_like(AnyTensor<D>(allocate_rows(x_.local, 1)));
    first_elements(last_row).assign(-partial);
    const AnyTensor<D> error = sum(wick::cat({local_, last_row}), kept_);
    const AnyTensor<D> all = combine(x_.world, wick::stack({partial, error, sum(values / unit, kept_)}), Reduce::Sum);
    const AnyExpr<D> whole = lazy(all[0]) + all[1];
    return where(isfinite(whole), whole / divisor, lazy(all[2]) / divisor * unit);
  }

  AnyTensor<D> extreme(Reduce end) const {
    const AnyTensor<D> rows = local_.numel() > 0 ? local_ : losing_row(end);
    return combine(x_.world, end == Reduce::Min ? amin(rows, kept_) : amax(rows, kept_), end);
  }

  /// The squares about each rank's own mean, and those of the means about the whole one.
  AnyTensor<D> variance(double correction) const {
    const int64_t in_each_row = length_ / x_.starts.total();
    const auto own = static_cast<double>(in_each_row * local_.size(0));
    const double divisor = std::max(static_cast<double>(length_) - correction, 0.0);
    // The means count from one element, and so keep their digits however far they are from 0.
    int owner = 0;
    while (x_.starts.count(owner) == 0) ++owner;
    const AnyTensor<D> first = first_elements(own > 0 ? local_ : AnyTensor<D>(allocate_rows(x_.local, 1)));
    const AnyTensor<D> centre(copy_from(x_.world, owner, first.erased(), first.shape()));
    const AnyExpr<D> half_gaps = is_long_integer(local_.dtype())
                                     ? AnyExpr<D>(deferred<fn::Difference>(local_, centre)) / 2
                                     : widened() / 2 - cast(centre, widened().dtype()) / 2;
    const AnyTensor<D> half_mean = own > 0 ? mean(half_gaps, kept_) : sum(half_gaps, kept_);
    const AnyTensor<D> half_of_all = combine(x_.world, half_mean * (own / static_cast<double>(length_)), Reduce::Sum);
    const AnyTensor<D> between = abs(half_mean - half_of_all) * 2 * std::sqrt(own / std::max(divisor, 1.0));
    const AnyTensor<D> within =
        own > 0 ? var(is_long_integer(local_.dtype()) ? lazy(local_) : widened(),
                      {.dims = kept_.dims, .keepdim = true, .correction = own - std::max(divisor, 1.0)})
                : zeros_like(between);
    const AnyTensor<D> squares = combine(x_.world, within + between * between, Reduce::Sum);
    return cast(squares / std::min(divisor, 1.0), norm_dtype(local_.dtype()));
  }

 private:
  AnyTensor<D> first_elements(AnyTensor<D> rows) const {
    for (const int64_t dim : reduced_) rows = rows.narrow(dim, 0, 1);
    return rows;
  }

  AnyExpr<D> widened() const { return cast(lazy(local_), promote(local_.dtype(), DType::Float64)); }

  /// A row that loses to any other.
  AnyTensor<D> losing_row(Reduce end) const {
    const AnyTensor<D> row(allocate_rows(x_.local, 1));
    return row.visit([&]<class T>(const Tensor<T, D>& typed) -> AnyTensor<D> {
      if constexpr (Floating<T>) {
        return typed.assign((end == Reduce::Min ? 1 : -1) * std::numeric_limits<double>::infinity());
      } else if constexpr (Ordered<T>) {
        return typed.assign(end == Reduce::Min ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest());
      } else {
        return typed;
      }
    });
  }

  const Shards& x_;
  AnyTensor<D> local_;
  ReduceOptions kept_;
  Dims reduced_;
  Shape shape_;
  int64_t length_ = 1;
  bool spans_ranks_;
};

template <class Options>
Call& with_dims(Call&& call, const Options& options) {
  return call.with("dims", format_text("{} {}", options.dim ? Dims{*options.dim} : options.dims, options.keepdim));
}

/// `edges` are as the plain call takes them, and `shown` as it gives them.
template <class D>
std::pair<Array, Array> count_in_bins(const Shards& x, const AnyTensor<D>& edges, const AnyTensor<D>& shown,
                                      bool density) {
  // A float holds any count of so many elements.
  constexpr int64_t most_elements = 1 << 24;
  const AnyTensor<D> elements = AnyTensor<D>(x.local).reshape({x.local.numel()});
  const int64_t bins = edges.numel() - 1;
  const AnyTensor<D> own = zeros<int64_t>({bins}, edges.device());
  for (int64_t start = 0; start < elements.numel(); start += most_elements)
    own += cast<int64_t>(histogram(elements[Slice{start, start + most_elements}], edges).hist);
  const AnyTensor<D> counts = cast(combine(x.world, own, Reduce::Sum), shown.dtype());
  if (!density) return {counts.erased(), shown.erased()};
  // The lower edges are samples of their bins, and give the result its type.
  const AnyTensor<D> samples = cast(edges, kind_of(edges.dtype()) == Kind::Real ? DType::Float64 : edges.dtype());
  return {cast(histogram(samples[Slice{.stop = -1}], edges, counts, {.density = true}).hist, shown.dtype()).erased(),
          shown.erased()};
}

std::string text_of(const HistogramOptions& options) {
  const Interval range = options.range.value_or(Interval{1, 0});
  return format_text("{} to {}, {}", range.low, range.high, options.density);
}

}  // namespace

template <class D>
Array Reductions<D>::reduce(const Shards& x, Reduce reduce, const ReduceOptions& options) {
  constexpr std::array names{"sum", "mean", "", "amin", "amax"};
  const std::string_view operation = names.at(static_cast<size_t>(reduce));
  return with_dims(Call(x.world, operation), options).with(x).run([&] {
    const ShardedReduction<D> lines(operation, x, given_dims(operation, options.dims, options.dim), options.keepdim);
    const auto plain = [&](const AnyTensor<D>& rows) {
      if (reduce >= Reduce::Min) return reduce == Reduce::Min ? amin(rows, options) : amax(rows, options);
      return reduce == Reduce::Sum ? wick::sum(rows, options) : wick::mean(rows, options);
    };
    return lines.reduce(
        plain, [&] { return reduce >= Reduce::Min ? lines.extreme(reduce) : lines.total(reduce == Reduce::Mean); });
  });
}

template <class D>
Array Reductions<D>::var(const Shards& x, const VarianceOptions& options) {
  return with_dims(Call(x.world, "var"), options)
      .with("correction", format_text("{}", options.correction))
      .with(x)
      .run([&] {
        const ShardedReduction<D> lines("var", x, given_dims("var", options.dims, options.dim), options.keepdim);
        return lines.reduce([&](const AnyTensor<D>& rows) { return wick::var(rows, options); },
                            [&] { return lines.variance(options.correction); });
      });
}

template <class D>
std::pair<Array, Array> Reductions<D>::histogram(const Shards& x, int64_t bins, const HistogramOptions& options) {
  return Call(x.world, "histogram").with(x).with("bins", format_text("{}, {}", bins, text_of(options))).run([&] {
    AnyTensor<D> ends(x.local);
    if (x.world.size() > 1) {
      const ShardedReduction<D> all("histogram", x, {}, false);
      const bool needs_ends = !options.range && x.shape().numel() > 0;
      ends = needs_ends ? wick::cat({all.extreme(Reduce::Min), all.extreme(Reduce::Max)}) : ends.narrow(0, 0, 0);
    }
    const auto [hist, edges] = wick::histogram(ends, bins, options);
    return x.world.size() == 1 ? std::pair(hist.erased(), edges.erased())
                               : count_in_bins(x, edges, edges, options.density);
  });
}

template <class D>
std::pair<Array, Array> Reductions<D>::histogram(const Shards& x, const Expression& edges,
                                                 const HistogramOptions& options) {
  return Call(x.world, "histogram").with(x).with(edges.description(), 0).with("bins", text_of(options)).run([&] {
    const AnyTensor<D> given(materialise(edges));
    const AnyTensor<D> local(x.local);
    const auto [hist, shown] = wick::histogram(x.world.size() == 1 ? local : local.narrow(0, 0, 0), given, options);
    if (x.world.size() == 1) return std::pair(hist.erased(), shown.erased());
    agree_on_values(x.world, "histogram", "edges", given.erased());
    return count_in_bins(x, given, shown, options.density);
  });
}

template struct Reductions<Cpu>;
template struct Reductions<Cuda>;

}  // namespace wick::detail
