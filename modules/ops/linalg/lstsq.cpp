// Least squares, always in double precision. Householder QR solves the tall matrices that are clearly of full rank;
// the SVD decides the rank of the others. All arrays here have one batch dimension.
module;

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <optional>
#include <vector>

#include "backend/backend.h"

module wick;

import :matrices;

namespace wick::detail {
namespace {

constexpr std::string_view operation = "lstsq";
constexpr ReduceOptions each_column{.dims = {1}, .keepdim = true};
constexpr ReduceOptions each_matrix{.dims = {1, 2}, .keepdim = true};

LinearAlgebra& lapack_for(const Array& array) { return backend_of(array.device).linear_algebra(); }

Array copy_of(const Array& matrices) { return copy_column_major(operation, matrices, matrices.dtype); }
Array transposed(const Array& matrices) { return transpose(matrices, 1, 2); }
Array top_rows(const Array& matrices, int64_t rows) { return narrow(matrices, 1, 0, rows); }
Array squared_norms(const Array& matrices, const ReduceOptions& of) {
  return sum(compute<fn::SquaredMagnitude>(matrices), of);
}

/// Of column-major matrices that are not wide, which it overwrites.
class Qr {
 public:
  explicit Qr(Array matrices)
      : factors_(std::move(matrices)),
        tau_(allocate(operation, {factors_.shape[0], factors_.shape[2], 1}, factors_.dtype, factors_.device)) {
    lapack_for(factors_).qr(factors_, tau_);
  }

  Array r() const { return compute<fn::Where>(triangle_mask(Triangle::Upper, order(), tau_.device), square(), 0); }

  /// As many rows of Q^H b as R has.
  Array project(const Array& b) const {
    const Array rotated = copy_of(b);
    lapack_for(b).apply_q(factors_, tau_, Apply::Adjoint, rotated);
    return top_rows(rotated, order());
  }

  /// R^-1 b.
  Array back_substitute(const Array& b) const {
    Array solution = copy_of(b);
    lapack_for(b).solve_upper(square(), Apply::Plain, solution);
    return solution;
  }

  /// The shortest x with (Q R)^H x = b.
  Array solve_adjoint(const Array& b) const {
    Array solution = allocate_column_major(operation, {b.shape[0], factors_.shape[1], b.shape[2]}, b.dtype, b.device);
    assign(solution, 0);
    assign(top_rows(solution, order()), b);
    lapack_for(b).solve_upper(square(), Apply::Adjoint, top_rows(solution, order()));
    lapack_for(b).apply_q(factors_, tau_, Apply::Plain, solution);
    return solution;
  }

 private:
  int64_t order() const { return factors_.shape[2]; }
  Array square() const { return top_rows(factors_, order()); }

  Array factors_;
  Array tau_;
};

/// The SVD of one matrix that is not wide, split at its numerical rank. The rank is 0 if it did not converge.
struct TruncatedSvd {
  int64_t rank = 0;
  Array u;
  Array values;  ///< a column
  Array v;
  Array null_space;

  TruncatedSvd(const Array& matrix, double cutoff, const Array& status) {
    const int64_t order = matrix.shape[2];
    u = allocate_column_major(operation, matrix.shape, matrix.dtype, matrix.device);
    values = allocate(operation, {1, order, 1}, DType::Float64, matrix.device);
    const Array vh = allocate_column_major(operation, {1, order, order}, matrix.dtype, matrix.device);
    lapack_for(matrix).svd(copy_of(matrix), u, values, vh, status);
    if (to_vector<int32_t>(status).front() == 0) {
      const std::vector<double> descending = to_vector<double>(values);
      rank = std::ranges::count_if(descending, [&](double value) { return value > cutoff * descending.front(); });
    }
    u = narrow(u, 2, 0, rank);
    values = top_rows(values, rank);
    v = adjoint(top_rows(vh, rank));
    null_space = adjoint(narrow(vh, 1, rank, order - rank));
  }
};

class LeastSquares {
 public:
  Array solution;
  std::vector<int64_t> ranks;
  Array status;

  /// `b` must have at least one column.
  LeastSquares(const Array& a, const Array& b, double cutoff, bool scales_columns)
      : solution(allocate_column_major(operation, {a.shape[0], a.shape[2], b.shape[2]}, b.dtype, a.device)),
        ranks(a.shape[0], std::min(a.shape[1], a.shape[2])),
        status(full(operation, {a.shape[0]}, 0, DType::Int32, a.device)),
        cutoff_(cutoff),
        scales_columns_(scales_columns) {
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
    lapack_for(r).solve_upper(r, Apply::Plain, inverse);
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
      if (svd.rank == ranks[index]) continue;
      ranks[index] = svd.rank;
      const Array weights = compute<fn::Divide>(matmul(adjoint(svd.u), one_of(projected, index)), svd.values);
      compute_into<fn::Divide>(one_of(solution, index), matmul(svd.v, weights), one_of(units, index));
      if (scales_columns_ && svd.rank > 0) shorten(one_of(solution, index), svd.null_space, one_of(units, index));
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
      const Qr qr(copy_of(compute<fn::Multiply>(svd.u, one_of(units, index))));
      compute_into<fn::Divide>(one_of(solution, index), qr.solve_adjoint(weights), one_of(largest_unit, index));
    }
  }

  double cutoff_;
  bool scales_columns_;
};

/// Covers the rounding of the factorisation, and that of single-precision data, which does not grow with the rows.
double default_cutoff(const Array& a) {
  const auto [fewer, more] = std::minmax({static_cast<double>(a.shape[-2]), static_cast<double>(a.shape[-1])});
  constexpr double working_epsilon = std::numeric_limits<double>::epsilon();
  const double data_epsilon =
      real_dtype(a.dtype) == DType::Float32 ? std::numeric_limits<float>::epsilon() : working_epsilon;
  return std::max(working_epsilon * more, data_epsilon * std::max(fewer, 16.0));
}

}  // namespace

LstsqArrays lstsq(const Array& a, const Array& b, const LstsqOptions& options) {
  const Systems systems(operation, a, b);
  if (options.rcond && (std::isnan(*options.rcond) || *options.rcond < 0)) {
    throw ValueError(std::format("lstsq: rcond must be 0 or more, got {}", *options.rcond));
  }
  const DType dtype = systems.dtype();
  const DType working = promote(dtype, DType::Float64);
  Screen screen(operation, options.check);
  const Array matrices = reshape(screen.require_finite(a, "a"), {batch_shape(a).numel(), a.shape[-2], a.shape[-1]});
  const Array right_sides = systems.fold(screen.require_finite(systems.b(), "b"), working);

  // With no right side there is still a rank to find.
  const int64_t columns = right_sides.shape[2];
  const LeastSquares fit(
      matrices, columns > 0 ? right_sides : full(operation, {matrices.shape[0], a.shape[-2], 1}, 0, working, a.device),
      options.rcond.value_or(default_cutoff(a)), !options.rcond);
  screen.require_success(view(fit.status, batch_shape(a)), "a", "did not converge");
  const Array solution = narrow(fit.solution, 2, 0, columns);
  const Array residuals = squared_norms(compute<fn::Subtract>(right_sides, matmul(matrices, solution)), each_column);

  const auto finish = [&](const Array& folded, DType result_dtype) {
    return screen.finish(systems.unfold(folded), result_dtype);
  };
  const auto shaped_as_b = [&](const Array& result) { return systems.b_is_vector() ? squeeze(result, -1) : result; };
  return {shaped_as_b(finish(solution, dtype)), shaped_as_b(squeeze(finish(residuals, real_dtype(dtype)), -2)),
          view(from_elements(fit.ranks.data(), std::ssize(fit.ranks), DType::Int64, a.device), batch_shape(a))};
}

}  // namespace wick::detail
