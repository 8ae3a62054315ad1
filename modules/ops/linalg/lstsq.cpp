// Least squares, always in double precision. Small matrices and well-conditioned ones have faster ways. Of the
// rest, Householder QR solves the tall ones that clearly have full rank, and the SVD decides the rank of the others.
// Those arrays have one batch dimension.
module;

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "backend/function_id.h"
#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"
#include "portable/small/problem.h"
#include "portable/small/scalar.h"

module wick;

import :guarded;
import :indices;
import :matmul;
import :matrices;
import :status_check;

namespace wick::detail {
namespace {

constexpr std::string_view operation = "lstsq";
constexpr ReduceOptions each_column{.dims = {1}, .keepdim = true};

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
    solve_triangular_in_place(r(), Part::Upper, solution);
    return solution;
  }

  /// The shortest x with (Q R)^H x = b.
  Array solve_adjoint(const Array& b) const {
    const Array rotated = copy_of(b);
    solve_triangular_in_place(copy_of(adjoint(r())), Part::Lower, rotated);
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
    solve_triangular_in_place(r, Part::Upper, inverse);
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
        shorten(one_of(solution, index), svd.null_space, one_of(units, index), cutoff_);
      }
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

/// The solution, the residuals and the rank.
std::vector<SmallOutput> outputs_for(const Array& a, const Array& b, DType dtype) {
  return {{{a.shape[-1], b.shape[-1]}, dtype}, {{1, b.shape[-1]}, DType::Float64}, {{}, DType::Int64}};
}

/// Least squares of any size, for a's matrices in double precision and finite right sides, each with one batch
/// dimension.
class Fit {
 public:
  Fit(const Array& a, const Array& b, const SmallProblem& problem, DType dtype, StatusCheck& checker)
      : a_(a),
        matrices_(reshape(cast(a, b.dtype), {b.shape[0], a.shape[-2], a.shape[-1]})),
        b_(b),
        problem_(problem),
        dtype_(dtype),
        checker_(checker) {}

  const Array& matrices() const { return matrices_; }

  /// The solution first, and each matrix's rank last.
  Results solve() const { return !checker_.checks() && a_.shape[-2] > a_.shape[-1] ? through_r() : by_rank(); }

 private:
  Array finite() const {
    return cast(reshape(checker_.require_finite(a_, MatrixStatus::NonFiniteA), matrices_.shape), b_.dtype);
  }

  /// Solves for R and Q^H b, if those are small. That leaves the host nothing to decide, and so never waits.
  Results through_r() const {
    const int64_t columns = a_.shape[-1];
    const Array r = allocate(operation, {b_.shape[0], columns, columns}, b_.dtype, b_.device);
    const Array projected = allocate(operation, {b_.shape[0], columns, b_.shape[2]}, b_.dtype, b_.device);
    const auto factor = [&] {
      const auto [safe_a, safe_b] = moved_into_range(finite(), b_);
      const Array scaled = allocate_column_major(operation, safe_a.shape, b_.dtype, b_.device);
      const Array scales = scale_into(scaled, safe_a, {1});
      const Qr qr(scaled);
      compute_into<fn::Multiply>(r, qr.r(), scales);
      assign(projected, qr.project(safe_b));
    };
    return checker_.solve_batch(
        problem_, {r, projected}, outputs_for(r, projected, b_.dtype), [&] { return by_rank(); }, factor);
  }

  /// Waits to learn the rank, and chooses the method by it.
  Results by_rank() const {
    const RankRule rule = problem_.rank_rule;
    const auto by_products = [&]() -> std::optional<Results> {
      const auto found =
          b_.numel() > 0 ? solve_normal_equations(matrices_, b_, rule, epsilon_of(dtype_)) : std::nullopt;
      if (!found) return {};
      return Results{found->x, full(operation, batch_shape(a_), found->rank, DType::Int64, a_.device)};
    };
    return StatusCheck::solve_large(Routine::Lstsq, a_, by_products, [&] { return by_reflections(rule); });
  }

  Results by_reflections(RankRule rule) const {
    const int64_t columns = b_.shape[2];
    const Shape batch = batch_shape(a_);
    // With no right side there is still a rank to find.
    const auto [safe_a, safe_b] = moved_into_range(
        finite(), columns > 0 ? b_ : full(operation, {b_.shape[0], b_.shape[1], 1}, 0, b_.dtype, a_.device));
    const LeastSquares fit(safe_a, safe_b, rule);
    checker_.require_success(view(fit.status, batch), MatrixStatus::NotConverged);
    checker_.require_no_overflow(reshape(fit.solution, with_matrix(batch, a_.shape[-1], safe_b.shape[2])));
    return {narrow(fit.solution, 2, 0, columns),
            from_elements(fit.ranks.data(), std::ssize(fit.ranks), DType::Int64, a_.device)};
  }

  const Array& a_;
  Array matrices_;
  const Array& b_;
  const SmallProblem& problem_;
  DType dtype_;  ///< of the result
  StatusCheck& checker_;
};

}  // namespace

void shorten(const Array& x, const Array& scaled_null_space, const Array& units, double cutoff) {
  // Rounding noise would tie an independent column in a tiny unit to the dependent ones.
  const Array is_dependent =
      compute<fn::Greater>(largest_magnitude(scaled_null_space, {.dims = {2}, .keepdim = true}), cutoff);
  const Array null_space = compute<fn::Divide>(compute<fn::Where>(is_dependent, scaled_null_space, 0), units);
  compute_into<fn::Divide>(null_space, null_space, largest_magnitude(null_space, each_column));
  const Qr qr(copy_of(null_space));
  // The first pass can cancel most digits of x, and the second removes what that leaves.
  for (int pass = 0; pass < 2; ++pass) {
    const Array weights = qr.back_substitute(qr.project(compute<fn::Where>(is_dependent, x, 0)));
    compute_into<fn::Subtract>(x, x, matmul(null_space, weights));
  }
}

LstsqArrays lstsq(const Array& a, const Array& b, const LstsqOptions& options) {
  check_matrices(operation, a);
  return lstsq(a, b, options, default_cutoff(a.shape, a.dtype));
}

LstsqArrays lstsq(const Array& a, const Array& b, const LstsqOptions& options, double cutoff) {
  const TraceScope traced("lstsq");
  const Systems systems(operation, a, b);
  if (options.rcond && (std::isnan(*options.rcond) || *options.rcond < 0)) {
    throw ValueError(format_text("lstsq: rcond must be 0 or more, got {}", *options.rcond));
  }
  const DType dtype = systems.dtype();
  const DType working = promote(dtype, DType::Float64);
  const Shape batch = batch_shape(a);
  const SmallProblem problem{
      .routine = Routine::Lstsq, .dtype = working, .rank_rule = {options.rcond.value_or(cutoff), !options.rcond}};
  StatusCheck checker(operation, options.check);
  const auto decomposition = [&]() -> Results {
    const Array right_sides =
        systems.to_columns(checker.require_finite(systems.b(), MatrixStatus::NonFiniteB), working);
    const Fit fit(a, right_sides, problem, dtype, checker);
    const Results found = fit.solve();
    // Where the products overflow, so do the squares of their rounding errors.
    const Expression gaps = deferred<fn::Subtract>(right_sides, matmul(fit.matrices(), found.front()));
    const Array residuals = sum(
        deferred<fn::Where>(deferred<fn::Isnan>(gaps), INFINITY, deferred<fn::SquaredMagnitude>(gaps)), each_column);
    return {systems.from_columns(found.front()), systems.from_columns(residuals), view(found.back(), batch)};
  };
  // Each matrix of a has one rank, so the small way needs one right side for each.
  const Results results =
      broadcast(operation, batch, batch_shape(systems.b())) == batch
          ? checker.solve_batch(problem, {a, systems.b()}, outputs_for(a, systems.b(), working), decomposition)
          : decomposition();
  return {systems.shaped_as_b(checker.finish(results[0], dtype)),
          systems.shaped_as_b(squeeze(checker.finish(results[1], real_dtype(dtype)), -2)), results[2]};
}

}  // namespace wick::detail
