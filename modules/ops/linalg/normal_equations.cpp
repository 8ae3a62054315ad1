// The fast way to least squares: Cholesky's factor of a^H a, or of a a^H if a is wide, and then refinement with the
// true residual. Each step shrinks the error by about the squared condition number times epsilon. So the way is taken
// only where a bound on that is small, and the steps go on until the error is below the result's precision.
module;

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "backend/function_id.h"
#include "core/array.h"
#include "core/function_ref.h"
#include "portable/small/problem.h"

module wick;

import :guarded;
import :matmul;
import :matrices;

namespace wick::detail {
namespace {

constexpr std::string_view operation = "lstsq";
constexpr double slowest_convergence = 1e-4;

Array squared_norms(const Expression& matrices) {
  return sum(deferred<fn::SquaredMagnitude>(matrices), {.dims = {1, 2}});
}

/// A bound on the fourth power of each condition number, as the rule takes it.
Expression condition_bounds(const Array& a, const GramFactor& factor, const Array& amplification, RankRule rule) {
  const Array lengths = compute<fn::Sqrt>(factor.squared_lengths());
  const auto squared = [](const Expression& x) { return deferred<fn::Multiply>(x, x); };
  if (rule.scales_columns && a.shape[1] >= a.shape[2]) {
    const Expression unit_gram =
        deferred<fn::Divide>(deferred<fn::Divide>(factor.gram, unsqueeze(lengths, 1)), unsqueeze(lengths, 2));
    return deferred<fn::Multiply>(squared_norms(unit_gram), squared(amplification));
  }
  // The product of the two norms is of ordinary size, though each may be far from it.
  const Array inverse_squares = squared_norms(factor.inverse);
  const Expression unscaled = squared_norms(deferred<fn::Multiply>(factor.gram, view(inverse_squares, {-1, 1, 1})));
  if (!rule.scales_columns) return unscaled;
  // Scaling columns moves no singular value further than it moves a column, and unit columns bound the largest.
  const Array squares = sum(deferred<fn::SquaredMagnitude>(a), {.dims = {1}});
  const Array longest = extreme(operation, End::Largest, squares, {.dims = {1}});
  const Array shortest = extreme(operation, End::Smallest, squares, {.dims = {1}});
  const Expression by_spread = deferred<fn::Multiply>(unscaled, squared(deferred<fn::Divide>(longest, shortest)));
  const Expression by_count =
      squared(deferred<fn::Multiply>(deferred<fn::Multiply>(longest, inverse_squares), a.shape[2]));
  return deferred<fn::Where>(deferred<fn::Less>(by_spread, by_count), by_spread, by_count);
}

/// `correction(residual)` is the solution for it, to a relative error of `rate`.
Array refine(const Array& a, const Array& b, Array x, FunctionRef<Array(const Array&)> correction, double rate,
             double precision) {
  const auto steps = static_cast<int>(std::log(precision / 2) / std::log(rate));
  for (int step = 0; step < steps; ++step)
    compute_into<fn::Add>(x, x, correction(compute<fn::Subtract>(b, matmul(a, x))));
  return x;
}

/// For one matrix that is not wide, and whose rank is in doubt though its factor is accurate.
std::optional<NormalSolution> solve_truncated(const Array& a, const Array& b, const GramFactor& factor, RankRule rule,
                                              double rate, double precision) {
  const Array lengths = unsqueeze(compute<fn::Sqrt>(factor.squared_lengths()), 2);
  const Array units =
      rule.scales_columns ? lengths : expand(largest_magnitude(lengths, {.keepdim = true}), lengths.shape);
  const Array across = transpose(units, 1, 2);
  const std::optional<Array> found =
      find_null_space(compute<fn::Divide>(deferred<fn::Divide>(factor.gram, units), across),
                      compute<fn::Multiply>(factor.inverse, across), rule.cutoff, precision);
  if (!found) return {};
  const auto outside_null_space = [&](const Array& x) {
    return deferred<fn::Subtract>(x, matmul(*found, matmul(adjoint(*found), x)));
  };
  const Array a_adjoint = adjoint(a);
  const auto correction = [&](const Array& residual) {
    const Expression gradient = outside_null_space(compute<fn::Divide>(multiply_in_parts(a_adjoint, residual), units));
    const Array step = factor.solve(compute<fn::Multiply>(gradient, units));
    return compute<fn::Divide>(outside_null_space(compute<fn::Multiply>(step, units)), units);
  };
  const Array x = refine(a, b, correction(b), correction, rate, precision);
  if (rule.scales_columns && found->numel() > 0) shorten(x, *found, units, rule.cutoff);
  return NormalSolution{x, a.shape[2] - found->shape[2]};
}

}  // namespace

std::optional<NormalSolution> solve_normal_equations(const Array& a, const Array& b, RankRule rule, double precision) {
  const bool is_wide = a.shape[1] < a.shape[2];
  const int64_t rank = std::min(a.shape[1], a.shape[2]);
  const Array a_adjoint = adjoint(a);
  const GramFactor factor(operation, is_wide ? a_adjoint : a);
  const auto correction = [&](const Array& residual) {
    return is_wide ? matmul(a_adjoint, factor.solve(residual)) : factor.solve(multiply_in_parts(a_adjoint, residual));
  };
  const Array scaled_b = allocate(operation, b.shape, b.dtype, b.device);
  const Array b_scales = scale_into(scaled_b, b, {1});
  const Array first = correction(scaled_b);

  const Array bounds = allocate(operation, {2, a.shape[0]}, DType::Float64, a.device);
  const Array amplification = factor.amplification();
  assign(select(bounds, 0, 0), amplification);
  assign(select(bounds, 0, 1), condition_bounds(a, factor, amplification, rule));
  const std::vector<double> largest = to_vector<double>(largest_magnitude(bounds, {.dims = {1}}));
  const double rate = largest[0] * epsilon_of(a.dtype) * 2 * std::sqrt(static_cast<double>(rank));
  if (!(rate <= slowest_convergence)) return {};
  std::optional<NormalSolution> solution;
  if (std::pow(largest[1], 0.25) * rule.cutoff < 1) {
    solution = {refine(a, scaled_b, first, correction, rate, precision), rank};
  } else if (!is_wide && a.shape[0] == 1 && precision > epsilon_of(a.dtype)) {
    // The null space of a^H a has only the digits that single precision needs.
    solution = solve_truncated(a, scaled_b, factor, rule, rate, precision);
  }
  if (solution) compute_into<fn::Multiply>(solution->x, solution->x, b_scales);
  return solution;
}

std::optional<Array> pinv_by_gram(const Array& a, double atol, double rtol) {
  const bool is_wide = a.shape[1] < a.shape[2];
  const Array tall = cast(is_wide ? adjoint(a) : a, promote(a.dtype, DType::Float64));
  const GramFactor factor("pinv", tall);
  // Frobenius norms bound the largest singular value, and the inverse of the smallest.
  const Array largest = compute<fn::Sqrt>(sum(factor.squared_lengths(), {.dims = {1}}));
  const Expression cutoff = deferred<fn::Maximum>(deferred<fn::Multiply>(largest, rtol), atol);
  const Expression nearness = deferred<fn::Multiply>(cutoff, deferred<fn::Sqrt>(squared_norms(factor.inverse)));
  const double error_unit = epsilon_of(tall.dtype) * 2 * std::sqrt(static_cast<double>(tall.shape[2]));
  const Expression is_accurate = deferred<fn::Less>(factor.amplification(), epsilon_of(a.dtype) / error_unit);
  if (!item_of<bool>(all(deferred<fn::LogicalAnd>(is_accurate, deferred<fn::Less>(nearness, 0.5)), {}))) return {};
  const Array of_gram = matmul(adjoint(factor.inverse), factor.inverse);
  return cast(is_wide ? matmul(tall, of_gram) : matmul(of_gram, adjoint(tall)), a.dtype);
}

}  // namespace wick::detail
