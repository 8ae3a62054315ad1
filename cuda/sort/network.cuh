// A bitonic sorting network on 32-bit words in registers.
//
// Two sorted runs are merged by comparing each word with its mirror image in the other run, and then words at half
// the distance, a quarter, and so on. A thread that holds consecutive words ("blocked") can do the short distances by
// itself, and one that holds every 32nd word of its warp ("striped") the longer ones, so warps switch between the two.
// Every comparison moves the smaller word forward, so the warps that a row lacks to a power of two can be thought of
// as holding infinities, and need not exist.
#pragma once

#include "runtime/warp.cuh"

namespace wick::detail::cuda {

inline constexpr int thread_slots = warp_threads;
inline constexpr int warp_slots = warp_threads * thread_slots;
using Words = uint32_t[thread_slots];

/// A tile in shared memory, with gaps so that neither blocked nor striped accesses of a warp share a bank.
template <class T>
struct SharedTile {
  T* data;

  static __host__ __device__ constexpr uint32_t padded(uint32_t slot) { return slot + slot / thread_slots; }

  __device__ __forceinline__ T& operator[](uint32_t slot) const { return data[padded(slot)]; }
  __device__ __forceinline__ T& blocked(int item) const { return data[threadIdx.x * padded(thread_slots) + item]; }
  __device__ __forceinline__ T& own_gap() const { return blocked(thread_slots); }
  __device__ __forceinline__ T& striped(int warp, int item, int lane) const {
    return data[warp * padded(warp_slots) + item * padded(thread_slots) + lane];
  }
};

class Network {
 public:
  /// `row_slots` is a power of two, or fills whole warps.
  __device__ __forceinline__ Network(Words& words, int row_slots, SharedTile<uint32_t> shared)
      : words_(words), row_slots_(row_slots), shared_(shared) {}

  /// Sorts each row of the blocked words. The whole block must call this, and be done with the shared tile.
  __device__ __forceinline__ void sort() const {
    sort_in_thread<thread_slots>();
#pragma unroll 1
    for (int run = thread_slots; run < row_slots_; run *= 2) {
      for_each_item([&](int item) { shared_.blocked(item) = words_[item]; });
      if (run < warp_slots) {
        merge_in_warp<1>(run / thread_slots);
      } else {
        merge_across_warps(run / warp_slots);
      }
      write_striped();
      __syncwarp();
      for_each_item([&](int item) { words_[item] = shared_.blocked(item); });
      compare_from_distance<thread_slots / 2>();
    }
  }

 private:
  static constexpr int last = thread_slots - 1;

  template <class Action>
  static __device__ __forceinline__ void for_each_item(const Action& action) {
#pragma unroll
    for (int item = 0; item < thread_slots; ++item) action(item);
  }

  __device__ __forceinline__ void write_striped() const {
    for_each_item([&](int item) { shared_.striped(this_warp(), item, this_lane()) = words_[item]; });
  }

  /// Compares each item with the one whose number differs in the bits of `flip`.
  template <int flip>
  __device__ __forceinline__ void compare() const {
    for_each_item([&](int item) {
      if (item > (item ^ flip)) return;
      const uint32_t smaller = min(words_[item], words_[item ^ flip]);
      words_[item ^ flip] = max(words_[item], words_[item ^ flip]);
      words_[item] = smaller;
    });
  }

  template <int distance>
  __device__ __forceinline__ void compare_from_distance() const {
    if constexpr (distance > 0) {
      compare<distance>();
      compare_from_distance<distance / 2>();
    }
  }

  template <int run>
  __device__ __forceinline__ void merge_in_thread() const {
    compare<2 * run - 1>();
    compare_from_distance<run / 2>();
  }

  template <int length>
  __device__ __forceinline__ void sort_in_thread() const {
    if constexpr (length > 1) {
      sort_in_thread<length / 2>();
      if (length <= row_slots_) merge_in_thread<length / 2>();
    }
  }

  /// The striped steps of merging runs of `threads`. Reading every second run with the lanes reversed brings mirror
  /// images into one thread. It need not be undone: the blocked steps that follow sort a reversed stretch as well.
  template <int run>
  __device__ __forceinline__ void merge_in_warp(int threads) const {
    if constexpr (2 * run < warp_threads) {
      if (threads > run) return merge_in_warp<2 * run>(threads);
    }
    __syncwarp();
    for_each_item([&](int item) {
      words_[item] = shared_.striped(this_warp(), item, item & run ? last - this_lane() : this_lane());
    });
    __syncwarp();
    merge_in_thread<run>();
  }

  /// The striped steps of merging runs of `warps`.
  __device__ __forceinline__ void merge_across_warps(int warps) const {
    const int row_warps = row_slots_ / warp_slots;
    const int warp_in_row = this_warp() % row_warps;
    const auto compare_with = [&](int flip, const auto& word_of) {
      const int partner = warp_in_row ^ flip;
      const int other = this_warp() - warp_in_row + partner;
      if (partner < warp_in_row) {
        for_each_item([&](int item) { words_[item] = max(words_[item], word_of(other, item)); });
      } else if (partner < row_warps) {
        for_each_item([&](int item) { words_[item] = min(words_[item], word_of(other, item)); });
      }
      __syncthreads();
    };
    __syncthreads();
    for_each_item([&](int item) { words_[item] = shared_.striped(this_warp(), item, this_lane()); });
    compare_with(2 * warps - 1,
                 [&](int warp, int item) { return shared_.striped(warp, last - item, last - this_lane()); });
#pragma unroll 1
    for (int distance = warps / 2; distance > 0; distance /= 2) {
      write_striped();
      __syncthreads();
      compare_with(distance, [&](int warp, int item) { return shared_.striped(warp, item, this_lane()); });
    }
    compare_from_distance<thread_slots / 2>();
  }

  Words& words_;
  int row_slots_;
  SharedTile<uint32_t> shared_;
};

}  // namespace wick::detail::cuda
