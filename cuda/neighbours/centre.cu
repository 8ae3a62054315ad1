// The centre and the spread of a sample of points. A thread finds the rank of its number by counting.
#include "runtime/warp.cuh"
#include "search.h"

namespace wick::detail::cuda {
namespace {

constexpr int samples = 256;

/// Among the block's numbers, with ties in the order of the threads.
__device__ __forceinline__ int rank_in_block(double own) {
  __shared__ double all[samples];
  all[threadIdx.x] = own;
  __syncthreads();
  int rank = 0;
  for (int other = 0; other < samples; ++other)
    rank += (other < threadIdx.x ? all[other] <= own : all[other] < own) ? 1 : 0;
  return rank;
}

/// A block for each axis. `reaches` are the bits of each sample's largest distance from a median.
__global__ void __launch_bounds__(samples)
    median_kernel(Coordinates points, SpreadOrder order, double* centre, unsigned long long* reaches) {
  __shared__ double median;
  const double own = points(order[threadIdx.x], blockIdx.x);
  if (rank_in_block(own) == samples / 2) centre[blockIdx.x] = median = own;
  __syncthreads();
  atomicMax(&reaches[threadIdx.x], bit_cast<unsigned long long>(fabs(own - median)));
}

/// Seven eighths of the reaches that are not 0 are within the spread.
__global__ void __launch_bounds__(samples) spread_kernel(const unsigned long long* reaches, double* spread) {
  const auto own = bit_cast<double>(reaches[threadIdx.x]);
  const int others = __syncthreads_count(own > 0);
  if (rank_in_block(own) == samples - 1 - others / 8) *spread = own > 0 ? fmax(own, 0x1p-900) : 1;
}

}  // namespace

void find_centre_and_spread(Context& context, const Array& points, double* centre_and_spread) {
  auto* const reaches = context.zeros<unsigned long long>(samples);
  context.launch(median_kernel, points.shape[1], samples, 0, Coordinates(points), SpreadOrder(points.shape[0]),
                 centre_and_spread, reaches);
  context.launch(spread_kernel, 1, samples, 0, reaches, centre_and_spread + points.shape[1]);
}

}  // namespace wick::detail::cuda
