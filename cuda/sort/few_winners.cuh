// A rank sort: it orders the few selected elements of each row by counting those before each. That takes one short
// launch, where a sort and a gather take two longer ones. They arrive in the order of their columns, which breaks ties.
#pragma once

#include "runtime/warp.cuh"
#include "sort.h"

namespace wick::detail::cuda {

template <class Key>
__global__ void __launch_bounds__(tuning::most_winners_to_rank) rank_winners_kernel(SortRows<Key> job) {
  __shared__ Key keys[tuning::most_winners_to_rank];
  const int count = job.window.count;
  const int own = min(static_cast<int>(threadIdx.x), count - 1);
  const int64_t start = int64_t{blockIdx.x} * count;
  const Key bits = job.values[start + own];
  const int64_t index = job.indices[start + own];
  const Key key = keys[threadIdx.x] = job.order.encode(bits);
  __syncthreads();
  int rank = 0;
#pragma unroll 8
  for (int other = 0; other < count; ++other) rank += other < own ? keys[other] <= key : keys[other] < key;
  if (threadIdx.x < count) job.store(start + rank, bits, index);
}

template <class Key>
void FewWinners<Key>::sort(const Context& context, const SortRows<Key>& job) {
  context.launch(rank_winners_kernel<Key>, job.rows, ceil_div(job.window.count, warp_threads) * warp_threads, 0, job);
}

}  // namespace wick::detail::cuda
