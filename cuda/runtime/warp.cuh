// What the lanes of a warp do together, by shuffles and cooperative groups. All 32 must take part.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "pointwise/arguments.h"

namespace wick::detail::cuda {

inline constexpr uint32_t all_lanes = ~0U;

__device__ __forceinline__ int this_lane() { return threadIdx.x % warp_threads; }
__device__ __forceinline__ int this_warp() { return threadIdx.x / warp_threads; }

__device__ __forceinline__ uint32_t lanes_where(bool condition) { return __ballot_sync(all_lanes, condition); }
__device__ __forceinline__ int first_lane(uint32_t lanes) { return __ffs(lanes) - 1; }
__device__ __forceinline__ int count_earlier(uint32_t lanes) { return __popc(lanes & ((1U << this_lane()) - 1)); }

template <class T>
__device__ __forceinline__ T from_lane(int lane, T value) {
  return __shfl_sync(all_lanes, value, lane);
}

__device__ __forceinline__ auto warp_group() {
  return cooperative_groups::tiled_partition<warp_threads>(cooperative_groups::this_thread_block());
}

template <class T>
__device__ __forceinline__ T warp_min(T value) {
  return reduce(warp_group(), value, cooperative_groups::less<T>());
}

template <class T>
__device__ __forceinline__ T warp_max(T value) {
  return reduce(warp_group(), value, cooperative_groups::greater<T>());
}

template <class T>
__device__ __forceinline__ T warp_sum(T value) {
  return reduce(warp_group(), value, cooperative_groups::plus<T>());
}

__device__ __forceinline__ uint32_t warp_or(uint32_t value) {
  return reduce(warp_group(), value, cooperative_groups::bit_or<uint32_t>());
}

template <class T>
__device__ __forceinline__ T sum_of_earlier_lanes(T value) {
  return exclusive_scan(warp_group(), value);
}

}  // namespace wick::detail::cuda
