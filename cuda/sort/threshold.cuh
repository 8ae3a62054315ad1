// Radix selection: the key at the end of a window is found byte by byte, from the highest, by counting digits. After
// each byte, the window ends among the keys that tie with the threshold so far.
#pragma once

#include "slab.cuh"

namespace wick::detail::cuda {

/// Each lane of a warp reads this many of the counts of digits.
inline constexpr int lane_digits = radix / warp_threads;

/// How many keys come before a threshold, and how many tie with it.
template <class Count>
struct Tally {
  Count below = 0;
  Count ties = 0;
};

/// The highest bytes of a key. The window ends after all keys that are below it in those bytes, and the first few
/// that tie with it.
template <class Key, class Count>
class Threshold {
 public:
  __device__ __forceinline__ Threshold(const SortRows<Key>& job, Count nans)
      : wanted_ties_(nans > 0 ? job.length - nans + 1 : job.window.first + job.window.count),
        is_single_(job.window.count == 1) {}

  __device__ __forceinline__ bool is_final() const { return is_final_; }
  __device__ __forceinline__ bool comes_after(Wide<Key> key) const { return key < prefix_; }
  __device__ __forceinline__ bool ties_with(Wide<Key> key) const { return (key & mask_) == prefix_; }

  /// Counts the next digit of each key that ties.
  template <int items>
  __device__ __forceinline__ void count_digits(const Slab<Key, items>& slab, uint32_t* counts) const {
#pragma unroll
    for (const Wide<Key> key : slab.keys) {
      if (ties_with(key)) atomicAdd(&counts[key >> (shift_ - radix_bits) & (radix - 1)], 1);
    }
  }

  /// Takes on, and returns, the digit in which the window ends. A whole warp must call this.
  __device__ __forceinline__ int narrow(const Count* counts) {
    const Count* own = counts + this_lane() * lane_digits;
    Count total = 0;
#pragma unroll
    for (int digit = 0; digit < lane_digits; ++digit) total += own[digit];
    const Count before_lane = sum_of_earlier_lanes(total);
    const int lane = first_lane(lanes_where(before_lane + total >= wanted_ties_));
    wanted_ties_ -= from_lane(lane, before_lane);
    int digit = lane * lane_digits;
    while (counts[digit] < wanted_ties_) wanted_ties_ -= counts[digit++];

    shift_ -= radix_bits;
    prefix_ |= static_cast<Wide<Key>>(digit) << shift_;
    mask_ |= static_cast<Wide<Key>>(radix - 1) << shift_;
    // Lower bytes do not matter once every tie is in the window.
    is_final_ = shift_ == 0 || counts[digit] == (is_single_ ? 1 : wanted_ties_);
    return digit;
  }

  /// Whether a stretch with the tally `own`, which follows those with the tally `before`, has a key in the window.
  __device__ __forceinline__ bool has_winners(Tally<Count> before, Tally<Count> own) const {
    const bool ties_win = before.ties < wanted_ties_;
    return is_single_ ? ties_win && before.ties + own.ties >= wanted_ties_
                      : own.below > 0 || (ties_win && own.ties > 0);
  }

  /// Writes the winners in each warp's slab, and adds all the slabs to `before`. The whole block must call this.
  template <int items>
  __device__ __forceinline__ void write_winners(const SortRows<Key>& job, int64_t row, const Slab<Key, items>& slab,
                                                Candidates candidates, Tally<Count>& before) const {
    __shared__ uint32_t warp_tallies[warp_threads];
    const Tally<Count> own{is_single_ ? 0 : slab.count_in_warp([&](Wide<Key> key) { return comes_after(key); }),
                           slab.count_in_warp([&](Wide<Key> key) { return ties_with(key); })};
    __syncthreads();
    if (this_lane() == 0) warp_tallies[this_warp()] = own.below << 16 | own.ties;
    __syncthreads();
    const auto with_first_warps = [&](int warps) {
      const uint32_t both = warp_sum(this_lane() < warps ? warp_tallies[this_lane()] : 0);
      return Tally<Count>{before.below + (both >> 16), before.ties + (both & 0xffff)};
    };
    const Tally<Count> before_warp = with_first_warps(this_warp());
    before = with_first_warps(blockDim.x / warp_threads);
    if (!has_winners(before_warp, own)) return;

    // Values are fetched in a second step, with many loads in flight.
    const int64_t row_start = row * job.window.count;
    mark_winners(slab, before_warp, job.indices + row_start);
    __syncwarp();
    const Count end = is_single_ ? 1 : place_after({before_warp.below + own.below, before_warp.ties + own.ties});
    for (Count place = place_after(before_warp) + this_lane(); place < end; place += warp_threads) {
      const int64_t column = candidates.column_at(job.indices[row_start + place]);
      job.store(row_start + place, job.input[row * job.length + column], column);
    }
  }

 private:
  __device__ __forceinline__ Count place_after(Tally<Count> before) const {
    return is_single_ ? 0 : before.below + min(before.ties, wanted_ties_);
  }

  template <int items>
  __device__ __forceinline__ void mark_winners(const Slab<Key, items>& slab, Tally<Count> before,
                                               int64_t* positions) const {
    // Bit i is for item i, so that the loop below need not be unrolled, and can skip items.
    uint32_t below = 0;
    uint32_t ties = 0;
#pragma unroll
    for (int item = 0; item < items; ++item) {
      if (comes_after(slab.keys[item])) below |= 1U << item;
      if (ties_with(slab.keys[item])) ties |= 1U << item;
    }
    if (is_single_) below = 0;
    for (uint32_t left = warp_or(below | ties); left != 0; left &= left - 1) {
      const int item = __ffs(left) - 1;
      const bool is_below = below >> item & 1;
      const bool is_tie = ties >> item & 1;
      const uint32_t lanes_below = lanes_where(is_below);
      const uint32_t lanes_tied = lanes_where(is_tie);
      const Count earlier_ties = before.ties + count_earlier(lanes_tied);
      if (is_below || (is_tie && (is_single_ ? earlier_ties + 1 == wanted_ties_ : earlier_ties < wanted_ties_))) {
        positions[place_after({before.below + count_earlier(lanes_below), earlier_ties})] =
            slab.position(item, this_lane());
      }
      before.below += __popc(lanes_below);
      before.ties += __popc(lanes_tied);
    }
  }

  Wide<Key> prefix_ = 0;
  Wide<Key> mask_ = 0;
  int shift_ = 8 * sizeof(Key);
  Count wanted_ties_;
  bool is_single_;
  bool is_final_ = false;
};

/// In an ascending order of floats, where padding is NaN too.
template <class Key, int items>
__device__ __forceinline__ uint32_t count_nans(const SortRows<Key>& job, const Slab<Key, items>& slab) {
  return slab.count_in_warp([&](Wide<Key> key) { return key == job.order.nan_key(); }) - warp_sum(slab.padding);
}

}  // namespace wick::detail::cuda
