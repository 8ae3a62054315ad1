// The product of split factors. A block takes tiles of 128 x 128 results in turn. One thread copies the factors' tiles
// into a ring in shared memory, and two warpgroups multiply 64 rows each. The tensor cores truncate their sums, so the
// product of the high halves moves into a float total after each 64 terms, while the two small products run.
#include <cuda/ptx>

#include "split.h"
#include "wgmma.cuh"

namespace wick::detail::cuda {
namespace {

namespace ptx = ::cuda::ptx;
using wgmma::Accumulator;

constexpr int stages = 3;
constexpr int consumer_groups = tile_lines / wgmma::rows;
constexpr int kernel_threads = (1 + consumer_groups) * wgmma::threads;

/// The blocks that run at once cover so many panels of a, and about as many of b, and share them in the L2 cache.
constexpr int panels_in_band = 12;

struct Stage {
  SplitTile a;
  SplitTile b;
  alignas(128) uint64_t filled;
  uint64_t drained;
};

struct RingPosition {
  int stage = 0;
  uint32_t parity = 0;

  __device__ __forceinline__ void advance() {
    if (++stage < stages) return;
    stage = 0;
    parity ^= 1;
  }
};

__device__ __forceinline__ void wait_for(uint64_t& barrier, uint32_t parity) {
  while (!ptx::mbarrier_try_wait_parity(&barrier, parity)) {
  }
}

struct Tile {
  uint32_t matrix;
  uint32_t a_panel;
  uint32_t b_panel;
};

struct SplitProducts {
  Products products;
  SplitFactor a;
  SplitFactor b;
  uint32_t tiles;

  __device__ __forceinline__ Tile tile(uint32_t number) const {
    const uint32_t in_matrix = number % (a.panels * b.panels);
    const uint32_t first = in_matrix / (panels_in_band * b.panels) * panels_in_band;
    const uint32_t height = min(panels_in_band, a.panels - first);
    const uint32_t in_band = in_matrix - first * b.panels;
    return {number / (a.panels * b.panels), first + in_band % height, in_band / height};
  }
};

__device__ __forceinline__ void produce(const SplitProducts& job, Stage* ring) {
  RingPosition position;
  for (uint32_t number = blockIdx.x; number < job.tiles; number += gridDim.x) {
    const Tile tile = job.tile(number);
    const SplitTile* const a = job.a.tiles + (int64_t{tile.matrix} * job.a.panels + tile.a_panel) * job.a.steps;
    const SplitTile* const b = job.b.tiles + (int64_t{tile.matrix} * job.b.panels + tile.b_panel) * job.b.steps;
    for (int step = 0; step < job.a.steps; ++step, position.advance()) {
      Stage& stage = ring[position.stage];
      wait_for(stage.drained, position.parity ^ 1);  // a new barrier counts as having finished such a phase
      ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &stage.filled,
                                     uint32_t{2 * sizeof(SplitTile)});
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, &stage.a, a + step, uint32_t{sizeof(SplitTile)},
                         &stage.filled);
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, &stage.b, b + step, uint32_t{sizeof(SplitTile)},
                         &stage.filled);
    }
  }
}

__device__ __forceinline__ int first_row_of_group() { return (threadIdx.x / wgmma::threads - 1) * wgmma::rows; }

__device__ __forceinline__ void issue(Accumulator& sum, const SplitTile::Halves& a, const SplitTile::Halves& b,
                                      bool adds) {
  const uint64_t left = wgmma::descriptor(&a[0][first_row_of_group()], sizeof(a[0]));
  const uint64_t right = wgmma::descriptor(&b[0][0], sizeof(b[0]));
#pragma unroll
  for (int term = 0; term < tile_terms; term += wgmma::terms) {
    const uint64_t offset = term / pack_terms * tile_lines;  // in a descriptor's units of 16 bytes
    wgmma::multiply(sum, left + offset, right + offset, adds || term > 0);
  }
}

__device__ __forceinline__ void store(const SplitProducts& job, Tile tile, const Accumulator& total) {
  const Products& products = job.products;
  const LineSummary* const rows = job.a.lines + int64_t{tile.matrix} * job.a.panels * tile_lines;
  const LineSummary* const columns = job.b.lines + int64_t{tile.matrix} * job.b.panels * tile_lines;
  float* const matrix = reinterpret_cast<float*>(products.c.data) + products.offsets(tile.matrix).c;
  const auto row_of = [&](int index) {
    return tile.a_panel * tile_lines + first_row_of_group() + Accumulator::row_of(index);
  };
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

__device__ __forceinline__ void consume(const SplitProducts& job, Stage* ring) {
  const auto release = [](Stage* stage) {
    if (stage != nullptr && threadIdx.x % warpSize == 0) static_cast<void>(ptx::mbarrier_arrive(&stage->drained));
  };
  RingPosition position;
  for (uint32_t number = blockIdx.x; number < job.tiles; number += gridDim.x) {
    Accumulator total{};
    Accumulator high{};
    Accumulator low{};
    Stage* previous = nullptr;
    for (int step = 0; step < job.a.steps; ++step, position.advance()) {
      Stage& stage = ring[position.stage];
      wait_for(stage.filled, position.parity);
      high.pin();
      wgmma::fence();
      issue(high, stage.a.high, stage.b.high, false);
      wgmma::commit();
      issue(low, stage.a.high, stage.b.low, step > 0);
      issue(low, stage.a.low, stage.b.high, true);
      wgmma::commit();
      wgmma::wait<1>();
      high.pin();
      release(previous);
      previous = &stage;
#pragma unroll
      for (int index = 0; index < Accumulator::size; ++index) total.values[index] += high.values[index];
    }
    wgmma::wait<0>();
    low.pin();
    release(previous);
#pragma unroll
    for (int index = 0; index < Accumulator::size; ++index) total.values[index] += low.values[index] / low_scale;
    store(job, job.tile(number), total);
  }
}

__device__ __forceinline__ void add_bias(const Products& products) {
  for (int64_t line = blockIdx.x; line < products.count * products.rows; line += gridDim.x) {
    float* const row = reinterpret_cast<float*>(products.c.data) + products.offsets(line / products.rows).c +
                       line % products.rows * products.c.leading;
    for (int64_t column = threadIdx.x; column < products.columns; column += kernel_threads)
      row[column] += reinterpret_cast<const float*>(products.bias)[column];
  }
}

__global__ void __launch_bounds__(kernel_threads, 1)
    split_product_kernel(const __grid_constant__ SplitProducts job, const Verdict* verdict) {
  extern __shared__ Stage ring[];
  if (verdict->is_plain) {
    if (job.products.bias != nullptr) add_bias(job.products);
    return;
  }
  if (threadIdx.x < stages) {
    ptx::mbarrier_init(&ring[threadIdx.x].filled, 1);
    ptx::mbarrier_init(&ring[threadIdx.x].drained, consumer_groups * wgmma::threads / warpSize);
    ptx::fence_proxy_async();
  }
  __syncthreads();
  // The producer hands its registers to the consumers.
  if (threadIdx.x < wgmma::threads) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == 0) produce(job, ring);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume(job, ring);
  }
}

}  // namespace

void multiply_halves(const Context& context, const Products& products, const SplitFactor& a, const SplitFactor& b,
                     const Verdict* verdict) {
  const auto tiles = static_cast<uint32_t>(products.count * a.panels * b.panels);
  context.launch(split_product_kernel, std::min<int64_t>(tiles, context.gpu().multiprocessors), kernel_threads,
                 stages * sizeof(Stage), {products, a, b, tiles}, verdict);
}

}  // namespace wick::detail::cuda
