// The teams of GPU threads that share one small matrix: a block, a warp, or half of one. Their sums and maxima use
// shuffles in a fixed order, and give every thread the same result.
#pragma once

#include "portable/small/scalar.h"
#include "runtime/warp.cuh"

namespace wick::detail::cuda {

struct BlockTeam {
  static constexpr int lanes = warp_threads;
  static constexpr bool has_thread_for_each = false;

  __device__ __forceinline__ static int size() { return blockDim.x; }
  __device__ __forceinline__ static int rank() { return threadIdx.x; }
  __device__ __forceinline__ static void sync() { __syncthreads(); }

  template <class T>
  __device__ __forceinline__ static T sum(T own) {
    return across_warps(own, T{}, [](T value) { return warp_sum(value); });
  }
  template <class T>
  __device__ __forceinline__ static T max(T own) {
    return across_warps(own, own, [](T value) { return warp_max(value); });
  }
  /// From the lane whose number differs in these bits.
  template <class T>
  __device__ __forceinline__ static T from_xor(int bits, T own) {
    return warp_group().shfl_xor(own, bits);
  }

 private:
  /// `filler` must not change the result.
  template <class T, class InWarp>
  __device__ __forceinline__ static T across_warps(T own, T filler, const InWarp& in_warp) {
    __shared__ T totals[warp_threads];
    T total = in_warp(own);
    if (blockDim.x == warp_threads) return total;
    if (this_lane() == 0) totals[this_warp()] = total;
    __syncthreads();
    total = this_lane() < blockDim.x / warp_threads ? totals[this_lane()] : filler;
    __syncthreads();
    return in_warp(total);
  }
};

/// A warp or a part of one, with a thread for each row and column.
template <int width>
struct WarpTeam {
  static constexpr int lanes = width;
  static constexpr bool has_thread_for_each = true;

  __device__ __forceinline__ static int size() { return width; }
  __device__ __forceinline__ static int rank() { return width == warp_threads ? threadIdx.x : threadIdx.x % width; }
  __device__ __forceinline__ static void sync() { tile().sync(); }

  template <class T>
  __device__ __forceinline__ static T sum(T own) {
    return reduce(tile(), own, cooperative_groups::plus<T>());
  }
  template <class T>
  __device__ __forceinline__ static T max(T own) {
    if constexpr (width == warp_threads) {
      return warp_max(own);
    } else {
      // The hardware's reduction would take the teams of a warp one after the other.
#pragma unroll
      for (int distance = width / 2; distance > 0; distance /= 2)
        own = small::larger(own, tile().shfl_xor(own, distance));
      return own;
    }
  }
  /// The rank of the first thread for which the condition holds, or -1.
  __device__ __forceinline__ static int first_where(bool condition) { return first_lane(tile().ballot(condition)); }
  /// The same for the last, which takes an instruction less.
  __device__ __forceinline__ static int last_where(bool condition) { return 31 - __clz(tile().ballot(condition)); }
  /// A rank of -1 stands for the last thread.
  template <class T>
  __device__ __forceinline__ static T from_thread(int thread, T own) {
    return tile().shfl(own, thread);
  }

 private:
  __device__ __forceinline__ static auto tile() {
    return cooperative_groups::tiled_partition<width>(cooperative_groups::this_thread_block());
  }
};

}  // namespace wick::detail::cuda
