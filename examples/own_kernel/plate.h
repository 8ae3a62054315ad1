// The heat in a plate with one hot edge, by the application's kernel and wick's calls on one stream.
#pragma once

#include <stdexcept>
#include <utility>

#include "diffuse.h"

import wick;

namespace examples {

/// Diffuses until no point changes by more than `tolerance` in a step.
inline wick::Tensor<float, wick::Cuda> settle_plate(int64_t size, float tolerance) {
  const wick::Stream stream;
  const wick::StreamGuard guard{stream};
  auto grid = wick::zeros<float>({size, size}, wick::Cuda{});
  grid[0].assign(1);
  auto next = grid.clone();
  do {
    for (int step = 0; step < 100; ++step) {
      const cudaError_t status = diffuse(next.kernel_view<2>(), grid.kernel_view<2>(), stream.native_handle());
      if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
      std::swap(grid, next);
    }
  } while (amax(abs(lazy(next) - grid)).item() > tolerance);
  return grid;
}

}  // namespace examples
