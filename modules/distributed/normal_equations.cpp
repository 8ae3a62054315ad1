// The fast way to least squares, as on one process: Cholesky's factor of the Gram matrix, and refinement with the true
// residual. It is taken only where a bound on the condition shows that the rank is full and each step gains four
// digits.
module;

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "backend/distributed.h"
#include "core/array.h"
#include "core/function_ref.h"

module wick.distributed;

import :steps;
import :tall_system;

namespace wick::detail {
namespace {

template <class D>
AnyTensor<D> zeros_for(const TallSystem<D>& system, const Shape& shape) {
  return AnyTensor<D>(full("lstsq", shape, 0, system.dtype, system.a.erased().device));
}

template <class D>
AnyTensor<D> squared_lengths(const AnyTensor<D>& columns) {
  return sum(pow(abs(lazy(columns)), 2), {.dims = {0}});
}

/// The adjoint of a times a and b side by side, but for the first product's upper right quarter. The last row has the
/// squared lengths of b's columns.
template <class D>
AnyTensor<D> sum_products(const World& world, const TallSystem<D>& system) {
  const int64_t order = system.a.size(1);
  const Slice first{.stop = order};
  const Slice top{.stop = order / 2};
  const Slice bottom{order / 2, order};
  const Slice rest{.start = order};
  const AnyTensor<D> total = zeros_for(system, {order + 1, order + system.b.size(1)});
  system.for_each_block([&](const AnyTensor<D>& a, const AnyTensor<D>& b) {
    const AnyTensor<D> adjoint = adjoint_of(a);
    total(top, top) += matmul(adjoint[top], a.slice(1, top));
    total(bottom, first) += matmul(adjoint[bottom], a);
    total(first, rest) += matmul(adjoint, b);
    total(order, rest) += squared_lengths(b);
  });
  return combine(world, total, Reduce::Sum);
}

/// The adjoint of a times the residuals, and in a last row their squared lengths.
template <class D>
AnyTensor<D> sum_gradient(const World& world, const TallSystem<D>& system, const AnyTensor<D>& x) {
  const AnyTensor<D> total = zeros_for(system, {x.size(0) + 1, x.size(1)});
  system.for_each_block([&](const AnyTensor<D>& a, const AnyTensor<D>& b) {
    const AnyTensor<D> residuals = b - matmul(a, x);
    total[Slice{.stop = -1}] += matmul(adjoint_of(a), residuals);
    total[-1] += squared_lengths(residuals);
  });
  return combine(world, total, Reduce::Sum);
}

}  // namespace

template <class D>
void TallSystem<D>::for_each_block(FunctionRef<void(X, X)> work) const {
  constexpr int64_t most_elements = std::same_as<D, Cpu> ? 1 << 17 : 1 << 25;  // a CPU keeps that in its cache
  const int64_t width = std::max<int64_t>(a.size(1) + b.size(1), 1);
  const int64_t height = std::max(most_elements / width, 4 * width);
  for (int64_t start = 0; start < a.size(0); start += height) {
    const Slice rows{start, start + height};
    work(cast(a[rows], dtype), cast(b[rows], dtype));
  }
}

/// Rank 0 decides and solves, so that all get the same bits.
template <class D>
std::optional<LstsqArrays> TallSystem<D>::fit_by_normal_equations(const Shards& whole, DType result) const {
  constexpr double slowest_convergence = 1e-4;
  constexpr double rounding = 0x1p-52;
  const World& world = whole.world;
  const int64_t order = a.size(1);
  const int64_t sides = b.size(1);
  if (order == 0 || sides == 0 || whole.starts.total() < order) return {};

  const AnyTensor<D> products = sum_products(world, *this);
  const AnyTensor<D> gram = products(Slice{.stop = order}, Slice{.stop = order});
  const AnyTensor<D> lengths = sqrt(abs(gram.diagonal())).unsqueeze(1);
  AnyTensor<D> inverse;
  double rate = 1;
  if (world.rank() == 0) {
    const AnyTensor<D> sizes = abs(wick::cat({gram.diagonal(), products(order, Slice{.start = order})}));
    const AnyTensor<D> lower = cholesky(gram / lengths / lengths.mT(), {.check = false});
    inverse = solve_triangular(lower, AnyTensor<D>(eye(order, order, dtype, whole.local.device)),
                               {.upper = false, .check = false});
    const double amplification = std::pow(get<double>(norm(inverse)).item(), 2);
    const auto size = static_cast<double>(order);
    if (all(logical_and(sizes > 0x1p-400, sizes < 0x1p400)).item() &&
        std::sqrt(amplification * size) * default_cutoff(whole.shape(), whole.local.dtype) < 1)
      rate = amplification * rounding * 2 * std::sqrt(size);
  }
  const double precision = real_dtype(result) == DType::Float32 ? 0x1p-23 : rounding;
  const int steps = std::stoi(world.erased().broadcast(
      std::to_string(rate <= slowest_convergence ? static_cast<int>(std::log(precision / 2) / std::log(rate)) : -1),
      0));
  if (steps < 0) return {};

  const auto solution_for = [&](X gradient) {
    const AnyTensor<D> found =
        world.rank() == 0 ? matmul(adjoint_of(inverse), matmul(inverse, gradient / lengths)) / lengths : gradient;
    return AnyTensor<D>(copy_from(world, 0, found.erased(), {order, sides}));
  };
  const AnyTensor<D> x = solution_for(products(Slice{.stop = order}, Slice{.start = order}));
  AnyTensor<D> squares;
  for (int step = 0; step < std::max(steps, 1); ++step) {
    const AnyTensor<D> sums = sum_gradient(world, *this, x);
    const AnyTensor<D> gradient = sums[Slice{.stop = -1}];
    const AnyTensor<D> correction = solution_for(gradient);
    x += correction;
    squares = maximum(real(sums[-1] - sum(conj(lazy(correction)) * gradient, {.dims = {0}})), 0);
  }
  return LstsqArrays{x.erased(), copy_from(world, 0, squares.erased(), {sides}),
                     full("lstsq", {}, order, DType::Int64, whole.local.device)};
}

template struct TallSystem<Cpu>;
template struct TallSystem<Cuda>;

}  // namespace wick::detail
