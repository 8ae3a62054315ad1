// Distances in tiles, whose points pass through shared memory a few axes at a time, or with a thread for each pair.
#include "backend/neighbours.h"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int64_t fewest_axes_for_products = 96;
constexpr int side_threads = 16;
constexpr int threads = side_threads * side_threads;
constexpr int items = 4;  ///< of each side, for a thread
constexpr int side = items * side_threads;
constexpr int axes_in_step = 16;

using Step = double[axes_in_step][side + 1];

/// The tile's points from `first` on. Those past the end repeat the last.
__device__ __forceinline__ void load_step(Step& step, StridedBox<double> points, Point first, int64_t count, int axes) {
  for (int entry = threadIdx.x; entry < side * axes_in_step; entry += threads) {
    const int axis = entry % axes_in_step;
    const int point = entry / axes_in_step;
    if (axis < axes)
      step[axis][point] = points[{first.outer, min(first.position + point, count - 1), first.inner + axis}];
  }
}

template <class Result, Norm norm>
__global__ void __launch_bounds__(threads) distance_tile_kernel(WriteDistance<Result> write, Point sizes, Point tiles) {
  __shared__ Step from;
  __shared__ Step to;
  uint64_t batch = blockIdx.x;
  const int64_t first_column = take_coordinate(batch, tiles.inner) * side;
  const int64_t first_row = take_coordinate(batch, tiles.position) * side;
  const auto outer = static_cast<int64_t>(batch);
  const auto for_each_pair = [](const auto& action) {
#pragma unroll
    for (int pair = 0; pair < items * items; ++pair) {
      action(pair, pair / items * side_threads + threadIdx.x / side_threads,
             pair % items * side_threads + threadIdx.x % side_threads);
    }
  };
  double totals[items * items] = {};
  for (int64_t first = 0; first < write.dimension; first += axes_in_step) {
    const auto axes = static_cast<int>(min(write.dimension - first, int64_t{axes_in_step}));
    __syncthreads();
    load_step(from, write.a, {outer, first_row, first}, sizes.position, axes);
    load_step(to, write.b, {outer, first_column, first}, sizes.inner, axes);
    __syncthreads();
    for (int axis = 0; axis < axes; ++axis) {
      for_each_pair([&](int pair, int row, int column) {
        totals[pair] = add_gap<norm>(totals[pair], from[axis][row] - to[axis][column]);
      });
    }
  }
  const auto point_of = [&](int row, int column) { return Point{outer, first_row + row, first_column + column}; };
  uint32_t unsettled = 0;
  for_each_pair([&](int pair, int row, int column) {
    const Point point = point_of(row, column);
    if (point.position >= sizes.position || point.inner >= sizes.inner) return;
    write.distances[point] = write.template of_total<norm>(totals[pair]);
    unsettled |= write.template settles<norm>(totals[pair]) ? 0 : 1U << pair;
  });
  for (; unsettled != 0; unsettled &= unsettled - 1) {
    const int pair = __ffs(static_cast<int>(unsettled)) - 1;
    write(point_of(pair / items * side_threads + threadIdx.x / side_threads,
                   pair % items * side_threads + threadIdx.x % side_threads));
  }
}

}  // namespace

template <>
void run(Context& context, const backend::Distances& job) {
  const Shape& shape = job.distances.shape;
  const Point sizes{shape[0], shape[1], shape[2]};
  const Point tiles{sizes.outer, ceil_div(sizes.position, side), ceil_div(sizes.inner, side)};
  job.visit(
      fewest_axes_for_products, [&](const auto& write) { for_each_point(context, sizes, write); },
      [&]<class Result, Norm norm>(const WriteDistance<Result>& write, NormTag<norm>) {
        context.launch(distance_tile_kernel<Result, norm>, tiles.outer * tiles.position * tiles.inner, threads, 0,
                       write, sizes, tiles);
      });
}

}  // namespace wick::detail::cuda
