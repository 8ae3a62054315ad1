// Least squares, always in double precision. Small matrices and well-conditioned tall ones have faster ways. Of the
// rest, Householder QR solves the tall ones that clearly have full rank, and the SVD decides the rank of the others.
// Those arrays have one batch dimension.
module;

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "backend/backend.h"
#include "backend/function_id.h"
#include "backend/small/scalar.h"

module wick;

import :indices;
import :matrices;

namespace wick::detail {
namespace {

constexpr std::string_view operation = "lstsq";
constexpr ReduceOptions each_column{.dims = {1}, .keepdim = true};
constexpr ReduceOptions each_matrix{.dims = {1, 2}, .keepdim = true};

Array copy_of(const Array& matrices) { return copy_column_major(operation, matrices, matrices.dtype); }
Array transposed(const Array& matrices) { return transpose(matrices, 1, 2); }
Array top_rows(const Array& matrices, int64_t rows) { return narrow(matrices, 1, 0, rows); }
Array squared_norms(const Array& matrices, const ReduceOptions& of) {
  return sum(deferred<fn::SquaredMagnitude>(matrices), of);
}

/// Of column-major matrices that are not wide, which it overwrites.
class Qr {
 public:
  explicit Qr(Array matrices) : rows_(matrices.shape[1]), reflectors_(operation, std::move(matrices)) {}

  const Array& r() const { return reflectors_.r(); }

  /// As many rows of Q^H b as R has.
  Array project(const Array& b) const {
    const Array rotated = clone(b);
    reflectors_.apply(rotated, true);
    return top_rows(rotated, r().shape[1]);
  }

  /// R^-1 b.
  Array back_substitute(const Array& b) const {
    Array solution = copy_of(b);
    linear_algebra_for(b).solve_triangular(r(), Part::Upper, solution);
    return solution;
  }

  /// The shortest x with (Q R)^H x = b.
  Array solve_adjoint(const Array& b) const {
    const Array rotated = copy_of(b);
    linear_algebra_for(b).solve_triangular(copy_of(adjoint(r())), Part::Lower, rotated);
    Array solution = full(operation, {b.shape[0], rows_, b.shape[2]}, 0, b.dtype, b.device);
    assign(top_rows(solution, b.shape[1]), rotated);
    reflectors_.apply(solution, false);
    return solution;
  }

 private:
  int64_t rows_;
  Reflectors reflectors_;
};

/// The SVD of one matrix that is not wide, split at its numerical rank. The rank is 0 if it did not converge.
struct TruncatedSvd {
  int64_t rank = 0;
  Array u;
  Array values;  ///< a column
  Array v;
  Array null_space;

  TruncatedSvd(const Array& matrix, double cutoff, const Array& status) {
    const SvdArrays whole = svd(operation, matrix, Bases::Thin, false);
    const std::vector<double> descending = to_vector<double>(whole.s);
    if (std::isnan(descending.front())) assign(status, 1);
    rank = std::ranges::count_if(descending, [&](double value) { return value > cutoff * descending.front(); });
    u = narrow(whole.u, 2, 0, rank);
    values = top_rows(unsqueeze(whole.s, 2), rank);
    v = adjoint(top_rows(whole.vh, rank));
    null_space = adjoint(slice(whole.vh, 1, {.start = rank}));
  }
};

class LeastSquares {
 public:
  Array solution;
  std::vector<int64_t> ranks;
  Array status;

  /// `b` must have at least one column.
  LeastSquares(const Array& a, const Array& b, RankRule rule)
      : solution(allocate_column_major(operation, {a.shape[0], a.shape[2], b.shape[2]}, b.dtype, a.device)),
        ranks(a.shape[0], std::min(a.shape[1], a.shape[2])),
        status(full(operation, {a.shape[0]}, 0, DType::Int32, a.device)),
        cutoff_(rule.cutoff),
        scales_columns_(rule.scales_columns) {
    if (a.numel() == 0) {
      assign(solution, 0);
      return;
    }
    const Array scaled = copy_column_major(operation, a, b.dtype);
    const Array scales = powers_of_two(scaled);
    compute_into<fn::Divide>(scaled, scaled, scales);
    if (a.shape[1] >= a.shape[2]) {
      solve_tall(scaled, scales, b);
    } else {
      solve_wide(scaled, scales, b);
    }
  }

 private:
  static Array one_of(const Array& matrices, int64_t index) { return narrow(matrices, 0, index, 1); }

  /// For each column, a divisor that brings it near 1 without rounding.
  Array powers_of_two(const Array& a) const {
    const Array of_columns = largest_magnitude(a, each_column);
    const Array of_matrix = expand(largest_magnitude(of_columns, each_matrix), of_columns.shape);
    if (!scales_columns_) return compute<fn::Binade>(of_matrix);
    return compute<fn::Binade>(compute<fn::Where>(cast(of_columns, DType::Bool), of_columns, of_matrix));
  }

  /// Gives the columns unit length in place, if they are to be scaled, and returns what they were divided by.
  Array normalise(const Array& matrices) const {
    const Array lengths = compute<fn::Sqrt>(squared_norms(matrices, each_column));
    Array divisors = scales_columns_ ? compute<fn::Where>(cast(lengths, DType::Bool), lengths, 1)
                                     : full(operation, lengths.shape, 1, lengths.dtype, lengths.device);
    compute_into<fn::Divide>(matrices, matrices, divisors);
    return divisors;
  }

  /// Upper bounds on the condition numbers of triangular matrices; NaN or infinity for singular ones.
  static std::vector<double> condition_bounds(const Array& r) {
    const Array inverse = copy_of(expand(eye(r.shape[1], r.shape[2], r.dtype, r.device), r.shape));
    linear_algebra_for(r).solve_triangular(r, Part::Upper, inverse);
    return to_vector<double>(
        compute<fn::Sqrt>(compute<fn::Multiply>(squared_norms(r, each_matrix), squared_norms(inverse, each_matrix))));
  }

  void solve_tall(const Array& scaled, const Array& scales, const Array& b) {
    const Qr qr(scaled);
    const Array projected = qr.project(b);
    compute_into<fn::Divide>(solution, qr.back_substitute(projected), transposed(scales));

    const Array r = copy_of(qr.r());
    const Array units = transposed(compute<fn::Multiply>(scales, normalise(r)));
    const std::vector<double> bounds = condition_bounds(r);
    for (int64_t index = 0; index < std::ssize(bounds); ++index) {
      if (bounds[index] * cutoff_ < 1) continue;
      const TruncatedSvd svd(one_of(r, index), cutoff_, one_of(status, index));
      if (svd.rank == ranks[index] && std::isfinite(bounds[index])) continue;
      ranks[index] = svd.rank;
      const Array weights = compute<fn::Divide>(matmul(adjoint(svd.u), one_of(projected, index)), svd.values);
      compute_into<fn::Divide>(one_of(solution, index), matmul(svd.v, weights), one_of(units, index));
      if (scales_columns_ && svd.rank > 0 && svd.null_space.numel() > 0) {
        shorten(one_of(solution, index), svd.null_space, one_of(units, index));
      }
    }
  }

  /// `x` is the shortest solution in scaled units. This takes out its part in the null space, in the true units.
  void shorten(const Array& x, const Array& scaled_null_space, const Array& units) const {
    // Rounding noise would tie an independent column in a tiny unit to the dependent ones.
    const Array is_dependent =
        compute<fn::Greater>(largest_magnitude(scaled_null_space, {.dims = {2}, .keepdim = true}), cutoff_);
    const Array null_space = compute<fn::Divide>(compute<fn::Where>(is_dependent, scaled_null_space, 0), units);
    compute_into<fn::Divide>(null_space, null_space, largest_magnitude(null_space, each_column));
    const Qr qr(copy_of(null_space));
    // The first pass can cancel most digits of x, and the second removes what that leaves.
    for (int pass = 0; pass < 2; ++pass) {
      const Array weights = qr.back_substitute(qr.project(compute<fn::Where>(is_dependent, x, 0)));
      compute_into<fn::Subtract>(x, x, matmul(null_space, weights));
    }
  }

  /// With a = V S U^H D for the units D, x is the shortest solution of (D U)^H x = S^-1 V^H b.
  void solve_wide(const Array& scaled, const Array& scales, const Array& b) {
    const Array units = transposed(compute<fn::Multiply>(scales, normalise(scaled)));
    const Array largest_unit = largest_magnitude(units, each_matrix);
    compute_into<fn::Divide>(units, units, largest_unit);
    assign(solution, 0);
    for (int64_t index = 0; index < std::ssize(ranks); ++index) {
      const TruncatedSvd svd(adjoint(one_of(scaled, index)), cutoff_, one_of(status, index));
      ranks[index] = svd.rank;
      if (svd.rank == 0) continue;
      const Array weights = compute<fn::Divide>(matmul(adjoint(svd.v), one_of(b, index)), svd.values);
      // Householder QR keeps the digits of small rows only if the large ones come first.
      const Array basis = compute<fn::Multiply>(svd.u, one_of(units, index));
      const Array order =
          sort(largest_magnitude(basis, {.dims = {2}, .keepdim = true}), {.dim = 1, .descending = true}).second;
      const Qr qr(copy_of(gather_along(operation, basis, 1, expand(order, basis.shape))));
      const Array shuffled = qr.solve_adjoint(weights);
      const Array x = gather_along(operation, shuffled, 1, expand(sort(order, {.dim = 1}).second, shuffled.shape));
      compute_into<fn::Divide>(one_of(solution, index), x, one_of(largest_unit, index));
    }
  }

  double cutoff_;
  bool scales_columns_;
};

/// Multiplies each matrix and its right sides by one power of two, if either is near an end of the type.
std::pair<Array, Array> moved_into_range(const Array& a, const Array& b) {
  const Array largest = compute<fn::Maximum>(largest_magnitude(a, each_matrix), largest_magnitude(b, each_matrix));
  const Expression if_small =
      deferred<fn::Where>(deferred<fn::Less>(largest, 1 / small::safe_factor<double>), small::swelling_factor, 1);
  const Array factor = evaluate(deferred<fn::Where>(deferred<fn::Greater>(largest, small::safe_factor<double>),
                                                    small::shrinking_factor, if_small));
  return {compute<fn::Multiply>(a, factor), compute<fn::Multiply>(b, factor)};
}

/// The solution, the residuals and the rank, if the matrices are small.
std::optional<std::vector<Array>> fit_small(const Array& a, const Array& b, const SmallJob& job, const Screen& screen) {
  return screen.run_small(
      job, {a, b}, {{{a.shape[-1], b.shape[-1]}, job.dtype}, {{1, b.shape[-1]}, DType::Float64}, {{}, DType::Int64}});
}

/// Whether the matrices are tall, and their R is small.
bool can_shrink(const Array& a, const Array& b, SmallJob job, const Screen& screen) {
  return a.shape[1] > a.shape[2] && screen.is_small(job, top_rows(a, a.shape[2]), top_rows(b, a.shape[2]));
}

/// As `fit_small` for R and Q^H b. Unlike the other ways, it leaves the host nothing to decide, and so never waits.
std::vector<Array> fit_shrunk(const Array& a, const Array& b, const SmallJob& job, const Screen& screen) {
  const Array scaled = allocate_column_major(operation, a.shape, b.dtype, b.device);
  const Array scales = scale_into(scaled, a, {1});
  const Qr qr(scaled);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
  return fit_small(compute<fn::Multiply>(qr.r(), scales), qr.project(b), job, screen).value();
}

/// The solution for finite, folded right sides, and each matrix's rank.
std::pair<Array, Array> fit_folded(const Array& a, const Array& matrices, const Array& b, const SmallJob& job,
                                   DType dtype, Screen& screen) {
  const RankRule rule{job.cutoff, job.scales_columns};
  const int64_t columns = b.shape[2];
  const auto finite = [&] { return reshape(screen.require_finite(a, Verdict::NonFiniteA), matrices.shape); };
  if (!screen.checks() && can_shrink(matrices, b, job, screen)) {
    const auto [safe_a, safe_b] = moved_into_range(cast(finite(), b.dtype), b);
    const std::vector<Array> fit = fit_shrunk(safe_a, safe_b, job, screen);
    return {fit.front(), view(fit.back(), batch_shape(a))};
  }
  if (matrices.numel() > 0 && columns > 0 && a.shape[-2] >= 2 * a.shape[-1]) {
    if (const auto solution = solve_normal_equations(matrices, b, rule, epsilon_of(dtype))) {
      return {*solution, full(operation, batch_shape(a), a.shape[-1], DType::Int64, a.device)};
    }
  }
  // With no right side there is still a rank to find.
  const auto [safe_a, safe_b] = moved_into_range(
      cast(finite(), b.dtype), columns > 0 ? b : full(operation, {b.shape[0], b.shape[1], 1}, 0, b.dtype, a.device));
  const LeastSquares fit(safe_a, safe_b, rule);
  screen.require_success(view(fit.status, batch_shape(a)), Verdict::NotConverged);
  screen.require_no_overflow(reshape(fit.solution, with_matrix(batch_shape(a), a.shape[-1], safe_b.shape[2])));
  return {narrow(fit.solution, 2, 0, columns),
          view(from_elements(fit.ranks.data(), std::ssize(fit.ranks), DType::Int64, a.device), batch_shape(a))};
}

}  // namespace

LstsqArrays lstsq(const Array& a, const Array& b, const LstsqOptions& options) {
  const Traced traced("lstsq");
  const Systems systems(operation, a, b);
  if (options.rcond && (std::isnan(*options.rcond) || *options.rcond < 0)) {
    throw ValueError(std::format("lstsq: rcond must be 0 or more, got {}", *options.rcond));
  }
  const DType dtype = systems.dtype();
  const DType working = promote(dtype, DType::Float64);
  const Shape batch = batch_shape(a);
  const SmallJob job{.routine = Routine::Lstsq,
                     .dtype = working,
                     .cutoff = options.rcond.value_or(default_cutoff(a)),
                     .scales_columns = !options.rcond};
  Screen screen(operation, options.check);
  const auto result = [&](const Array& solution, const Array& residuals, const Array& rank) {
    return LstsqArrays{systems.shaped_as_b(screen.finish(solution, dtype)),
                       systems.shaped_as_b(squeeze(screen.finish(residuals, real_dtype(dtype)), -2)), rank};
  };

  // Each matrix of a has one rank, so the small way needs one right side for each.
  if (broadcast(operation, batch, batch_shape(systems.b())) == batch) {
    if (const auto small = fit_small(a, systems.b(), job, screen)) {
      return result(small->at(0), small->at(1), small->at(2));
    }
  }
  const Array matrices = reshape(cast(a, working), {batch.numel(), a.shape[-2], a.shape[-1]});
  const Array right_sides = systems.fold(screen.require_finite(systems.b(), Verdict::NonFiniteB), working);
  const auto [solution, rank] = fit_folded(a, matrices, right_sides, job, dtype, screen);
  // Where the products overflow, so do the squares of their rounding errors.
  const Expression gaps = deferred<fn::Subtract>(right_sides, matmul(matrices, solution));
  const Array residuals =
      sum(deferred<fn::Where>(deferred<fn::Isnan>(gaps), INFINITY, deferred<fn::SquaredMagnitude>(gaps)), each_column);
  return result(systems.unfold(solution), systems.unfold(residuals), rank);
}

}  // namespace wick::detail
