// A large system without the search for pivots, which keeps a GPU mostly idle. The equations are scaled, and mixed by a
// random transform, after which a small pivot is unlikely. They are factored in double precision, and the
// solution is refined. It is accepted only if it solves a system whose every entry is within rounding of the given one,
// and if some random right sides show that the matrix is far from singular.
module;

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>
#include <string_view>
#include <vector>

#include "backend/function_id.h"
#include "backend/linalg.h"
#include "backend/product.h"
#include "backend/run.h"
#include "core/array.h"
#include "portable/small/problem.h"

module wick;

import :guarded;
import :matmul;
import :matrices;
import :reduction;

namespace wick::detail {
namespace {

using std::numbers::pi;

constexpr int64_t group_rows = 64;
constexpr int64_t probe_count = 4;
constexpr int most_refinements = 3;

/// Scales beyond 2 to this power could take the solution out of range on its way.
constexpr int largest_exponent = 250;

/// A singular matrix leaves about 1 of a probe's length unsolved.
constexpr double largest_probe_residual = 1e-4;

/// Mixes the rows within each group, each by a matrix of its own, and then the groups with each other.
class RandomTransform {
 public:
  RandomTransform(std::string_view operation, int64_t order, const Array& like)
      : operation_(operation),
        groups_(ceil_div(order, group_rows)),
        within_(mixers(groups_, group_rows, like)),
        across_(select(mixers(1, groups_, like), 0, 0)) {}

  /// The order, rounded up to whole groups.
  int64_t rows() const { return groups_ * group_rows; }

  /// For a column-major matrix with that many rows, which it overwrites.
  void apply(const Array& x) const {
    const Array columns = view(transpose(x, 0, 1), {-1, groups_, group_rows});
    const Array halfway = allocate(operation_, columns.shape, x.dtype, x.device);
    multiply_into(transpose(halfway, 0, 1), transpose(columns, 0, 1), within_, {});
    multiply_into(columns, across_, halfway, {});
  }

 private:
  /// H D H, where H is Hartley's orthogonal transform, and the diagonal D has random signs and sizes near 1.
  static Array mixers(int64_t count, int64_t order, const Array& like) {
    const Array steps = arange(0, order, 1, DType::Float64, like.device);
    const auto size = static_cast<double>(order);
    const Expression angles = deferred<fn::Multiply>(deferred<fn::Multiply>(unsqueeze(steps, 1), steps), 2 * pi / size);
    const Array hartley = evaluate(cast(
        deferred<fn::Multiply>(deferred<fn::Sin>(deferred<fn::Add>(angles, pi / 4)), std::sqrt(2 / size)), like.dtype));
    const Array draws = fixed_draws({Distribution::Randn, 0, 1}, {count, 1, order}, steps);
    const Expression diagonals = deferred<fn::Add>(deferred<fn::Sign>(draws), deferred<fn::Divide>(draws, 8));
    return matmul(compute<fn::Multiply>(hartley, diagonals), hartley);
  }

  std::string_view operation_;
  int64_t groups_;
  Array within_;
  Array across_;
};

class UnpivotedLu {
 public:
  UnpivotedLu(std::string_view operation, const Array& a)
      : operation_(operation), transform_(operation, a.shape[0], a), factors_(padded(a, transform_.rows())) {
    assign(slice(diagonal(factors_, 0, 0, 1), 0, {.start = a.shape[0]}), 1);
    transform_.apply(factors_);
    backend::run_on_gpu(a.device, backend::LuWithoutPivoting{unsqueeze(factors_, 0)});
  }

  Array solve(const Array& b) const {
    const Array x = padded(b, b.shape[1]);
    transform_.apply(x);
    for (const Part part : {Part::StrictlyLower, Part::Upper})
      solve_triangular_in_place(unsqueeze(factors_, 0), part, unsqueeze(x, 0));
    return narrow(x, 0, 0, b.shape[0]);
  }

 private:
  Array padded(const Array& x, int64_t columns) const {
    Array whole = allocate_column_major(operation_, {transform_.rows(), columns}, x.dtype, x.device);
    assign(slice(whole, 0, {.start = x.shape[0]}), 0);
    assign(slice(whole, 1, {.start = x.shape[1]}), 0);
    assign(narrow(narrow(whole, 0, 0, x.shape[0]), 1, 0, x.shape[1]), x);
    return whole;
  }

  std::string_view operation_;
  RandomTransform transform_;
  Array factors_;
};

/// A system in double precision whose rows and columns have their largest entries near 1.
struct ScaledSystem {
  Array a;
  Array b;  ///< with the probes as its last columns
  Array column_scales;
  Array b_scales;
  Array is_in_range;

  ScaledSystem(std::string_view operation, const Array& given_a, const Array& given_b, DType dtype)
      : a(allocate(operation, given_a.shape, dtype, given_a.device)),
        b(allocate(operation, {given_b.shape[0], given_b.shape[1] + probe_count}, dtype, a.device)) {
    const auto largest = [&](const Expression& x, int dim) {
      return extreme(operation, End::Largest, deferred<fn::Abs>(x), {.dims = {dim}, .keepdim = true});
    };
    const Array row_scales = compute<fn::Binade>(cast(largest(given_a, 1), DType::Float64));
    const Expression by_rows = deferred<fn::Multiply>(given_a, compute<fn::Reciprocal>(row_scales));
    column_scales = compute<fn::Binade>(largest(by_rows, 0));
    assign(a, deferred<fn::Multiply>(by_rows, compute<fn::Reciprocal>(column_scales)));
    const Expression b_by_rows = deferred<fn::Divide>(given_b, row_scales);
    b_scales =
        compute<fn::Where>(deferred<fn::Equal>(largest(given_b, 0), 0), 1, deferred<fn::Binade>(largest(b_by_rows, 0)));
    assign(slice(b, 1, {.stop = -probe_count}), deferred<fn::Divide>(b_by_rows, b_scales));
    assign(slice(b, 1, {.start = -probe_count}),
           fixed_draws({Distribution::Randn, 0, 1}, {b.shape[0], probe_count}, b));
    const Array scales = cat({cat({transpose(row_scales, 0, 1), column_scales}, {.dim = 1}), b_scales}, {.dim = 1});
    is_in_range = all(deferred<fn::LessEqual>(deferred<fn::Abs>(deferred<fn::Exponent>(scales)), largest_exponent), {});
  }
};

/// Oettli and Prager's bound |a| |x| + |b|, of which a few digits are enough.
Array residual_bounds(std::string_view operation, const ScaledSystem& system, const Array& x) {
  const auto sizes = [&](const Array& of) { return evaluate_as(operation, deferred<fn::Abs>(of), DType::Float32); };
  Array bounds = sizes(system.b);
  multiply_into(bounds, sizes(system.a), sizes(x), {.beta = 1}, Precision::Tf32);
  return bounds;
}

Array residual_of(const Array& a, const Array& x, const Array& b) {
  Array residual = clone(b);
  subtract_product(residual, a, x);
  return residual;
}

struct Errors {
  double backward;        ///< the largest residual, over its bound
  double probe_solution;  ///< the greatest lengths
  double probe_residual;

  /// The probes are the last columns of x and of the residual. `sizes` are those of the residual, or stand for them.
  static Errors of(std::string_view operation, const Array& x, const Array& residual, const Expression& sizes,
                   const Array& bounds) {
    const auto of_probes = [&](const Array& columns) {
      const Expression squares = deferred<fn::SquaredMagnitude>(slice(columns, 1, {.start = -probe_count}));
      return extreme(operation, End::Largest, sum(squares, {.dims = {0}}), {});
    };
    const Expression ratios =
        deferred<fn::Where>(deferred<fn::Equal>(sizes, 0), 0, deferred<fn::Divide>(sizes, bounds));
    const Array figures = allocate(operation, {3}, DType::Float64, x.device);
    assign(select(figures, 0, 0), extreme(operation, End::Largest, ratios, {}));
    assign(select(figures, 0, 1), of_probes(x));
    assign(select(figures, 0, 2), of_probes(residual));
    const std::vector<double> found = to_vector<double>(figures);
    return {found[0], std::sqrt(found[1]), std::sqrt(found[2])};
  }

  /// Where the solution has exact zeros, refinement does not reach them.
  bool may_converge(DType dtype) const { return probe_solution * 64 * epsilon_of(dtype) < 1 && backward < 1e-3; }

  bool are_within(double tolerance, DType dtype) const {
    return may_converge(dtype) && backward <= tolerance && probe_residual <= largest_probe_residual;
  }
};

/// For many right sides, the residuals of a few random sums of them show the length of each row of the whole residual.
/// They give less than a quarter of it once in 300,000 times, and less than a 40th once in 10^17.
bool has_small_sketch(std::string_view operation, const ScaledSystem& system, const Array& x, DType dtype) {
  constexpr int64_t sums = 12;
  const Array bounds = residual_bounds(operation, system, x);
  const Array units = compute<fn::Maximum>(extreme(operation, End::Largest, bounds, {.dims = {0}, .keepdim = true}),
                                           std::numeric_limits<float>::min());
  const Array weights =
      compute<fn::Divide>(fixed_draws({Distribution::Randn, 0, 1}, {x.shape[1], sums}, x), transpose(units, 0, 1));
  const auto sketch = [&](const Array& columns) {
    return cat({matmul(columns, weights), slice(columns, 1, {.start = -probe_count})}, {.dim = 1});
  };
  const Array residual = residual_of(system.a, sketch(x), sketch(system.b));
  const Array squares = sum(deferred<fn::SquaredMagnitude>(narrow(residual, 1, 0, sums)), {.dims = {1}});
  const Array least = extreme(operation, End::Smallest, deferred<fn::Divide>(bounds, units), {.dims = {1}});
  return Errors::of(operation, x, residual, deferred<fn::Sqrt>(deferred<fn::Divide>(squares, sums)), least)
      .are_within(epsilon_of(dtype), dtype);
}

/// Returns whether the solution is accepted.
bool refine(std::string_view operation, const ScaledSystem& system, const UnpivotedLu& lu, const Array& x,
            DType dtype) {
  const double tolerance = std::max(epsilon_of(dtype) / 2, 8 * epsilon_of(x.dtype));
  for (int refinements = 0;; ++refinements) {
    const Array residual = residual_of(system.a, x, system.b);
    const Errors errors =
        Errors::of(operation, x, residual, deferred<fn::Abs>(residual), residual_bounds(operation, system, x));
    if (errors.are_within(tolerance, dtype)) return true;
    if (!errors.may_converge(dtype) || refinements == most_refinements) return false;
    compute_into<fn::Add>(x, x, lu.solve(residual));
  }
}

}  // namespace

std::optional<Array> solve_without_pivoting(std::string_view operation, const Array& a, const Array& b, DType dtype) {
  const DType wide = promote(dtype, DType::Float64);
  // Doubles always need a refinement, which for many right sides costs more than the search for pivots.
  const bool has_many = 4 * b.shape[1] > a.shape[0];
  if (has_many && dtype == wide) return {};
  const ScaledSystem system(operation, a, b, wide);
  if (!item_of<bool>(system.is_in_range)) return {};
  const UnpivotedLu lu(operation, system.a);
  const Array x = lu.solve(system.b);
  if (!(has_many && has_small_sketch(operation, system, x, dtype)) && !refine(operation, system, lu, x, dtype))
    return {};
  Array solution =
      evaluate_as(operation,
                  deferred<fn::Divide>(deferred<fn::Multiply>(slice(x, 1, {.stop = -probe_count}), system.b_scales),
                                       transpose(system.column_scales, 0, 1)),
                  dtype);
  if (!is_finite(solution)) return {};
  return solution;
}

}  // namespace wick::detail
