// The product of split factors on tensor cores that each warp drives alone, as an A100's. A block takes tiles of the
// result in turn, and copies the factors' next tiles into shared memory while it multiplies the present ones.
#include <cuda_pipeline_primitives.h>

#include "split_sums.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int stages = 2;

struct Stage {
  SplitTile a;
  SplitTile b;
};

__device__ __forceinline__ void fetch(SplitTile& target, const SplitTile& source) {
#pragma unroll
  for (int first = 0; first < sizeof(SplitTile) / sizeof(uint4); first += sum_threads) {
    __pipeline_memcpy_async(reinterpret_cast<uint4*>(&target) + first + threadIdx.x,
                            reinterpret_cast<const uint4*>(&source) + first + threadIdx.x, sizeof(uint4));
  }
}

/// Four matrices of 8 x 8 halves. Each eight lanes name the rows of one.
__device__ __forceinline__ uint4 load_matrices(const uint4& row) {
  uint4 own;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(own.x), "=r"(own.y), "=r"(own.z), "=r"(own.w)
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(&row)))
               : "memory");
  return own;
}

/// A group of terms of the warp's 16 rows.
struct Rows {
  uint4 fragments[2];

  __device__ __forceinline__ Rows(const SplitTile::Halves& halves, int pack) {
    const int line = this_warp() * 16 + this_lane() % 16;
    for (int half = 0; half < 2; ++half)
      fragments[half] = load_matrices(halves[pack + 2 * half + this_lane() / 16][line]);
  }

  /// Adds their product with 8 columns to four sums.
  __device__ __forceinline__ void add_product(float* sums, uint4 columns) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const uint4 a = fragments[half];
      asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
          "{%0, %1, %2, %3};"
          : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
          : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(half == 0 ? columns.x : columns.z),
            "r"(half == 0 ? columns.y : columns.w));
    }
  }
};

__device__ __forceinline__ void multiply(const Stage& stage, Accumulator& total, Accumulator& low) {
#pragma unroll
  for (int pack = 0; pack < tile_terms / pack_terms; pack += terms_in_group / pack_terms) {
    const Rows high_rows(stage.a.high, pack);
    const Rows low_rows(stage.a.low, pack);
#pragma unroll
    for (int first = 0; first < Accumulator::size; first += 4) {
      const int line = first * 2 + this_lane() % 8;
      const uint4 high_columns = load_matrices(stage.b.high[pack + this_lane() / 8][line]);
      const uint4 low_columns = load_matrices(stage.b.low[pack + this_lane() / 8][line]);
      float high[4] = {};
      high_rows.add_product(high, high_columns);
      high_rows.add_product(low.values + first, low_columns);
      low_rows.add_product(low.values + first, high_columns);
#pragma unroll
      for (int index = 0; index < 4; ++index) total.values[first + index] += high[index];
    }
  }
}

__global__ void __launch_bounds__(sum_threads, 1) split_by_warps_kernel(const __grid_constant__ SplitProducts job) {
  extern __shared__ Stage ring[];
  if (*job.is_refused) return;
  for (uint32_t number = blockIdx.x; number < job.tiles.count; number += gridDim.x) {
    const auto [a, b] = panels_of(job, number);
    Accumulator total{};
    Accumulator low{};
    for (int step = -1; step < job.a.steps; ++step) {
      __pipeline_wait_prior(0);
      __syncthreads();
      if (const int next = step + 1; next < job.a.steps) {
        fetch(ring[next % stages].a, a[next]);
        fetch(ring[next % stages].b, b[next]);
        __pipeline_commit();
      }
      if (step < 0) continue;
      multiply(ring[step % stages], total, low);
      end_step(job, step, total);
    }
    finish(job, number, total, low);
  }
}

}  // namespace

void multiply_by_warps(const Context& context, const SplitProducts& job) {
  context.launch(split_by_warps_kernel, job.blocks, sum_threads, stages * sizeof(Stage), job);
}

}  // namespace wick::detail::cuda
