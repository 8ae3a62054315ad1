// The product of split factors on tensor cores that each warp drives alone, as an A100's. A block takes tiles of the
// result in turn, and copies the factors' next tiles into shared memory while it multiplies the present ones.
#include <cuda_pipeline_primitives.h>

#include "mma.cuh"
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

/// A group of terms of the warp's 16 rows.
struct Rows {
  uint4 fragments[2];

  __device__ __forceinline__ Rows(const SplitTile::Halves& halves, int pack) {
    const int line = this_warp() * 16 + this_lane() % 16;
    for (int half = 0; half < 2; ++half)
      fragments[half] = mma::load_matrices(halves[pack + 2 * half + this_lane() / 16][line]);
  }

  /// Adds their product with 8 columns to four sums.
  __device__ __forceinline__ void add_product(float* sums, uint4 columns) const {
    mma::add_product(sums, fragments[0], {columns.x, columns.y});
    mma::add_product(sums, fragments[1], {columns.z, columns.w});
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
      const uint4 high_columns = mma::load_matrices(stage.b.high[pack + this_lane() / 8][line]);
      const uint4 low_columns = mma::load_matrices(stage.b.low[pack + this_lane() / 8][line]);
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
  for (uint32_t number = blockIdx.x; number < job.tasks(); number += gridDim.x) {
    const auto [a, b, steps] = Task::of(job, number);
    Accumulator total{};
    Accumulator low{};
    for (int step = -1; step < steps; ++step) {
      __pipeline_wait_prior(0);
      __syncthreads();
      if (const int next = step + 1; next < steps) {
        fetch(ring[next % stages].a, a[next]);
        fetch(ring[next % stages].b, b[next]);
        __pipeline_commit();
      }
      if (step < 0) continue;
      multiply(ring[step % stages], total, low);
      end_step(job, step, steps, total);
    }
    finish(job, number, steps, total, low);
  }
}

}  // namespace

void multiply_by_warps(const Context& context, const SplitProducts& job) {
  context.launch(split_by_warps_kernel, job.blocks, sum_threads, stages * sizeof(Stage), job);
}

}  // namespace wick::detail::cuda
