// Spectral clustering of a graph, given as a symmetric sparse matrix of weights that are not negative.
// Include it after <algorithm> and `import wick;`.
#pragma once

#include "k_means.h"

namespace examples {

using namespace wick;

/// The `count` lowest eigenvalues of the graph's Laplacian, and their vectors, by subspace iteration.
template <Device D>
auto lowest_modes(const SparseTensor<double, D>& weights, int64_t count, int rounds = 20) {
  const D device = weights.device();
  const int64_t nodes = weights.size(0);
  const auto diagonal = [&](const Tensor<double, D>& values) {
    return sparse_coo(arange<int64_t>(nodes, device).expand({2, nodes}), values, {nodes, nodes});
  };
  const auto degrees = sum(weights, {.dims = {1}});
  // No eigenvalue is above this bound, so the lowest ones become the largest of 1 - Laplacian / bound.
  const double bound = 2 * std::max(amax(degrees).item(), 1e-300);
  const auto smoothing = to_csr((weights + diagonal(bound - degrees)) / bound);

  Generator generator{0};
  auto basis = randn<double>({nodes, count}, generator, device);
  for (int round = 0; round < rounds; ++round) {
    for (int step = 0; step < 10; ++step) basis = matmul(smoothing, basis);
    basis = qr(basis).q;
  }
  auto modes = eigh(bound * matmul(basis.transpose(0, 1), basis - matmul(smoothing, basis)));
  modes.vectors = matmul(basis, modes.vectors);
  return modes;
}

template <Device D>
Tensor<int64_t, D> clusters(const SparseTensor<double, D>& weights, int64_t count) {
  const auto points = lowest_modes(weights, count).vectors;
  return k_means(points, far_apart(points, count)).labels;
}

}  // namespace examples
