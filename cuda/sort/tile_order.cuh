// Finds the stable order of the rows of a tile in shared memory.
//
// The network sorts words with a digit of the key on top and the element's slot below, which breaks ties. Narrow keys
// are their own digit. Wide ones are sorted by a sketch, and the few neighbours that share it are then put right by
// insertion. If that would take long, the keys are sorted digit by digit, from the lowest.
#pragma once

#include <cuda/std/bit>

#include "network.cuh"
#include "portable/key_order.h"
#include "tuning.h"

namespace wick::detail::cuda {

/// A short digit that never reverses the order of two keys. It spends its range on the magnitudes that the tile has,
/// as most floats lie within a few binades, and leaves a digit beyond each end for zeros and for infinite masks.
template <class Key>
class Sketch {
 public:
  /// The whole block must call this.
  __device__ __forceinline__ Sketch(const Key (&keys)[thread_slots], const KeyOrder<Key>& order, int bits)
      : order_(order), middle_(1U << (bits - 1)) {
    // Distances from the ends of the ordinary magnitudes. They wrap around for the others, and so leave those out.
    const Key top = order.extreme_magnitude() - 1;
    Key above_one = order.all_ones;
    Key below_top = order.all_ones;
#pragma unroll
    for (const Key key : keys) {
      above_one = min(above_one, order.magnitude(key) - 1);
      below_top = min(below_top, top - order.magnitude(key));
    }
    __shared__ Key of_warps[2][warp_threads];
    above_one = warp_min(above_one);
    below_top = warp_min(below_top);
    if (this_lane() < 2) of_warps[this_lane()][this_warp()] = this_lane() == 0 ? above_one : below_top;
    __syncthreads();
    const int warp = min(this_lane(), static_cast<int>(blockDim.x / warp_threads) - 1);
    const Key smallest = warp_min(of_warps[0][warp]) + 1;
    const Key largest = max(top - min(warp_min(of_warps[1][warp]), top), smallest);

    shift_ = max(::cuda::std::bit_width(largest - smallest) - (bits - 1), 0);
    if (((largest - smallest) >> shift_) + 2 >= middle_) ++shift_;
    const Key step = Key{1} << shift_;
    floor_ = smallest - min(step, smallest);
    ceiling_ = largest + min(step, order.all_ones - largest);
  }

  __device__ __forceinline__ uint32_t operator()(Key key) const {
    const auto steps = static_cast<uint32_t>((min(max(order_.magnitude(key), floor_), ceiling_) - floor_) >> shift_);
    return key < order_.zero_key() ? middle_ - steps : middle_ + steps;
  }

 private:
  const KeyOrder<Key>& order_;
  uint32_t middle_;
  Key floor_;
  Key ceiling_;
  int shift_;
};

/// Each row has `slots`, of which those from `longest` on are padding.
struct RowSlots {
  uint32_t slots;
  uint32_t longest;
};

template <class Key>
class TileOrder {
 public:
  __device__ __forceinline__ TileOrder(SharedTile<Key> bits, SharedTile<uint32_t> sources, RowSlots row,
                                       const KeyOrder<Key>& order)
      : bits_(bits),
        sources_(sources),
        row_(row),
        order_(order),
        slot_bits_(::cuda::std::bit_width(blockDim.x * thread_slots - 1)) {}

  /// Writes, for each slot, the slot of the element that belongs there. The whole block must call this.
  __device__ __forceinline__ void find() const {
    Key keys[thread_slots];
    Words words;
#pragma unroll
    for (int item = 0; item < thread_slots; ++item) keys[item] = order_.encode(bits_.blocked(item));
    if constexpr (sizeof(Key) <= 2) {
      pack(words, [&](int item) { return keys[item]; });
      sort(words);
      publish(words);
      __syncthreads();
    } else {
      const Sketch<Key> sketch(keys, order_, digit_bits());
      pack(words, [&](int item) { return sketch(keys[item]); });
      const bool sketch_will_do = !is_crowded(keys, words);
      if (sketch_will_do) sort(words);
      publish(words);
      if (!sketch_will_do || !repair(words)) sort_by_each_digit();
    }
  }

 private:
  static constexpr int reach = thread_slots / 2;  ///< the farthest that repairing may move an element

  __device__ __forceinline__ uint32_t first_slot() const { return threadIdx.x * thread_slots; }
  __device__ __forceinline__ int digit_bits() const { return 32 - slot_bits_; }
  __device__ __forceinline__ uint32_t slot_mask() const { return (1U << slot_bits_) - 1; }
  __device__ __forceinline__ Key key_at(uint32_t slot) const { return order_.encode(bits_[slot]); }

  __device__ __forceinline__ bool share_digit(uint32_t a, uint32_t b) const { return (a ^ b) <= slot_mask(); }

  template <class DigitOf>
  __device__ __forceinline__ void pack(Words& words, const DigitOf& digit_of) const {
#pragma unroll
    for (int item = 0; item < thread_slots; ++item) {
      words[item] = static_cast<uint32_t>(digit_of(item)) * (slot_mask() + 1) + first_slot() + item;
    }
  }

  __device__ __forceinline__ void sort(Words& words) const { Network(words, row_.slots, sources_).sort(); }

  /// Samples pairs of unsorted elements. If several differ but have one sketch, insertion would have too much to do.
  __device__ __forceinline__ bool is_crowded(const Key (&keys)[thread_slots], const Words& words) const {
    bool is_misled = false;
#pragma unroll
    for (int item = reach; item < thread_slots; ++item) {
      is_misled |= share_digit(words[item - reach], words[item]) & (keys[item - reach] > keys[item]);
    }
    return __syncthreads_count(is_misled) > tuning::most_misled_threads;
  }

  __device__ __forceinline__ void publish(const Words& words) const {
#pragma unroll
    for (int item = 0; item < thread_slots; ++item) sources_.blocked(item) = words[item] & slot_mask();
  }

  /// A step of insertion sort that goes no further back than `limit`. Returns where the element ends up.
  __device__ __forceinline__ uint32_t sink(uint32_t slot, uint32_t limit) const {
    const uint32_t source = sources_[slot];
    const Key key = key_at(source);
    for (; slot > limit && key_at(sources_[slot - 1]) > key; --slot) sources_[slot] = sources_[slot - 1];
    sources_[slot] = source;
    return slot;
  }

  /// A mask of the thread's items that share their digit with the one before, in the same row, and are no padding.
  __device__ __forceinline__ uint32_t find_doubtful(const Words& words, uint32_t first_column) const {
    uint32_t doubtful = 0;
#pragma unroll
    for (int item = 1; item < thread_slots; ++item) {
      if (share_digit(words[item - 1], words[item])) doubtful |= 1U << item;
    }
    const int columns = min(max(static_cast<int>(row_.longest - first_column), 0), thread_slots);
    uint32_t inside_rows = ((uint64_t{1} << columns) - 1) & ~1U;
    // If a thread holds several short rows, the first one's mask repeats for each.
    for (uint32_t width = row_.slots; width < thread_slots; width *= 2) inside_rows |= inside_rows << width;
    return doubtful & inside_rows;
  }

  /// Each thread orders its own slots, and then merges across the border before them. False if that was not enough.
  __device__ __forceinline__ bool repair(const Words& words) const {
    const uint32_t first_column = first_slot() % row_.slots;
    const uint32_t doubtful = find_doubtful(words, first_column);
    // If nearly all of the items share their digit, insertion could take quadratic time. Such a thread fails at the
    // first element that is out of order, and the tile is then sorted digit by digit.
    const uint32_t own_reach = row_.slots > reach && __popc(doubtful) > tuning::most_doubtful_items ? 1 : reach;
    bool is_within_reach = true;
    for (uint32_t items = doubtful; items != 0 && is_within_reach; items &= items - 1) {
      const uint32_t item = __ffs(items) - 1;
      const uint32_t row_start = row_.slots < thread_slots ? item & -row_.slots : 0;
      is_within_reach = first_slot() + item - sink(first_slot() + item, first_slot() + row_start) < own_reach;
    }
    __syncthreads();
    for (uint32_t slot = first_slot(); first_column > 0 && is_within_reach; ++slot) {
      const uint32_t end = sink(slot, first_slot() - reach);
      if (end == slot) break;
      is_within_reach = end > first_slot() - reach && slot + 1 < first_slot() + reach;
    }
    return __syncthreads_and(is_within_reach);
  }

  __device__ __forceinline__ void sort_by_each_digit() const {
#pragma unroll 1
    for (int shift = 0; shift < 8 * sizeof(Key); shift += digit_bits()) {
      uint32_t source_pairs[thread_slots / 2] = {};
      Words words;
      pack(words, [&](int item) {
        source_pairs[item / 2] |= sources_.blocked(item) << (item % 2 * 16);
        return key_at(sources_.blocked(item)) >> shift;
      });
      sort(words);
      // The words name positions in the old order, which the network has overwritten.
#pragma unroll
      for (int item = 0; item < thread_slots; ++item) {
        sources_.blocked(item) = source_pairs[item / 2] >> (item % 2 * 16) & 0xffff;
      }
      __syncthreads();
#pragma unroll
      for (uint32_t& word : words) word = sources_[word & slot_mask()];
      __syncthreads();
      publish(words);
    }
    __syncthreads();
  }

  SharedTile<Key> bits_;
  SharedTile<uint32_t> sources_;
  RowSlots row_;
  const KeyOrder<Key>& order_;
  int slot_bits_;
};

}  // namespace wick::detail::cuda
