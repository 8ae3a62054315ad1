// What the tests of wick::distributed share. Every rank draws the same whole tensor, and takes its own rows.
#pragma once

#include "support/testing.h"

import wick.distributed;

template <class D>
D device_of(const World& world) {
  if constexpr (std::same_as<D, Cuda>) {
    return world.gpu();
  } else {
    return {};
  }
}

/// Where each rank's rows start: evenly, at random, or all on one rank.
inline std::vector<int64_t> draw_starts(Draw& draw, const World& world, int64_t rows) {
  const int64_t kind = draw.integer(0, 3);
  const int64_t owner = draw.integer(0, world.size() - 1);
  std::vector<int64_t> starts{0};
  for (int rank = 1; rank < world.size(); ++rank) {
    starts.push_back(kind == 0 ? rows * rank / world.size()
                               : (kind == 1 ? (rank > owner ? rows : 0) : draw.integer(0, rows)));
  }
  starts.push_back(rows);
  std::ranges::sort(starts);
  return starts;
}

template <class D>
AnySharded<D> spread(Draw& draw, const AnyTensor<>& whole) {
  const World world;
  const std::vector<int64_t> starts = draw_starts(draw, world, whole.size(0));
  const AnyTensor<> rows = whole[Slice{starts[world.rank()], starts[world.rank() + 1]}];
  return shard(world, rows.to(device_of<D>(world)));
}

/// The shape, the type and the bytes of each element.
template <TensorLike X>
auto bits(const X& x) {
  std::string all = std::format("{} {} ", x.shape(), x.dtype());
  for (const std::string& element : host_bytes(x.to(Cpu{}))) all += element;
  return all;
}

/// Checks that each rank has the same bits.
template <TensorLike X>
void check_same_everywhere(const X& x) {
  const World world;
  const auto all = all_gather(world, x.to(Cpu{}).unsqueeze(0));
  for (int rank = 0; rank < world.size(); ++rank) CHECK(bits(all[rank]) == bits(x));
}

/// The bytes that this rank sends in the work.
inline int64_t bytes_sent(const std::function<void()>& work) {
  const int64_t before = World{}.traffic().sent;
  work();
  return World{}.traffic().sent - before;
}

/// With many ties, and for real numbers both zeros, the infinities and NaNs of either sign.
inline AnyTensor<> awkward(Draw& draw, const Shape& shape, DType dtype) {
  Values drawn = draw.integer(0, 1) == 0 || dtype < DType::Float16 ? draw.values(shape.numel(), dtype)
                                                                   : draw.fractions(shape.numel(), dtype);
  const int64_t rarity = draw.one_of<int64_t>({2, 20, 1000000});
  for (Wide& value : drawn) {
    if (dtype >= DType::Float16 && draw.integer(0, rarity) == 0)
      value = draw.one_of<double>({0.0, -0.0, inf, -inf, not_a_number, -not_a_number});
  }
  if (draw.integer(0, 7) == 0 && !drawn.empty()) std::ranges::fill(drawn, drawn.front());
  return draw.strided(drawn, shape, dtype);
}
