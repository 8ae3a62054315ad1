// What the application's .cu file and its C++ files share.
#pragma once

#include <cuda_runtime_api.h>
#include <wick/view.h>

namespace examples {

/// Queues one step of diffusion: each inner point of `next` becomes the mean of its four neighbours in `grid`.
cudaError_t diffuse(wick::View<float, 2> next, wick::View<const float, 2> grid, cudaStream_t stream);

}  // namespace examples
