module;

#include <algorithm>
#include <format>
#include <span>
#include <string>
#include <vector>

#include "backend/distributed.h"
#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"

module wick.distributed;

import :steps;

namespace wick {

void World::barrier() const { ranks_->agree({"barrier", {}, {}, {}}); }

Cuda World::gpu() const {
  const Cuda gpu{ranks_->rank_on_host % std::max(Cuda::count(), 1)};
  detail::device_id(gpu);
  return gpu;
}

namespace detail {
namespace {

/// Up to this size for all ranks together, each reduces all the elements, which saves a step.
constexpr int64_t most_bytes_in_one_step = 1 << 16;

void check_rows(const Array& x) {
  if (x.ndim() == 0) throw ShapeError("a 0-d tensor has no rows");
}

/// The ranks' parts follow each other. wick's own reductions have every type, NaN's rules, and an order that repeats.
template <class D>
AnyTensor<D> reduce_parts(const World& world, const AnyTensor<D>& parts, Reduce reduce) {
  const AnyTensor<D> lines = parts.view({world.size(), parts.numel() / world.size()});
  const ReduceOptions over_ranks{.dims = {0}};
  if (reduce == Reduce::Min || reduce == Reduce::Max)
    return reduce == Reduce::Min ? amin(lines, over_ranks) : amax(lines, over_ranks);
  if (reduce == Reduce::Mean) return mean(lines, over_ranks);
  return cast(reduce == Reduce::Sum ? sum(lines, over_ranks) : prod(lines, over_ranks), parts.dtype());
}

template <class D>
AnyTensor<D> reduce_own_rows(const World& world, const AnyTensor<D>& x, const Starts& starts, Reduce reduce) {
  Shape shape = x.shape();
  shape[0] = starts.count(world.rank());
  const Starts incoming = Starts::balanced(shape[0] * world.size(), world.size());
  return reduce_parts(world, AnyTensor<D>(exchange(world, x.erased(), starts, incoming)), reduce).view(shape);
}

}  // namespace

template <class D>
AnyTensor<D> combine(const World& world, const AnyTensor<D>& x, Reduce reduce) {
  if (world.size() == 1) return x.clone();
  const AnyTensor<D> flat = x.reshape({x.numel()});
  if (x.numel() * size_of(x.dtype()) <= most_bytes_in_one_step / world.size()) {
    const Starts starts = Starts::balanced(x.numel() * world.size(), world.size());
    return reduce_parts(world, AnyTensor<D>(gather_rows(world, flat.erased(), starts)), reduce).view(x.shape());
  }
  const Starts starts = Starts::balanced(x.numel(), world.size());
  return AnyTensor<D>(gather_rows(world, reduce_own_rows(world, flat, starts, reduce).erased(), starts))
      .view(x.shape());
}

template <class D>
Array Collectives<D>::all_reduce(const World& world, const Expression& x, const CollectiveOptions& options) {
  return Call(world, "all_reduce").with(x.description(), 0).with("reduce", name_of(options.reduce)).run([&] {
    check_reducible("all_reduce", options.reduce, x.dtype());
    return combine(world, AnyTensor<D>(materialise(x)), options.reduce).erased();
  });
}

template <class D>
Array Collectives<D>::reduce_scatter(const World& world, const Expression& x, const CollectiveOptions& options) {
  return Call(world, "reduce_scatter").with(x.description(), 0).with("reduce", name_of(options.reduce)).run([&] {
    check_reducible("reduce_scatter", options.reduce, x.dtype());
    check_rows(x.description());
    return reduce_own_rows(world, AnyTensor<D>(materialise(x)), Starts::balanced(x.shape()[0], world.size()),
                           options.reduce)
        .erased();
  });
}

template <class D>
Array Collectives<D>::broadcast(const World& world, const Expression& x, int root) {
  const Array type = {.dtype = x.dtype(), .device = x.description().device};
  return Call(world, "broadcast").with(type, 1).with("root", std::to_string(root)).run([&] {
    if (root < 0 || root >= world.size())
      throw IndexError(format_text("the root is {}, but there are {} ranks", root, world.size()));
    const std::string sizes = world.erased().broadcast(
        {reinterpret_cast<const char*>(x.shape().begin()), x.shape().size() * sizeof(int64_t)}, root);
    Shape shape = Shape::filled(static_cast<int>(sizes.size() / sizeof(int64_t)), 0);
    std::ranges::copy(sizes, reinterpret_cast<char*>(shape.begin()));
    if (x.shape() != shape && x.shape().numel() > 0) {
      throw ShapeError(
          format_text("the root has the shape {}, so the others need that or no elements, got {}", shape, x.shape()));
    }
    return copy_from(world, root, world.rank() == root ? materialise(x) : type, shape);
  });
}

template <class D>
Array Collectives<D>::all_gather(const World& world, const Expression& x) {
  return Call(world, "all_gather").with(x.description(), 1).run([&] {
    const Shards rows = shards_of(world, x.shape().empty() ? unsqueeze(materialise(x), 0) : materialise(x));
    return gather_rows(world, rows.local, rows.starts);
  });
}

template <class D>
Array Collectives<D>::all_to_all(const World& world, const Expression& x, std::span<const int64_t> rows_for_each_rank) {
  return Call(world, "all_to_all").with(x.description(), 1).run([&] {
    check_rows(x.description());
    if (std::ssize(rows_for_each_rank) != world.size() || std::ranges::min(rows_for_each_rank) < 0)
      throw ValueError(format_text("each of the {} ranks needs a count of rows, of 0 or more", world.size()));
    const Starts outgoing = Starts::of_counts(rows_for_each_rank);
    if (outgoing.total() != x.shape()[0]) {
      throw ShapeError(
          format_text("the counts add up to {} rows, but x has the shape {}", outgoing.total(), x.shape()));
    }
    return exchange(world, materialise(x), outgoing, incoming_rows(world, outgoing));
  });
}

template <class D>
Shards Sharding<D>::shard(const World& world, const Expression& rows) {
  return Call(world, "shard").with(rows.description(), 1).run([&] {
    check_rows(rows.description());
    return shards_of(world, materialise(rows));
  });
}

template <class D>
Shards Sharding<D>::map(const Shards& x, FunctionRef<Array()> work) {
  return Call(x.world, "map").with(x).run([&] {
    Array rows = work();
    if (rows.ndim() == 0 || rows.shape[0] != x.local.shape[0]) {
      throw ShapeError(format_text("the work must keep the rows, but turns {} into {}; for other rows, call shard",
                                   x.local.shape, rows.shape));
    }
    return Call(x.world, "map").with(rows, 1).run([&] { return Shards{x.world, rows, x.starts}; });
  });
}

template <class D>
Array Sharding<D>::gather(const Shards& x) {
  return Call(x.world, "gather").with(x).run([&] { return gather_rows(x.world, x.local, x.starts); });
}

template <class D>
Shards Sharding<D>::rebalance(const Shards& x) {
  return Call(x.world, "rebalance").with(x).run([&] {
    return with_starts(x, Starts::balanced(x.starts.total(), x.world.size()));
  });
}

template AnyTensor<Cpu> combine(const World&, const AnyTensor<Cpu>&, Reduce);
template AnyTensor<Cuda> combine(const World&, const AnyTensor<Cuda>&, Reduce);
template struct Collectives<Cpu>;
template struct Collectives<Cuda>;
template struct Sharding<Cpu>;
template struct Sharding<Cuda>;

}  // namespace detail
}  // namespace wick
