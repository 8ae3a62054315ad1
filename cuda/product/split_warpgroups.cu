// The product of split factors on Hopper. A block takes tiles of the result in turn. One thread copies the factors'
// tiles into a ring in shared memory, and two warpgroups multiply 64 rows each. They add the product of the high halves
// to their totals while the two small products run.
#include <cuda/ptx>

#include "split_sums.cuh"
#include "wgmma.cuh"

namespace wick::detail::cuda {
namespace {

namespace ptx = ::cuda::ptx;

constexpr int stages = 3;
constexpr int kernel_threads = sum_threads + wgmma::threads;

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

__device__ __forceinline__ void produce(const SplitProducts& job, Stage* ring) {
  RingPosition position;
  for (uint32_t number = blockIdx.x; number < job.tasks(); number += gridDim.x) {
    const auto [a, b, steps] = Task::of(job, number);
    for (int step = 0; step < steps; ++step, position.advance()) {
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

__device__ __forceinline__ void issue(Accumulator& sum, const SplitTile::Halves& a, const SplitTile::Halves& b,
                                      int first, bool adds) {
  const uint64_t left = wgmma::descriptor(&a[0][threadIdx.x / wgmma::threads * wgmma::rows], sizeof(a[0]));
  const uint64_t right = wgmma::descriptor(&b[0][0], sizeof(b[0]));
#pragma unroll
  for (int term = first; term < first + terms_in_group; term += wgmma::terms) {
    const uint64_t offset = term / pack_terms * tile_lines;  // in a descriptor's units of 16 bytes
    wgmma::multiply(sum.values, left + offset, right + offset, adds || term > first);
  }
}

__device__ __forceinline__ void consume(const SplitProducts& job, Stage* ring) {
  const auto release = [](Stage* stage) {
    if (stage != nullptr && threadIdx.x % warpSize == 0) static_cast<void>(ptx::mbarrier_arrive(&stage->drained));
  };
  RingPosition position;
  for (uint32_t number = blockIdx.x; number < job.tasks(); number += gridDim.x) {
    const int steps = Task::of(job, number).steps;
    Accumulator total{};
    Accumulator high{};
    Accumulator low{};
    Stage* previous = nullptr;
    for (int step = 0; step < steps; ++step, position.advance()) {
      Stage& stage = ring[position.stage];
      wait_for(stage.filled, position.parity);
#pragma unroll
      for (int first = 0; first < tile_terms; first += terms_in_group) {
        wgmma::pin(high.values);
        wgmma::fence();
        issue(high, stage.a.high, stage.b.high, first, false);
        wgmma::commit();
        issue(low, stage.a.high, stage.b.low, first, step > 0 || first > 0);
        issue(low, stage.a.low, stage.b.high, first, true);
        wgmma::commit();
        wgmma::wait<1>();
        wgmma::pin(high.values);
        if (first == 0) release(previous);
#pragma unroll
        for (int index = 0; index < Accumulator::size; ++index) total.values[index] += high.values[index];
      }
      previous = &stage;
      end_step(job, step, steps, total);
    }
    wgmma::wait<0>();
    wgmma::pin(low.values);
    release(previous);
    finish(job, number, steps, total, low);
  }
}

__global__ void __launch_bounds__(kernel_threads, 1) split_product_kernel(const __grid_constant__ SplitProducts job) {
  extern __shared__ Stage ring[];
  if (*job.is_refused) return;
  if (threadIdx.x < stages) {
    ptx::mbarrier_init(&ring[threadIdx.x].filled, 1);
    ptx::mbarrier_init(&ring[threadIdx.x].drained, sum_threads / warpSize);
    ptx::fence_proxy_async();
  }
  __syncthreads();
  // The producer hands its registers to the consumers.
  if (threadIdx.x >= sum_threads) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == sum_threads) produce(job, ring);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume(job, ring);
  }
}

}  // namespace

void multiply_by_warpgroups(const Context& context, const SplitProducts& job) {
  context.launch(split_product_kernel, job.blocks, kernel_threads, stages * sizeof(Stage), job);
}

}  // namespace wick::detail::cuda
