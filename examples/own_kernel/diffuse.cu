// A kernel of the application's own. It knows of wick only the views, which may have any strides.
#include "diffuse.h"

namespace examples {
namespace {

__global__ void diffuse_kernel(wick::View<float, 2> next, wick::View<const float, 2> grid) {
  const int64_t point = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const int64_t row = point / grid.size(1);
  const int64_t column = point % grid.size(1);
  if (row == 0 || column == 0 || row >= grid.size(0) - 1 || column == grid.size(1) - 1) return;
  next(row, column) =
      (grid(row - 1, column) + grid(row + 1, column) + grid(row, column - 1) + grid(row, column + 1)) / 4;
}

}  // namespace

cudaError_t diffuse(wick::View<float, 2> next, wick::View<const float, 2> grid, cudaStream_t stream) {
  constexpr int threads = 256;
  diffuse_kernel<<<grid.numel() / threads + 1, threads, 0, stream>>>(next, grid);
  return cudaGetLastError();
}

}  // namespace examples
