// Ridge regression by the normal equations.
// Include it after <algorithm> and `import wick;`.
#pragma once

namespace examples {

using namespace wick;

template <Device D>
struct LinearFit {
  Tensor<float, D> weights;     ///< [d, t]
  Tensor<float, D> intercepts;  ///< [t]
};

/// For samples [n, d] and targets [n, t], minimises the squared error plus `penalty` times the squared weights.
template <Device D>
LinearFit<D> ridge(const Tensor<float, D>& samples, const Tensor<float, D>& targets, double penalty) {
  const auto sample_mean = mean(samples, {.dim = 0});
  const auto target_mean = mean(targets, {.dim = 0});
  const auto x = samples - sample_mean;
  const auto gram = matmul(x.mT(), x) + eye<float>(x.size(1), x.device()) * penalty;
  const auto weights = cholesky_solve(matmul(x.mT(), targets - target_mean), cholesky(gram));
  return {weights, target_mean - matmul(sample_mean, weights)};
}

}  // namespace examples
