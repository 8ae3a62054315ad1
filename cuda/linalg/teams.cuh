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

/// A warp or a part of one, for matrices of up to `capacity` rows and columns.
template <int width, int capacity = width>
struct WarpTeam {
  static constexpr int lanes = width;
  static constexpr bool has_thread_for_each = capacity <= width;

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
  constexpr int pack_size = 16 / sizeof(T);
  struct alignas(16) Pack {
    T entries[pack_size];
  };
  __shared__ Pack pivot_rows[warp_threads / width][2][width / pack_size];
  Pack packs[width / pack_size];
  const auto entry = [&](int column) -> T& { return packs[column / pack_size].entries[column % pack_size]; };
  int row = team.rank();
#pragma unroll
  for (int column = 0; column < width; ++column)
    entry(column) = row < a.rows && column < a.columns ? a(row, column) : T{};

#pragma unroll
  for (int step = 0; step < width; ++step) {
    if (step >= pivots.columns) break;
    const auto size = row >= step ? small::magnitude_bits(small::rough_magnitude(entry(step))) + 1 : 0;
    const auto largest = team.max(size);
    const int best = -team.max(size == largest ? -row : -width);
    row = row == best ? step : (row == step ? best : row);
    Pack* const pivot_row = pivot_rows[width == warp_threads ? 0 : threadIdx.x / width][step % 2];
    if (row == step) {
      pivots[step] = best + 1;
#pragma unroll
      for (int pack = step / pack_size; pack < width / pack_size; ++pack) pivot_row[pack] = packs[pack];
    }
    team.sync();
    if (row <= step || largest == 1) continue;
    const T factor = entry(step) = entry(step) / pivot_row[step / pack_size].entries[step % pack_size];
#pragma unroll
    for (int pack = step / pack_size; pack < width / pack_size; ++pack) {
      const Pack above = pivot_row[pack];
#pragma unroll
      for (int column = pack * pack_size; column < (pack + 1) * pack_size; ++column) {
        if (column > step) entry(column) = entry(column) - factor * above.entries[column % pack_size];
      }
    }
  }
#pragma unroll
  for (int column = 0; column < width; ++column) {
    if (row < a.rows && column < a.columns) a(row, column) = entry(column);
  }
  team.sync();
}

}  // namespace wick::detail::cuda
