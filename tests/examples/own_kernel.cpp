#include <cuda_runtime_api.h>
#include <wick/view.h>

#include <stdexcept>
#include <utility>

#include "support/testing.h"
//
#include "own_kernel/plate.h"

GPU_TEST("an own kernel works on views, between wick's calls") {
  // Four such plates, each turned by a quarter, add up to one that is hot all over.
  CHECK(std::abs(examples::settle_plate(17, 1e-7F).at({8, 8}) - 0.25) < 1e-4);
  const auto next = zeros<float>({3, 3}, Cuda{});
  const auto grid = pow(arange<float>(18, Cuda{}), 2).view({3, 6}).slice(1, {.step = 2}).flip(0);
  REQUIRE(examples::diffuse(next.kernel_view<2>(), grid.kernel_view<2>(), nullptr) == cudaSuccess);
  CHECK(values(next) == Values{0, 0, 0, 0, (4 + 196 + 36 + 100) / 4.0, 0, 0, 0, 0});
}
