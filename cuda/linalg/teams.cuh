// The teams of GPU threads that share one small matrix. Each is a whole block.
#pragma once

#include "backend/small/lu.h"
#include "runtime/warp.cuh"

namespace wick::detail::cuda {

struct BlockTeam {
  static constexpr int lanes = warp_threads;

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

/// For matrices of up to 32 rows and columns.
struct WarpTeam {
  static constexpr int lanes = warp_threads;

  __device__ __forceinline__ static int size() { return warp_threads; }
  __device__ __forceinline__ static int rank() { return threadIdx.x; }
  __device__ __forceinline__ static void sync() { __syncwarp(); }

  template <class T>
  __device__ __forceinline__ static T sum(T own) {
    return warp_sum(own);
  }
  template <class T>
  __device__ __forceinline__ static T max(T own) {
    return warp_max(own);
  }
};

/// As the general `factor_lu`, but each lane keeps a row in registers, and rows trade only their numbers.
template <class T>
__device__ __forceinline__ void factor_lu(WarpTeam team, small::Local<T> a, small::Local<int32_t> pivots) {
  using small::operator-;
  using small::operator*;
  using small::operator/;
  constexpr int pack_size = 16 / sizeof(T);
  struct alignas(16) Pack {
    T entries[pack_size];
  };
  __shared__ Pack pivot_rows[2][warp_threads / pack_size];
  Pack packs[warp_threads / pack_size];
  const auto entry = [&](int column) -> T& { return packs[column / pack_size].entries[column % pack_size]; };
  int row = team.rank();
#pragma unroll
  for (int column = 0; column < warp_threads; ++column)
    entry(column) = row < a.rows && column < a.columns ? a(row, column) : T{};

#pragma unroll
  for (int step = 0; step < warp_threads; ++step) {
    if (step >= pivots.columns) break;
    const auto size = row >= step ? small::magnitude_bits(small::rough_magnitude(entry(step))) + 1 : 0;
    const auto largest = warp_max(size);
    const int best = warp_min(size == largest ? row : warp_threads);
    row = row == best ? step : (row == step ? best : row);
    Pack* const pivot_row = pivot_rows[step % 2];
    if (row == step) {
      pivots[step] = best + 1;
#pragma unroll
      for (int pack = step / pack_size; pack < warp_threads / pack_size; ++pack) pivot_row[pack] = packs[pack];
    }
    team.sync();
    if (row <= step || largest == 1) continue;
    const T factor = entry(step) = entry(step) / pivot_row[step / pack_size].entries[step % pack_size];
#pragma unroll
    for (int pack = step / pack_size; pack < warp_threads / pack_size; ++pack) {
      const Pack above = pivot_row[pack];
#pragma unroll
      for (int column = pack * pack_size; column < (pack + 1) * pack_size; ++column) {
        if (column > step) entry(column) = entry(column) - factor * above.entries[column % pack_size];
      }
    }
  }
#pragma unroll
  for (int column = 0; column < warp_threads; ++column) {
    if (row < a.rows && column < a.columns) a(row, column) = entry(column);
  }
  team.sync();
}

}  // namespace wick::detail::cuda
