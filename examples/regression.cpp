// Fits the last column of a table on all ranks of a job, on their GPUs if they have any.
#include <exception>
#include <iostream>

import wick.distributed;

#include "regression.h"

namespace {

template <wick::Device D>
void run(const wick::World& world, const char* file, D device) {
  const auto [weights, quantiles] = examples::regress(wick::load_npy<double>(world, file, device));
  if (world.rank() == 0) std::cout << "weights: " << weights << "\nquantiles of the residuals: " << quantiles << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw wick::ValueError("usage: mpirun wick_regression TABLE.npy");
  const wick::World world;
  wick::Cuda::available() ? run(world, argv[1], world.gpu()) : run(world, argv[1], wick::Cpu{});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
