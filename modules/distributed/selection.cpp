// Parts of the whole order. Medians and quantiles are found by counts, and the best k by merges up a tree.
module;

#include <algorithm>
#include <cmath>
#include <format>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "backend/distributed.h"
#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"

module wick.distributed;

import :steps;

namespace wick::detail {
namespace {

/// Whether a selection along `dim`, or among all elements, needs more than each rank's own rows.
bool spans_ranks(std::string_view operation, const Shards& x, std::optional<int64_t> dim) {
  return x.world.size() > 1 && (!dim || wrap_dim(operation, *dim, x.local.ndim()) == 0);
}

/// Of a selection that each rank has made in its own rows, which lie along `dim` of the result.
Array joined(const Shards& x, const Array& own, int dim = 0) {
  return x.world.size() == 1 ? own
                             : contiguous(transpose(gather_rows(x.world, transpose(own, 0, dim), x.starts), 0, dim));
}

/// This rank's part of each line along the rows, or of the one line of all elements.
template <class D>
class Lines {
 public:
  Lines(std::string_view operation, const Shards& x, std::optional<int64_t> dim, bool keepdim)
      : x_(x), world_(x.world) {
    const Shape whole = x.shape();
    const int64_t in_row = row_size(whole);
    total = dim ? whole[0] : whole.numel();
    offset = dim ? x.offset() : x.offset() * in_row;
    check_ordered(operation, x.local.dtype);
    check_choice(operation, whole, total);
    const AnyTensor<D> rows(x.local);
    own = dim ? rows.reshape({rows.size(0), in_row}).transpose(0, 1) : rows.reshape({1, rows.numel()});
    for (int other = 0; other < whole.size(); ++other) {
      const bool is_reduced = !dim || other == 0;
      if (!is_reduced || keepdim) shape.push_back(is_reduced ? 1 : whole[other]);
    }
  }

  /// Whether counting would send more than the lines themselves, for so many positions in each.
  bool are_short(int64_t positions) const {
    constexpr int64_t elements_for_position = 256;
    return own.size(0) >= world_.size() && total / world_.size() < elements_for_position * positions;
  }

  /// Some of the lines, whole. They are shared out evenly.
  AnyTensor<D> whole_lines() const {
    const Starts shares = Starts::balanced(own.size(0), world_.size());
    const int64_t count = shares.count(world_.rank());
    std::vector<int64_t> sent;
    std::vector<int64_t> received;
    for (int rank = 0; rank < world_.size(); ++rank) {
      sent.push_back(shares.count(rank) * own.size(1));
      received.push_back(count * x_.starts.count(rank));
    }
    const AnyTensor<D> came(
        exchange(world_, own.reshape({own.numel()}).erased(), Starts::of_counts(sent), Starts::of_counts(received)));
    std::vector<AnyTensor<D>> parts = split(came, received);
    for (AnyTensor<D>& part : parts) part = part.view({count, part.numel() / count});
    return wick::cat(parts, {.dim = 1});
  }

  /// From a row for each of the `whole_lines`.
  AnyTensor<D> of_all_lines(const AnyTensor<D>& rows) const {
    return AnyTensor<D>(gather_rows(world_, rows.erased(), Starts::balanced(own.size(0), world_.size())));
  }

  /// For each line and each of its positions in the whole order, where that is in this rank's `ordered` line, or -1.
  Tensor<int64_t, D> locate(const AnyTensor<D>& ordered, std::span<const int64_t> positions, int64_t in_line) const {
    std::vector<int64_t> places;
    if (!positions.empty()) {
      for (const Cut& cut : find_cuts(world_, ordered, total, positions, false))
        places.push_back(cut.is_here ? cut.before : -1);
    }
    return tensor<int64_t>(places, own.device()).view({own.size(0), in_line});
  }

  /// The elements at the places of all ranks. One has each, so a sum of bits gives it to all.
  AnyTensor<D> pick(const AnyTensor<D>& lines, const Tensor<int64_t, D>& places) const {
    const DType bits = signed_dtype_of(lines.dtype());
    const AnyTensor<D> found = lines.size(1) > 0 ? gather(as(lines, bits), 1, maximum(places, 0)) : cast(places, bits);
    return as(share(found, places), lines.dtype());
  }

  AnyTensor<D> share(const AnyTensor<D>& integers, const Tensor<int64_t, D>& places) const {
    return combine<D>(world_, where(places >= 0, integers, 0), Reduce::Sum);
  }

  /// Where the element at each line's place in this rank's order came from. To sort all lines with their indices would
  /// take several times their memory.
  Tensor<int64_t, D> origins(const Tensor<int64_t, D>& places) const {
    const Tensor<int64_t, D> indices = zeros_like(places);
    const int64_t at_once = std::max<int64_t>(own.size(0) / 16, 1);
    for (int64_t first = 0; first < own.size(0); first += at_once) {
      const Slice part{first, first + at_once};
      const int64_t last = amax(places[part]).item();
      if (last < 0) continue;
      indices[part].assign(at_once == 1 ? kthvalue(own[part], last + 1, {.keepdim = true}).indices
                                        : gather(argsort(own[part]), 1, maximum(places[part], 0)));
    }
    return indices;
  }

  AnyTensor<D> own;  ///< [lines, elements]
  int64_t total;
  int64_t offset;
  Shape shape;  ///< of one element from each line

 private:
  static DType signed_dtype_of(DType dtype) {
    constexpr std::array by_size{DType::Int8, DType::Int16, DType::Int32, DType::Int64};
    return by_size.at(std::countr_zero<uint64_t>(size_of(dtype)));
  }

  static AnyTensor<D> as(const AnyTensor<D>& x, DType dtype) {
    Array same_bits = x.erased();
    same_bits.dtype = dtype;
    return AnyTensor<D>(same_bits);
  }

  const Shards& x_;
  const World& world_;
};

std::string text_of(std::optional<int64_t> dim, bool keepdim) {
  return format_text("{} {}", dim ? std::to_string(*dim) : "all", keepdim);
}

/// The squared distances that one process would have ranked these neighbours by. Their roots can tie where they do not.
template <class D>
AnyTensor<D> squared_distances(const Tensor<double, D>& queries, const AnyTensor<D>& points,
                               const Tensor<int64_t, D>& indices) {
  const auto squares = zeros<double>(indices.shape(), queries.device());
  for (int64_t axis = 0; axis < queries.size(1); ++axis) {
    const auto gaps =
        cast<double>(take(points.select(1, axis), indices, {.check = false})) - queries.narrow(1, axis, 1);
    squares += gaps * gaps;
  }
  return squares;
}

template <class D>
AnyTensor<D> both(const Array& earlier, const Array& later) {
  return wick::cat({AnyTensor<D>(earlier), AnyTensor<D>(later)});
}

/// From the distances, their squares and the indices, to the same on rank 0 with a row for each neighbour.
template <class D>
std::vector<Array> merge_neighbours(const Shards& points, int64_t k, std::initializer_list<AnyTensor<D>> own) {
  std::vector<Array> best;
  for (const AnyTensor<D>& part : own) best.push_back(part.transpose(0, 1).erased());
  Tree(points, k).ascend(best, [&](const std::vector<Array>& later) {
    const auto by_square = argsort(both<D>(best[1], later[1]), {.dim = 0});
    const auto by_distance = argsort(gather(both<D>(best[0], later[0]), 0, by_square), {.dim = 0});
    const auto order = gather(by_square, 0, by_distance[Slice{.stop = k}]);
    for (const int part : {0, 1, 2}) best[part] = gather(both<D>(best[part], later[part]), 0, order).erased();
  });
  return best;
}

}  // namespace

template <class D>
std::pair<Array, Array> Selection<D>::topk(const Shards& x, int64_t k, const TopkOptions& options) {
  return Call(x.world, "topk").with(x).with("k", format_text("{} {} {}", k, options.dim, options.largest)).run([&] {
    const AnyTensor<D> rows(x.local);
    if (!spans_ranks("topk", x, options.dim)) {
      const auto [values, indices] = wick::topk(rows, k, options);
      return std::pair(joined(x, values.erased()), joined(x, indices.erased()));
    }
    if (k < 0 || k > x.starts.total())
      throw ValueError(format_text("k is {}, but must be from 0 to the count of rows, {}", k, x.starts.total()));
    const auto best_of = [&](const AnyTensor<D>& candidates) {
      return wick::topk(candidates, std::min(k, candidates.size(0)), options);
    };
    const auto own = best_of(rows);
    std::vector best{own.values.erased(), (own.indices + x.offset()).erased()};
    Tree(x, k).ascend(best, [&](const std::vector<Array>& later) {
      const auto [values, places] = best_of(both<D>(best[0], later[0]));
      best = {values.erased(), gather(both<D>(best[1], later[1]), 0, places).erased()};
    });
    Shape shape = x.local.shape;
    shape[0] = k;
    const Array values = copy_from(x.world, 0, best[0], shape);
    return std::pair(values, copy_from(x.world, 0, best[1], shape));
  });
}

template <class D>
std::pair<Array, Array> Selection<D>::median(const Shards& x, const ChoiceOptions& options) {
  return Call(x.world, "median").with(x).with("dim", text_of(options.dim, options.keepdim)).run([&] {
    if (!spans_ranks("median", x, options.dim)) {
      const auto [values, indices] = wick::median(AnyTensor<D>(x.local), options);
      const Array all_values = joined(x, values.erased());
      return std::pair(all_values, joined(x, indices.erased()));
    }
    const Lines<D> lines("median", x, options.dim, options.keepdim);
    if (lines.are_short(1)) {
      const auto [values, indices] = wick::median(lines.whole_lines(), {.dim = 1});
      const AnyTensor<D> all_values = lines.of_all_lines(values);
      return std::pair(all_values.view(lines.shape).erased(), lines.of_all_lines(indices).view(lines.shape).erased());
    }
    std::vector<int64_t> positions = count_nonzero(isnan(lazy(lines.own)), {.dims = {1}}).to_vector();
    x.world.erased().all_sum(positions);
    for (int64_t& position : positions) position = position > 0 ? lines.total - position : (lines.total - 1) / 2;
    AnyTensor<D> values = sorted(lines.own);
    const Tensor<int64_t, D> places = lines.locate(values, positions, 1);
    values = lines.pick(values, places);
    return std::pair(values.view(lines.shape).erased(),
                     lines.share(lines.origins(places) + lines.offset, places).view(lines.shape).erased());
  });
}

template <class D>
Array Selection<D>::quantile(const Shards& x, std::span<const double> q, bool is_single,
                             const QuantileOptions& options) {
  std::string fractions = std::to_string(static_cast<int>(options.interpolation));
  for (const double fraction : q) fractions += format_text(" {}", fraction);
  return Call(x.world, "quantile")
      .with(x)
      .with("dim", text_of(options.dim, options.keepdim))
      .with("q", fractions)
      .run([&] {
        const Tensor<double> given = tensor<double>(q).view(is_single ? Shape{} : Shape{q.size()});
        if (!spans_ranks("quantile", x, options.dim))
          return joined(x, wick::quantile(AnyTensor<D>(x.local), given, options).erased(), is_single ? 0 : 1);
        static_cast<void>(wick::quantile(zeros<double>({1}), given));  // which checks them
        const Lines<D> lines("quantile", x, options.dim, options.keepdim);
        const int64_t count = lines.own.size(0);
        Shape shape = lines.shape;
        if (!is_single) shape.insert(0, std::ssize(q));
        if (lines.are_short(2 * std::ssize(q) + 1)) {
          const AnyTensor<D> found =
              wick::quantile(lines.whole_lines(), given.view({q.size()}), {1, false, options.interpolation});
          return lines.of_all_lines(found.transpose(0, 1)).transpose(0, 1).contiguous().view(shape).erased();
        }

        // The plain call finishes the job on the two neighbours of each position. The last element stands in if it is
        // NaN.
        std::vector<double> weights;
        std::vector<int64_t> of_line;
        for (const double fraction : q) {
          double position = fraction * static_cast<double>(lines.total - 1);
          if (options.interpolation == Interpolation::Nearest) position = std::nearbyint(position);
          weights.push_back(position - std::floor(position));
          of_line.insert(of_line.end(), {static_cast<int64_t>(position), static_cast<int64_t>(std::ceil(position))});
        }
        of_line.push_back(lines.total - 1);
        std::vector<int64_t> positions;
        for (int64_t line = 0; line < count; ++line) positions.insert(positions.end(), of_line.begin(), of_line.end());
        const AnyTensor<D> ordered = sorted(lines.own);
        const AnyTensor<> picked = lines.pick(ordered, lines.locate(ordered, positions, std::ssize(of_line))).to(Cpu{});
        const AnyTensor<> last = picked.narrow(1, -1, 1);
        const AnyTensor<> neighbours = where(isnan(last), last, picked);
        const AnyTensor<> result(allocate("quantile", {q.size(), count}, mean_dtype(picked.dtype()), DeviceId::Cpu));
        for (int64_t index = 0; index < std::ssize(q); ++index) {
          result[index].assign(
              wick::quantile(neighbours.narrow(1, 2 * index, 2), weights[index], {1, false, options.interpolation}));
        }

        return result.view(shape).to(lines.own.device()).erased();
      });
}

template <class D>
Array Selection<D>::quantile(const Shards& x, const Expression& q, const QuantileOptions& options) {
  const std::vector<double> fractions = Call(x.world, "quantile").with(q.description(), 0).run([&] {
    check_ordered("quantile", q.dtype());
    if (q.shape().size() > 1)
      throw ShapeError(format_text("q must have one dimension or none, but has the shape {}", q.shape()));
    return to_vector<double>(materialise(cast(q, DType::Float64)));
  });
  return quantile(x, fractions, q.shape().empty(), options);
}

template <class D>
std::pair<Array, Array> Selection<D>::knn(const Expression& queries, const Shards& points, int64_t k) {
  const World& world = points.world;
  return Call(world, "knn").with(queries.description(), 0).with(points).with("k", std::to_string(k)).run([&] {
    const AnyTensor<D> given(materialise(queries));
    const AnyTensor<D> own(points.local);
    if (world.size() == 1) {
      const auto [distances, indices] = wick::knn(given, own, k);
      return std::pair(distances.erased(), indices.erased());
    }
    check_ordered("knn", given.dtype());
    agree_on_values(world, "knn", "queries", given.erased());
    if (k < 0 || k > points.starts.total())
      throw ValueError(format_text("k must be from 0 to the number of points, {}, got {}", points.starts.total(), k));
    const Tensor<double, D> wide = cast<double>(given);
    const auto [distances, indices] = wick::knn(wide, own, std::min(k, own.size(0)));

    const AnyTensor<D> nearest(
        allocate("knn", {given.size(0), k}, mean_dtype(promote(given.dtype(), own.dtype())), points.local.device));
    const auto places = empty<int64_t>(nearest.shape(), own.device());
    // A merge takes ten times the memory of its result.
    const int64_t at_once = std::max(given.size(0) / 8, (1 << 16) / std::max<int64_t>(k, 1)) + 1;
    for (int64_t first = 0; first < given.size(0); first += at_once) {
      const Slice part{first, first + at_once};
      const std::vector<Array> best = merge_neighbours<D>(
          points, k,
          {distances[part], squared_distances(wide[part], own, indices[part]), indices[part] + points.offset()});
      const Shape shape = places[part].shape();
      nearest[part].assign(AnyTensor<D>(copy_from(world, 0, cast(transpose(best[0], 0, 1), nearest.dtype()), shape)));
      places[part].assign(AnyTensor<D>(copy_from(world, 0, transpose(best[2], 0, 1), shape)));
    }
    return std::pair(nearest.erased(), places.erased());
  });
}

template struct Selection<Cpu>;
template struct Selection<Cuda>;

}  // namespace wick::detail
