// Each rank orders its own rows, the ranks find where the whole order is cut into shards, and each row goes straight
// to its rank. There the runs arrive in the order of their ranks, so a stable sort keeps ties as they were.
module;

#include <algorithm>
#include <format>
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

/// Where the rows of a sorted vector go.
class Route {
 public:
  /// With `keeps_groups`, equal keys go to one rank. That leaves out NaNs, which equal nothing.
  template <class D>
  Route(const Shards& sorted, const AnyTensor<D>& keys, bool descending, bool keeps_groups) : world_(sorted.world) {
    const Starts shares = Starts::balanced(sorted.starts.total(), world_.size());
    std::vector<int64_t> positions;
    for (int rank = 1; rank < world_.size(); ++rank) positions.push_back(shares[rank]);
    const int64_t numbers = keeps_groups ? keys.numel() - count_nonzero(isnan(lazy(keys))).item() : 0;
    std::vector<int64_t> counts;
    int64_t sent = 0;
    for (const Cut& cut : find_cuts(world_, keys.unsqueeze(0), shares.total(), positions, descending)) {
      counts.push_back((cut.upper <= numbers ? cut.lower : cut.before) - sent);
      sent += counts.back();
    }
    counts.push_back(keys.numel() - sent);
    outgoing_ = Starts::of_counts(counts);
    incoming_ = incoming_rows(world_, outgoing_);
  }

  template <class X>
  X send(const X& rows) const {
    return X(exchange(world_, rows.erased(), outgoing_, incoming_));
  }

  template <class X>
  X send_back(const X& rows) const {
    return X(exchange(world_, rows.erased(), incoming_, outgoing_));
  }

 private:
  World world_;
  Starts outgoing_;
  Starts incoming_;
};

void check_vector(const Shards& keys) {
  if (keys.local.ndim() != 1)
    throw ShapeError(format_text("the keys must be a vector, but have the shape {}", keys.shape()));
}

/// The values, in the shards of their keys.
Array rows_for_keys(const Shards& keys, const Shards& values) {
  check_vector(keys);
  if (values.starts.total() != keys.starts.total()) {
    throw ShapeError(
        format_text("the values {} must have a row for each of the keys {}", values.shape(), keys.shape()));
  }
  return with_starts(values, keys.starts).local;
}

/// In double precision. A few columns go at a time, as all would take several times the rows' memory.
template <class D>
KeysAndValues<AnyTensor<D>, AnyTensor<D>> reduce_widened(const AnyTensor<D>& keys, const AnyTensor<D>& rows,
                                                         const ReduceByKeyOptions& options) {
  const DType wide = promote(rows.dtype(), DType::Float64);
  const AnyTensor<D> table = rows.reshape({rows.size(0), row_size(rows.shape())});
  std::vector<AnyTensor<D>> parts;
  AnyTensor<D> distinct;
  for (const AnyTensor<D>& columns : chunk(table, 8, {.dim = 1})) {
    const auto found = reduce_by_key(keys, cast(columns, wide), options);
    distinct = found.keys;
    parts.push_back(found.values);
  }
  Shape shape = rows.shape();
  shape[0] = distinct.numel();
  return {distinct, wick::cat(parts, {.dim = 1}).view(shape)};
}

std::string text_of(const SortOptions& options) { return format_text("{} {}", options.dim, options.descending); }

/// Takes the rank's own sorted rows, and frees them as they go.
template <class D>
std::pair<Shards, Shards> merge(const Shards& x, AnyTensor<D> keys, AnyTensor<D> values, const SortOptions& options) {
  if (x.world.size() > 1) {
    const Route route(x, keys, options.descending, false);
    keys = route.send(keys);
    values = route.send(values);
    auto merged = sort_by_key(keys, values, options);
    keys = std::move(merged.keys);
    values = std::move(merged.values);
  }
  const Starts starts = Starts::balanced(x.starts.total(), x.world.size());
  return {{x.world, keys.erased(), starts}, {x.world, values.erased(), starts}};
}

}  // namespace

template <class D>
std::pair<Shards, Shards> Sorting<D>::sort(const Shards& x, const SortOptions& options) {
  return Call(x.world, "sort").with(x).with("order", text_of(options)).run([&] {
    check_vector(x);
    auto [keys, indices] = wick::sort(AnyTensor<D>(x.local), options);
    if (x.offset() > 0) indices += x.offset();
    AnyTensor<D> values = std::exchange(indices, {});
    return merge(x, std::move(keys), std::move(values), options);
  });
}

template <class D>
std::pair<Shards, Shards> Sorting<D>::sort_by_key(const Shards& keys, const Shards& values,
                                                  const SortOptions& options) {
  return Call(keys.world, "sort_by_key").with(keys).with(values).with("order", text_of(options)).run([&] {
    auto own = wick::sort_by_key(AnyTensor<D>(keys.local), AnyTensor<D>(rows_for_keys(keys, values)), options);
    return merge(keys, std::move(own.keys), std::move(own.values), options);
  });
}

template <class D>
ShardedGroups Sorting<D>::unique(const Shards& x, const UniqueOptions& options) {
  const World& world = x.world;
  const std::string outputs =
      format_text("{} {} {}", options.return_inverse, options.return_counts, options.dim.has_value());
  return Call(world, "unique").with(x).with("outputs", outputs).run([&]() -> ShardedGroups {
    if (options.dim) throw ValueError("the elements of a Sharded are compared singly, with no dim");
    auto own = wick::unique(AnyTensor<D>(x.local), options);
    if (world.size() > 1) {
      const Route route(shards_of(world, own.values.erased()), own.values, false, true);
      const auto merged =
          wick::unique(route.send(own.values), {options.return_inverse || options.return_counts, false});
      own.values = merged.values;
      if (options.return_counts) {
        own.counts = index_add(zeros<int64_t>(own.values.shape(), own.values.device()), 0, merged.inverse,
                               route.send(own.counts));
      }
      if (options.return_inverse) {
        own.inverse =
            take(route.send_back(merged.inverse + shards_of(world, own.values.erased()).offset()), own.inverse);
      }
    }
    const Shards values = shards_of(world, own.values.erased());
    const Starts none = Starts::balanced(0, world.size());
    return {values,
            {world, own.counts.erased(), options.return_counts ? values.starts : none},
            {world, own.inverse.erased(), options.return_inverse ? x.starts : none}};
  });
}

template <class D>
std::pair<Shards, Shards> Sorting<D>::reduce_by_key(const Shards& keys, const Shards& values,
                                                    const ReduceByKeyOptions& options) {
  const World& world = keys.world;
  return Call(world, "reduce_by_key").with(keys).with(values).with("reduce", name_of(options.reduce)).run([&] {
    const AnyTensor<D> own_keys(keys.local);
    const AnyTensor<D> rows(rows_for_keys(keys, values));
    const auto as_shards = [&](const AnyTensor<D>& distinct, const AnyTensor<D>& totals) {
      const Shards groups = shards_of(world, distinct.erased());
      return std::pair(groups, Shards{world, totals.erased(), groups.starts});
    };
    const bool rounds = world.size() > 1 && kind_of(rows.dtype()) >= Kind::Real && options.reduce < Reduce::Min;
    const auto own = rounds ? reduce_widened(own_keys, rows, options) : wick::reduce_by_key(own_keys, rows, options);
    if (world.size() == 1) return as_shards(own.keys, own.values);

    const Route route(shards_of(world, own.keys.erased()), own.keys, false, true);
    const AnyTensor<D> came = route.send(own.keys);
    AnyTensor<D> partials = route.send(own.values);
    if (options.reduce == Reduce::Mean) {
      const Tensor<double, D> counts =
          cast<double>(route.send(wick::unique(own_keys, {.return_inverse = false}).counts));
      const auto totals = wick::reduce_by_key(came, counts).values;
      Shape column = Shape::filled(partials.ndim(), 1);
      column[0] = counts.numel();
      partials *= (counts / take(totals, wick::unique(came, {.return_counts = false}).inverse)).view(column);
    }
    const auto merged =
        wick::reduce_by_key(came, partials, {options.reduce == Reduce::Mean ? Reduce::Sum : options.reduce});
    return as_shards(merged.keys, cast(merged.values, sum_dtype(rows.dtype())));
  });
}

template struct Sorting<Cpu>;
template struct Sorting<Cuda>;

}  // namespace wick::detail
