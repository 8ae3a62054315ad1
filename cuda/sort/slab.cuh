// A slab is the consecutive keys of a row that a warp holds in registers while it selects. Its lanes lie side by side,
// so loads coalesce, and its padding comes last in the order, so it never displaces a key.
#pragma once

#include "runtime/warp.cuh"
#include "sort.h"

namespace wick::detail::cuda {

using tuning::slab_items;
inline constexpr int chunk_items = tuning::chunk / warp_threads;

/// The columns of a row that take part: all of them, or those in some chunks.
struct Candidates {
  const int64_t* chunks = nullptr;  ///< ascending
  int64_t chunk_count = 0;

  /// Positions count the candidates. Those past the last give a column past the row's end.
  __device__ __forceinline__ int64_t column_at(int64_t position) const {
    if (chunks == nullptr) return position;
    const int64_t chunk = position / tuning::chunk;
    return chunk < chunk_count ? chunks[chunk] * tuning::chunk + position % tuning::chunk : highest<int64_t>;
  }
};

/// Consecutive candidates, with the lanes side by side. Past the row's end it is padded with the last value.
template <class Key, int items = slab_items>
struct Slab {
  static constexpr int size = warp_threads * items;
  static constexpr int chunks = items / chunk_items;

  Wide<Key> keys[items];
  int64_t start;
  int padding = 0;  ///< in this lane

  __device__ __forceinline__ Slab(const SortRows<Key>& job, int64_t row, int64_t first_position,
                                  Candidates candidates = {})
      : start(first_position) {
    const Key* input = job.input + row * job.length + this_lane();
#pragma unroll
    for (int chunk = 0; chunk < chunks; ++chunk) {
      const int64_t column = min(candidates.column_at(start + chunk * tuning::chunk), job.length);
      const int left = static_cast<int>(min(job.length - column, int64_t{tuning::chunk})) - this_lane();
      padding += chunk_items - (left + warp_threads - 1) / warp_threads;
#pragma unroll
      for (int item = 0; item < chunk_items; ++item) {
        const int offset = item * warp_threads;
        keys[chunk * chunk_items + item] = offset < left ? input[column + offset] : job.order.last_value();
      }
    }
#pragma unroll
    for (Wide<Key>& key : keys) key = job.order.encode(key);
  }

  __device__ __forceinline__ int64_t position(int item, int lane) const { return start + item * warp_threads + lane; }

  template <class Predicate>
  __device__ __forceinline__ uint32_t count_in_warp(const Predicate& predicate) const {
    uint32_t count = 0;
#pragma unroll
    for (const Wide<Key> key : keys) count += predicate(key) ? 1 : 0;
    return warp_sum(count);
  }

  __device__ __forceinline__ Wide<Key> least_in_lane(int first_item, int count) const {
    Wide<Key> least = keys[first_item];
#pragma unroll
    for (int item = 1; item < count; ++item) least = min(least, keys[first_item + item]);
    return least;
  }
};

}  // namespace wick::detail::cuda
