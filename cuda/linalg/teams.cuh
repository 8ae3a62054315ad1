// The teams of GPU threads that share one small matrix.
#pragma once

#include "backend/small/lu.h"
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
    return across_warps(warp_sum(own), [](T a, T b) { return a + b; });
  }
  template <class T>
  __device__ __forceinline__ static T max(T own) {
    return across_warps(warp_max(own), small::larger<T>);
  }

 private:
  template <class T, class Combine>
  __device__ __forceinline__ static T across_warps(T total, const Combine& combine) {
    __shared__ T totals[warp_threads];
    if (blockDim.x == warp_threads) return total;
    if (this_lane() == 0) totals[this_warp()] = total;
    __syncthreads();
    total = totals[0];
#pragma unroll 1
    for (int warp = 1; warp < blockDim.x / warp_threads; ++warp) total = combine(total, totals[warp]);
    __syncthreads();
    return total;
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
  template <class T>
  __device__ __forceinline__ static T from_thread(int thread, T own) {
    return tile().shfl(own, thread);
  }

 private:
  __device__ __forceinline__ static auto tile() {
    return cooperative_groups::tiled_partition<width>(cooperative_groups::this_thread_block());
  }
};

/// As the general `factor_lu`, but each lane keeps a row in registers, and rows trade only their numbers.
template <int width, class T>
__device__ __forceinline__ void factor_lu(WarpTeam<width> team, small::Local<T> a, small::Local<int32_t> pivots) {
  using small::operator-;
  using small::operator*;
  using small::operator/;
  T entries[width];
  int row = team.rank();
#pragma unroll
  for (int column = 0; column < width; ++column)
    entries[column] = row < a.rows && column < a.columns ? a(row, column) : T{};

  int own_pivot = 0;
#pragma unroll
  for (int step = 0; step < width; ++step) {
    if (step >= pivots.columns) break;
    const auto size = row >= step ? small::magnitude_bits(small::rough_magnitude(entries[step])) + 1 : 0;
    const auto largest = team.max(size);
    const unsigned winner = ~team.max(size == largest ? ~static_cast<unsigned>(row * width + team.rank()) : 0);
    const int best = winner / width;
    const int holder = winner % width;
    if (team.rank() == step) own_pivot = best + 1;
    row = row == best ? step : (row == step ? best : row);
    const T pivot = team.from_thread(holder, entries[step]);
    const bool is_below = row > step && largest > 1;
    if (is_below) entries[step] = entries[step] / pivot;
#pragma unroll
    for (int column = step + 1; column < width; ++column) {
      const T above = team.from_thread(holder, entries[column]);
      if (is_below) entries[column] = entries[column] - entries[step] * above;
    }
  }
  if (team.rank() < pivots.columns) pivots[team.rank()] = own_pivot;
#pragma unroll
  for (int column = 0; column < width; ++column) {
    if (row < a.rows && column < a.columns) a(row, column) = entries[column];
  }
  team.sync();
}

}  // namespace wick::detail::cuda
