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

  __device__ __forceinline__ float4 four(int first) const {
    return {values[first], values[first + 1], values[first + 2], values[first + 3]};
  }

  __device__ __forceinline__ static int row_of(int index) {
    return this_warp() * 16 + index / 2 % 2 * 8 + this_lane() / 4;
  }
  __device__ __forceinline__ static int column_of(int index) { return index / 4 * 8 + this_lane() % 4 * 2 + index % 2; }
};

/// A tile of the result, or a slice of its terms. A slice is its block's last task.
struct Task {
  const SplitTile* a;  ///< the first of the factor's tiles
  const SplitTile* b;
  int steps;

  __device__ __forceinline__ static Task of(const SplitProducts& job, uint32_t number) {
    const uint32_t slices = number < job.whole_tiles ? 1 : job.slices;
    const uint32_t whole = min(number, job.whole_tiles);
    const TileGrid::Place tile = job.tiles.place(whole + (number - whole) / slices);
    const uint32_t slice = (number - whole) % slices;
    const auto start_of = [&](uint32_t which) {
      return job.a.steps / slices * which + min(which, job.a.steps % slices);
    };
    return {job.a.tiles + (int64_t{tile.matrix} * job.a.panels + tile.a_panel) * job.a.steps + start_of(slice),
            job.b.tiles + (int64_t{tile.matrix} * job.b.panels + tile.b_panel) * job.b.steps + start_of(slice),
            static_cast<int>(start_of(slice + 1) - start_of(slice))};
  }
};

__device__ __forceinline__ void add_four(float* sums, float4 terms) {
  sums[0] += terms.x;
  sums[1] += terms.y;
  sums[2] += terms.z;
  sums[3] += terms.w;
}

/// Which entries of a tile are stored, and where.
enum class Triangle : uint8_t { Both, Lower, Mirrored };

template <Triangle triangle, int count>
__device__ __forceinline__ void store(const SplitProducts& job, TileGrid::Place tile, const float (&sums)[count],
                                      int first) {
  const Products& products = job.products;
  const LineSummary* const rows = job.a.lines + int64_t{tile.matrix} * job.a.panels * tile_lines;
  const LineSummary* const columns = job.b.lines + int64_t{tile.matrix} * job.b.panels * tile_lines;
  float* const matrix = reinterpret_cast<float*>(products.c.data) + products.offsets(tile.matrix).c;
  const auto row_of = [&](int index) { return tile.a_panel * tile_lines + Accumulator::row_of(first + index); };
  const auto column_of = [&](int index) { return tile.b_panel * tile_lines + Accumulator::column_of(first + index); };
  // All loads come before the stores, which the compiler would not move them past.
  float results[count];
#pragma unroll
  for (int index = 0; index < count; ++index)
    results[index] = sums[index] * rows[row_of(index)].unit() * columns[column_of(index)].unit();
  const auto for_each_entry = [&](const auto& work) {
#pragma unroll
    for (int index = 0; index < count; ++index) {
      const uint32_t row = triangle == Triangle::Mirrored ? column_of(index) : row_of(index);
      const uint32_t column = triangle == Triangle::Mirrored ? row_of(index) : column_of(index);
      const bool is_own = triangle == Triangle::Both || (triangle == Triangle::Lower) == (row >= column);
      if (is_own && row < products.rows && column < products.columns)
        work(results[index], matrix + int64_t{row} * products.c.leading + column, column);
    }
  };
  if (products.has_terms()) {
    for_each_entry([&](float& result, const float* entry, uint32_t column) {
      result = products.with_terms(result, entry, column);
    });
  }
  for_each_entry([](float result, float* entry, uint32_t /*column*/) { *entry = result; });
}

/// Stores a thread's sums of a tile, from the one of the index `first` on.
template <int count>
__device__ __forceinline__ void store(const SplitProducts& job, uint32_t number, const float (&sums)[count],
                                      int first) {
  const TileGrid::Place tile = job.tiles.place(number);
  if (!job.tiles.is_lower) return store<Triangle::Both>(job, tile, sums, first);
  store<Triangle::Lower>(job, tile, sums, first);
  store<Triangle::Mirrored>(job, tile, sums, first);
}

/// Sets the total aside at the end of a part.
__device__ __forceinline__ void end_step(const SplitProducts& job, int step, int steps, Accumulator& total) {
  if ((step + 1) % steps_in_part != 0 || step + 1 == steps) return;
#pragma unroll
  for (int index = 0; index < Accumulator::size; index += 4) {
    float4* const sum = &job.earlier[blockIdx.x][index / 4][threadIdx.x];
    const float4 part = total.four(index);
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
__device__ __forceinline__ void finish(const SplitProducts& job, uint32_t number, int steps, Accumulator& total,
                                       const Accumulator& low) {
#pragma unroll
  for (int index = 0; index < Accumulator::size; ++index) total.values[index] += low.values[index] / low_scale;
  if (steps > steps_in_part) {
#pragma unroll
    for (int index = 0; index < Accumulator::size; index += 4)
      add_four(total.values + index, __ldcg(&job.earlier[blockIdx.x][index / 4][threadIdx.x]));
  }
  if (number < job.whole_tiles) return store(job, number, total.values, 0);
#pragma unroll
  for (int index = 0; index < Accumulator::size; index += 4)
    job.earlier[blockIdx.x][index / 4][threadIdx.x] = total.four(index);
}

}  // namespace wick::detail::cuda
