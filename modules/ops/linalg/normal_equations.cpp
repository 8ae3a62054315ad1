// The fast way to tall least squares: Cholesky's factor of a^H a, in double precision, and then refinement with the
// true residual. Each step shrinks the error by about the squared condition number times epsilon. So the way is taken
// only where a bound on that is small, and the steps go on until the error is below the result's precision.
module;

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "backend/function_id.h"
#include "core/array.h"
#include "portable/small/problem.h"

module wick;

import :matmul;
import :matrices;

namespace wick::detail {
namespace {

constexpr std::string_view operation = "lstsq";
constexpr double slowest_convergence = 1e-4;

/// Squared lengths of columns in this range have neither overflowed nor lost digits to underflow.
constexpr double largest_square = 0x1p600;

/// Bounds on the condition numbers, as the largest in the batch. They are NaN if a factorisation failed.
struct Conditioning {
  double scaled_inverse_squared;  ///< the squared norm of the inverse, with columns of length 1
  double unscaled;
};

Conditioning measure(const Array& gram, const Array& inverse_factor) {
  const Array given = compute<fn::Real>(diagonal(gram, 0, 1, 2));
  const Array is_safe = compute<fn::LogicalAnd>(compute<fn::Less>(given, largest_square),
                                                compute<fn::Greater>(given, 1 / largest_square));
  const Array squares = compute<fn::Where>(is_safe, given, std::numeric_limits<double>::quiet_NaN());
  const Array inverse_squares = sum(compute<fn::SquaredMagnitude>(inverse_factor), {.dims = {1}});
  const Array bounds = allocate(operation, {2, gram.shape[0]}, DType::Float64, gram.device);
  const ReduceOptions each{.dims = {1}};
  assign(select(bounds, 0, 0), sum(compute<fn::Multiply>(squares, inverse_squares), each));
  compute_into<fn::Multiply>(select(bounds, 0, 1), sum(squares, each), sum(inverse_squares, each));
  const std::vector<double> largest = to_vector<double>(largest_magnitude(bounds, each));
  return {largest[0], std::sqrt(largest[1])};
}

}  // namespace

std::optional<Array> solve_normal_equations(const Array& a, const Array& b, RankRule rule, double precision) {
  const Array a_adjoint = adjoint(a);
  const Array gram = multiply_in_parts(a_adjoint, a);
  const Array identity = eye(a.shape[2], a.shape[2], a.dtype, a.device);
  const Array inverse = substitute(operation, cholesky(gram, {.check = false}), Part::Lower, identity, false);
  const auto correction = [&](const Array& residual) {
    return matmul(adjoint(inverse), matmul(inverse, multiply_in_parts(a_adjoint, residual)));
  };
  const Array scaled_b = allocate(operation, b.shape, b.dtype, b.device);
  const Array b_scales = scale_into(scaled_b, b, {1});
  const Array x = correction(scaled_b);

  const Conditioning bounds = measure(gram, inverse);
  const auto columns = static_cast<double>(a.shape[2]);
  const double rate = bounds.scaled_inverse_squared * epsilon_of(a.dtype) * 2 * std::sqrt(columns);
  const double condition = rule.scales_columns ? std::sqrt(bounds.scaled_inverse_squared * columns) : bounds.unscaled;
  if (!(rate <= slowest_convergence && condition * rule.cutoff < 1)) return {};
  const auto steps = static_cast<int>(std::log(precision / 2) / std::log(rate));
  for (int step = 0; step < steps; ++step) {
    compute_into<fn::Add>(x, x, correction(compute<fn::Subtract>(scaled_b, matmul(a, x))));
  }
  return compute<fn::Multiply>(x, b_scales);
}

}  // namespace wick::detail
