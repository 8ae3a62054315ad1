// Finds elements of the whole order by counts alone. The key of each is built up four bits at a time: all ranks count
// their elements below each next digit, and the sums tell which it is. Ties then go to the earlier ranks.
module;

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "backend/distributed.h"
#include "core/array.h"
#include "portable/key_order.h"

module wick.distributed;

import :steps;

namespace wick::detail {
namespace {

constexpr int digit_bits = 4;
constexpr int64_t digits = 1 << digit_bits;

/// How many elements of each ascending line lie below each of its keys, or also at it.
template <class D, class Key>
std::vector<int64_t> count_below(const AnyTensor<D>& lines, const KeyOrder<Key>& order, const std::vector<Key>& keys,
                                 bool counts_ties) {
  const Array values =
      allocate("sort", {lines.size(0), std::ssize(keys) / lines.size(0)}, lines.dtype(), DeviceId::Cpu);
  // Keys below that of minus infinity belong to no value.
  const Key lowest = order.is_real() ? order.zero_key() - order.extreme_magnitude() : 0;
  std::ranges::transform(keys, values.as<Key>(), [&](Key key) { return order.decode(std::max(key, lowest)); });
  return searchsorted(lines, AnyTensor<>(values).to(lines.device()), {.right = counts_ties}).to_vector();
}

template <class D, class Key>
std::vector<Key> find_keys(const World& world, const AnyTensor<D>& lines, const KeyOrder<Key>& order,
                           std::span<const int64_t> positions) {
  std::vector<Key> keys(positions.size());
  std::vector<Key> candidates(keys.size() * (digits - 1));
  for (int shift = 8 * sizeof(Key) - digit_bits; shift >= 0; shift -= digit_bits) {
    for (size_t index = 0; index < candidates.size(); ++index)
      candidates[index] = keys[index / (digits - 1)] | static_cast<Key>((index % (digits - 1) + 1) << shift);
    std::vector<int64_t> below = count_below(lines, order, candidates, false);
    world.erased().all_sum(below);
    for (size_t index = 0; index < candidates.size(); ++index) {
      if (below[index] <= positions[index / (digits - 1)]) keys[index / (digits - 1)] = candidates[index];
    }
  }
  return keys;
}

}  // namespace

template <class D>
std::vector<Cut> find_cuts(const World& world, const AnyTensor<D>& lines, int64_t total,
                           std::span<const int64_t> positions, bool descending) {
  const int64_t length = lines.size(1);
  const AnyTensor<D> numbers = lines.dtype() == DType::Bool ? cast(lines, DType::UInt8) : lines;
  const AnyTensor<D> ascending = descending ? numbers.flip(1) : numbers;
  std::vector<int64_t> from_smallest(positions.begin(), positions.end());
  for (int64_t& position : from_smallest) position = descending ? std::max<int64_t>(total - 1 - position, 0) : position;
  std::vector<Cut> cuts(positions.size());
  visit_order(numbers.dtype(), false, [&]<class Key>(const KeyOrder<Key>& order) {
    const std::vector<Key> keys = find_keys(world, ascending, order, from_smallest);
    const std::vector<int64_t> lower = count_below(ascending, order, keys, false);
    const std::vector<int64_t> upper = count_below(ascending, order, keys, true);
    for (size_t index = 0; index < cuts.size(); ++index) {
      cuts[index].lower = descending ? length - upper[index] : lower[index];
      cuts[index].upper = descending ? length - lower[index] : upper[index];
    }
  });
  std::vector<int64_t> all_lower(cuts.size());
  std::vector<int64_t> earlier_ties(cuts.size());
  std::ranges::transform(cuts, all_lower.begin(), &Cut::lower);
  std::ranges::transform(cuts, earlier_ties.begin(), [](const Cut& cut) { return cut.upper - cut.lower; });
  world.erased().all_sum(all_lower);
  world.erased().sum_earlier(earlier_ties);
  for (size_t index = 0; index < cuts.size(); ++index) {
    Cut& cut = cuts[index];
    const int64_t place = cut.lower + positions[index] - all_lower[index] - earlier_ties[index];
    cut.before = std::clamp(place, cut.lower, cut.upper);
    cut.is_here = place >= cut.lower && place < cut.upper;
  }
  return cuts;
}

template std::vector<Cut> find_cuts(const World&, const AnyTensor<Cpu>&, int64_t, std::span<const int64_t>, bool);
template std::vector<Cut> find_cuts(const World&, const AnyTensor<Cuda>&, int64_t, std::span<const int64_t>, bool);

}  // namespace wick::detail
