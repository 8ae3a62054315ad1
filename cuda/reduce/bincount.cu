// A histogram by atomics, with a private copy of the first bins in each block's shared memory. The counts are integers,
// so their order changes nothing.
#include "backend/reduce.h"
#include "runtime/context.h"

namespace wick::detail::cuda {
namespace {

constexpr int threads = 512;
constexpr int items = 4;
constexpr int64_t most_shared_bins = 8192;
constexpr int64_t indices_in_block = 32768;

/// A block counts the first bins in shared memory, so that crowded ones cost few of the slower atomics.
__global__ void __launch_bounds__(threads)
    count_kernel(const uint64_t* indices, int64_t size, unsigned long long* counts, uint64_t bins, int shared_bins) {
  extern __shared__ uint32_t own_counts[];
  for (int bin = threadIdx.x; bin < shared_bins; bin += threads) own_counts[bin] = 0;
  __syncthreads();
  const int64_t end = min(size, (blockIdx.x + 1) * indices_in_block);
  for (int64_t first = blockIdx.x * indices_in_block + threadIdx.x; first < end; first += items * threads) {
    uint64_t loaded[items];
#pragma unroll
    for (int item = 0; item < items; ++item)
      loaded[item] = first + item * threads < end ? indices[first + item * threads] : bins;
#pragma unroll
    for (const uint64_t bin : loaded) {
      if (bin < shared_bins) {
        atomicAdd(&own_counts[bin], 1);
      } else if (bin < bins) {
        atomicAdd(&counts[bin], 1);
      }
    }
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < shared_bins; bin += threads) {
    if (own_counts[bin] > 0) atomicAdd(&counts[bin], own_counts[bin]);
  }
}

}  // namespace

template <>
void run(Context& context, const backend::Bincount& job) {
  const auto& [indices, counts] = job;
  const auto shared_bins = static_cast<int>(std::min(counts.numel(), most_shared_bins));
  context.launch(count_kernel, ceil_div(indices.numel(), indices_in_block), threads, shared_bins * sizeof(uint32_t),
                 indices.as<uint64_t>(), indices.numel(), counts.as<unsigned long long>(), counts.numel(), shared_bins);
}

template <>
void run(Context& /*context*/, const backend::Histogram& job) {
  job.by_searching();
}

}  // namespace wick::detail::cuda
