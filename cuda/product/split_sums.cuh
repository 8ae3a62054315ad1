// The sums of a tile of 128 x 128 results of a split product, and their way into the result.
#pragma once

#include "runtime/warp.cuh"
#include "split.h"

namespace wick::detail::cuda {

/// The tensor cores truncate their sums, so the product of the high halves moves into a total after so many terms.
inline constexpr int terms_in_group = 32;

/// A thread's sums, as the tensor cores lay them out. Each warp has 16 rows.
struct Accumulator {
  static constexpr int size = tile_lines * tile_lines / sum_threads;
  float values[size];

  __device__ __forceinline__ static int row_of(int index) {
    return this_warp() * 16 + index / 2 % 2 * 8 + this_lane() / 4;
  }
  __device__ __forceinline__ static int column_of(int index) { return index / 4 * 8 + this_lane() % 4 * 2 + index % 2; }
};

/// The factors' first tiles for a tile of the result.
struct Panels {
  const SplitTile* a;
  const SplitTile* b;
};

__device__ __forceinline__ Panels panels_of(const SplitProducts& job, uint32_t number) {
  const TileGrid::Place tile = job.tiles.place(number);
  return {job.a.tiles + (int64_t{tile.matrix} * job.a.panels + tile.a_panel) * job.a.steps,
          job.b.tiles + (int64_t{tile.matrix} * job.b.panels + tile.b_panel) * job.b.steps};
}

__device__ __forceinline__ void store(const SplitProducts& job, TileGrid::Place tile, const Accumulator& total) {
  const Products& products = job.products;
  const LineSummary* const rows = job.a.lines + int64_t{tile.matrix} * job.a.panels * tile_lines;
  const LineSummary* const columns = job.b.lines + int64_t{tile.matrix} * job.b.panels * tile_lines;
  float* const matrix = reinterpret_cast<float*>(products.c.data) + products.offsets(tile.matrix).c;
  const auto row_of = [&](int index) { return tile.a_panel * tile_lines + Accumulator::row_of(index); };
  const auto column_of = [&](int index) { return tile.b_panel * tile_lines + Accumulator::column_of(index); };
  // All loads come before the stores, which the compiler would not move them past.
  Accumulator results;
#pragma unroll
  for (int index = 0; index < Accumulator::size; ++index)
    results.values[index] = total.values[index] * rows[row_of(index)].unit() * columns[column_of(index)].unit();
  const auto for_each_entry = [&](const auto& work) {
#pragma unroll
    for (int index = 0; index < Accumulator::size; ++index) {
      if (row_of(index) < products.rows && column_of(index) < products.columns) {
        work(results.values[index], matrix + int64_t{row_of(index)} * products.c.leading + column_of(index),
             column_of(index));
      }
    }
  };
  if (products.has_terms()) {
    for_each_entry([&](float& result, const float* entry, uint32_t column) {
      result = products.with_terms(result, entry, column);
    });
  }
  for_each_entry([](float result, float* entry, uint32_t /*column*/) { *entry = result; });
}

/// Sets the total aside at the end of a part.
__device__ __forceinline__ void end_step(const SplitProducts& job, int step, Accumulator& total) {
  if ((step + 1) % steps_in_part != 0 || step + 1 == job.a.steps) return;
#pragma unroll
  for (int index = 0; index < Accumulator::size; index += 4) {
    float4* const sum = &job.earlier[blockIdx.x][index / 4][threadIdx.x];
    const float4 part{total.values[index], total.values[index + 1], total.values[index + 2], total.values[index + 3]};
    if (step < steps_in_part) {
      *sum = part;
    } else {
#if __CUDA_ARCH__ >= 900
      atomicAdd(sum, part);  // which lets the thread go on without the old values
#else
      const float4 old = *sum;
      *sum = {old.x + part.x, old.y + part.y, old.z + part.z, old.w + part.w};
#endif
    }
  }
  total = {};
}

/// `low` is the sum of the two small products.
__device__ __forceinline__ void finish(const SplitProducts& job, uint32_t number, Accumulator& total,
                                       const Accumulator& low) {
#pragma unroll
  for (int index = 0; index < Accumulator::size; ++index) total.values[index] += low.values[index] / low_scale;
  if (job.a.steps > steps_in_part) {
#pragma unroll
    for (int index = 0; index < Accumulator::size; index += 4) {
      const auto [first, second, third, fourth] = __ldcg(&job.earlier[blockIdx.x][index / 4][threadIdx.x]);
      total.values[index] += first;
      total.values[index + 1] += second;
      total.values[index + 2] += third;
      total.values[index + 3] += fourth;
    }
  }
  store(job, job.tiles.place(number), total);
}

}  // namespace wick::detail::cuda
