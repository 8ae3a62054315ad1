// A kernel with a thread for each point of a box. Threads follow the last dimension, so that accesses along it
// coalesce.
#pragma once

#include "context.h"
#include "portable/search.h"

namespace wick::detail::cuda {

inline constexpr int point_threads = 256;

/// Divides `number` by `size`, and returns the remainder.
__device__ __forceinline__ uint64_t take_coordinate(uint64_t& number, uint64_t size) {
  if (size == 1) return 0;
  const uint64_t coordinate = number % size;
  number /= size;
  return coordinate;
}

template <class Work>
__global__ void __launch_bounds__(point_threads) for_each_point_kernel(Point sizes, Work work) {
  uint64_t number = uint64_t{blockIdx.x} * point_threads + threadIdx.x;
  const int64_t inner = take_coordinate(number, sizes.inner);
  const int64_t position = take_coordinate(number, sizes.position);
  if (number < sizes.outer) work(Point{static_cast<int64_t>(number), position, inner});
}

template <class Work>
void for_each_point(const Context& context, Point sizes, const Work& work) {
  context.launch(for_each_point_kernel<Work>, ceil_div(sizes.outer * sizes.position * sizes.inner, point_threads),
                 point_threads, 0, sizes, work);
}

}  // namespace wick::detail::cuda
