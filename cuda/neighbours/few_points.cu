// The one nearest of a few points in few dimensions. They lie in shared memory, and each query meets them all.
#include <array>

#include "search.h"

namespace wick::detail::cuda {
namespace {

constexpr int threads = 128;
constexpr int items = 4;

template <int dimension>
__global__ void __launch_bounds__(threads) few_points_kernel(Coordinates queries, int64_t count, Coordinates points,
                                                             int point_count, double* squares, int64_t* indices) {
  __shared__ double shared[most_few_points * dimension];
  for (int entry = threadIdx.x; entry < point_count * dimension; entry += threads) shared[entry] = points(0, entry);
  const int64_t first = int64_t{blockIdx.x} * threads * items + threadIdx.x;
  double own[items][dimension];
  double least[items];
  int nearest[items] = {};
#pragma unroll
  for (int item = 0; item < items; ++item) {
    for (int axis = 0; axis < dimension; ++axis)
      own[item][axis] = queries(min(first + item * threads, count - 1), axis);
    least[item] = INFINITY;
  }
  __syncthreads();
  for (int point = 0; point < point_count; ++point) {
#pragma unroll
    for (int item = 0; item < items; ++item) {
      const double square = squared_distance(own[item], shared + point * dimension, dimension);
      nearest[item] = square < least[item] ? point : nearest[item];
      least[item] = square < least[item] ? square : least[item];
    }
  }
#pragma unroll
  for (int item = 0; item < items; ++item) {
    if (const int64_t query = first + item * threads; query < count) {
      squares[query] = least[item];
      indices[query] = nearest[item];
    }
  }
}

}  // namespace

void search_few_points(const Context& context, const backend::FindNearest& job) {
  constexpr std::array kernels{few_points_kernel<1>, few_points_kernel<2>, few_points_kernel<3>,
                               few_points_kernel<most_tree_dimensions>};
  const int64_t count = job.queries.shape[0];
  context.launch(kernels.at(job.points.shape[1] - 1), ceil_div(count, threads * items), threads, 0,
                 Coordinates(job.queries), count, Coordinates(job.points), job.points.shape[0],
                 job.squares.as<double>(), job.indices.as<int64_t>());
}

}  // namespace wick::detail::cuda
