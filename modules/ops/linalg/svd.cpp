// The singular value decomposition, and what rests on it.
module;

#include <algorithm>
#include <limits>
#include <optional>
#include <tuple>
#include <vector>

#include "backend/function_id.h"
#include "backend/linalg.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"
#include "portable/small/problem.h"

module wick;

import :guarded;
import :matmul;
import :matrices;
import :status_check;

namespace wick::detail {
namespace {

/// One Newton-Schulz step, for columns that are nearly orthonormal.
void orthonormalise(const Array& q) {
  const Array skew = matmul(adjoint(q), q);
  const Array lengths = diagonal(skew, 0, -2, -1);
  compute_into<fn::Subtract>(lengths, lengths, 1);
  compute_into<fn::Subtract>(q, q, deferred<fn::Multiply>(matmul(q, skew), 0.5));
}

SvdArrays svd_of_tall(std::string_view operation, const Array& a, Bases bases, bool check);

// NOLINTNEXTLINE(misc-no-recursion): R is square
std::optional<SvdArrays> svd_by_cholesky_qr(std::string_view operation, const Array& a, Bases bases, bool check) {
  const auto factors = qr_by_cholesky(flat_batch(a), bases != Bases::None);
  if (!factors) return {};
  const auto& [q, r] = *factors;
  SvdArrays result =
      svd_of_tall(operation, view(r, with_matrix(batch_shape(a), a.shape[-1], a.shape[-1])), bases, check);
  if (bases != Bases::None) result.u = matmul(view(q, a.shape), result.u);
  return result;
}

// These two give the values, and then u and vh if wanted.

// NOLINTNEXTLINE(misc-no-recursion): R is square
Results svd_through_qr(std::string_view operation, const Array& a, Bases bases, StatusCheck& checker) {
  const int64_t rows = a.shape[-2];
  const int64_t columns = a.shape[-1];
  const Shape batch = batch_shape(a);
  const Array scaled = allocate_column_major(operation, a.shape, a.dtype, a.device);
  const Array scale = scale_into(scaled, checker.require_finite(a, MatrixStatus::NonFiniteA));
  const Reflectors reflectors(operation, flat_batch(scaled));
  const auto [inner_u, s, vh] =
      svd_of_tall(operation, view(reflectors.r(), with_matrix(batch, columns, columns)), bases, checker.checks());
  const Array values = squeeze(checker.finish(compute<fn::Multiply>(unsqueeze(s, -2), scale), s.dtype), -2);
  if (bases == Bases::None) return {values};
  const Array u = identities(operation, with_matrix(batch, rows, bases == Bases::Full ? rows : columns), a);
  assign(narrow(narrow(u, -2, 0, columns), -1, 0, columns), inner_u);
  reflectors.apply(flat_batch(u), false);
  return {values, checker.finish(u, a.dtype), checker.finish(vh, a.dtype)};
}

Results scaled_svd(std::string_view operation, const Array& a, Bases bases, StatusCheck& checker) {
  const int64_t rows = a.shape[-2];
  const int64_t columns = a.shape[-1];
  const bool has_bases = bases != Bases::None;
  const Shape batch = batch_shape(a);
  const Array values = allocate(operation, with_matrix(batch, 1, columns), real_dtype(a.dtype), a.device);
  const auto basis = [&](int64_t height, int64_t width) {
    return allocate_column_major(operation, with_matrix(batch, has_bases ? height : 0, width), a.dtype, a.device);
  };
  const Array u = basis(rows, bases == Bases::Full ? rows : columns);
  const Array vh = basis(columns, columns);
  if (a.numel() > 0) {
    const Array scaled = allocate_column_major(operation, a.shape, a.dtype, a.device);
    const Array scale = scale_into(scaled, checker.require_finite(a, MatrixStatus::NonFiniteA));
    const Array status = new_status(operation, a);
    const Array flat_u = flat_batch(u);
    const Array flat_vh = flat_batch(vh);
    const auto orthonormalise_both = [&] {
      orthonormalise(u);
      orthonormalise(vh);
    };
    backend::run(a.device, backend::Svd{flat_batch(scaled), values, has_bases ? &flat_u : nullptr,
                                        has_bases ? &flat_vh : nullptr, status, orthonormalise_both});
    checker.require_success(status, MatrixStatus::NotConverged);
    compute_into<fn::Multiply>(values, values, scale);
  } else if (u.numel() > 0) {
    assign(u, eye(rows, u.shape[-1], a.dtype, a.device));
  }
  return {squeeze(checker.finish(values, values.dtype), -2), checker.finish(u, a.dtype), checker.finish(vh, a.dtype)};
}

// NOLINTNEXTLINE(misc-no-recursion): R is square
SvdArrays svd_of_tall(std::string_view operation, const Array& a, Bases bases, bool check) {
  const int64_t rows = a.shape[-2];
  const int64_t columns = a.shape[-1];
  const bool has_bases = bases != Bases::None;
  const int64_t u_columns = bases == Bases::Full ? rows : columns;
  StatusCheck checker(operation, check);
  std::vector<SmallOutput> outputs{{{columns}, real_dtype(a.dtype)}};
  if (has_bases) outputs.insert(outputs.end(), {{{rows, u_columns}, a.dtype}, {{columns, columns}, a.dtype}});
  const SmallProblem problem{
      .routine = Routine::Svd, .dtype = a.dtype, .basis_columns = has_bases ? static_cast<int>(u_columns) : 0};
  const bool is_very_tall = a.numel() > 0 && rows >= backend::very_tall_ratio * columns;
  const auto stable = [&] { return (is_very_tall ? svd_through_qr : scaled_svd)(operation, a, bases, checker); };
  const bool is_single = real_dtype(a.dtype) == DType::Float32;
  const auto by_products = [&]() -> std::optional<Results> {
    const auto found = is_single      ? svd_by_gram(operation, a, bases)
                       : is_very_tall ? svd_by_cholesky_qr(operation, a, bases, check)
                                      : svd_by_polar(operation, a, bases);
    if (!found) return {};
    return Results{found->s, found->u, found->vh};
  };
  SmallProblem first = problem;
  first.has_guarded_method = check && is_single;
  const auto after_guard = [&] { return checker.solve_batch(problem, {a}, outputs, stable); };
  const Results results = checker.solve_batch(first, {a}, outputs, [&] {
    // The guards wait, which the stable method need not do for very tall matrices.
    const bool has_products = is_very_tall ? check && (is_single || bases != Bases::Full) : is_single || has_bases;
    return has_products ? StatusCheck::solve_large(Routine::Svd, a, by_products, after_guard) : stable();
  });
  return has_bases ? SvdArrays{results[1], results[0], results[2]} : SvdArrays{{}, results[0], {}};
}

/// The errors of a factorisation grow with the longer side.
double noise_of(const Array& a) {
  return epsilon_of(a.dtype) * static_cast<double>(std::max(a.shape[-2], a.shape[-1]));
}

/// `rtol` or its default, after checking the matrices' shape and the options.
double relative_cutoff(std::string_view operation, const Array& a, const RankOptions& options) {
  for (const double tolerance : {options.atol, options.rtol.value_or(0)}) {
    if (!(tolerance >= 0))
      throw ValueError(format_text("{}: a tolerance must be 0 or more, got {}", operation, tolerance));
  }
  options.hermitian ? check_square(operation, a) : check_matrices(operation, a);
  return options.rtol.value_or(options.atol > 0 ? 0 : std::min(noise_of(a), default_cutoff(a.shape, a.dtype)));
}

/// A thin SVD of matrices that are scaled so that no value overflows. A Hermitian one's values have signs, and ascend.
struct Spectrum : SvdArrays {
  Array scale;   ///< with two matrix dimensions
  Array counts;  ///< whether each value counts for the rank

  Spectrum(std::string_view operation, const Array& a, bool has_bases, const RankOptions& options) {
    const double rtol = relative_cutoff(operation, a, options);
    // Where its errors could pass the cut-off, it is done in double.
    const DType working = !options.rtol && rtol > 0 && rtol < noise_of(a) ? promote(a.dtype, DType::Float64) : a.dtype;
    const Array scaled = allocate(operation, a.shape, working, a.device);
    scale = scale_into(scaled, cast(options.hermitian ? triangle(a, false, {}) : a, working));
    if (options.hermitian) {
      std::tie(s, u) = eigh(operation, scaled, has_bases, {.check = options.check});
      if (has_bases) vh = adjoint(u);
    } else {
      static_cast<SvdArrays&>(*this) = svd(operation, scaled, has_bases ? Bases::Thin : Bases::None, options.check);
    }
    const Expression relative = deferred<fn::Multiply>(largest_magnitude(s, {.dims = {-1}, .keepdim = true}), rtol);
    counts = compute<fn::Greater>(
        deferred<fn::Abs>(s), deferred<fn::Maximum>(relative, deferred<fn::Divide>(options.atol, squeeze(scale, -1))));
  }
};

Array pinv_by_svd(const Array& a, const RankOptions& options) {
  const Spectrum spectrum("pinv", a, true, options);
  const Expression divisors = deferred<fn::Where>(unsqueeze(spectrum.counts, -2), unsqueeze(spectrum.s, -2), INFINITY);
  const Array scaled = matmul(compute<fn::Divide>(adjoint(spectrum.vh), divisors), adjoint(spectrum.u));
  Array inverse = allocate("pinv", scaled.shape, a.dtype, a.device);
  compute_into<fn::Divide>(inverse, scaled, spectrum.scale);
  return inverse;
}

}  // namespace

SvdArrays svd(std::string_view operation, const Array& a, Bases bases, bool check) {
  const TraceScope traced(operation);
  check_matrices(operation, a);
  if (a.shape[-2] >= a.shape[-1]) return svd_of_tall(operation, a, bases, check);
  // a^T = u s vh, so a = vh^T s u^T.
  SvdArrays turned = svd_of_tall(operation, transpose(a, -2, -1), bases, check);
  if (bases == Bases::None) return turned;
  return {contiguous(transpose(turned.vh, -2, -1)), turned.s, contiguous(transpose(turned.u, -2, -1))};
}

Array pinv(const Array& a, const RankOptions& options) {
  const TraceScope traced("pinv");
  const double rtol = relative_cutoff("pinv", a, options);
  const auto by_svd = [&] { return Results{pinv_by_svd(a, options)}; };
  const auto by_products = [&]() -> std::optional<Results> {
    const std::optional<Array> found = pinv_by_gram(flat_batch(a), options.atol, rtol);
    if (!found) return {};
    return Results{view(*found, with_matrix(batch_shape(a), a.shape[-1], a.shape[-2]))};
  };
  // The guard waits, and up to this order the SVD is one quick kernel.
  constexpr int64_t largest_quick_order = 32;
  const bool has_products = options.check && !options.hermitian && real_dtype(a.dtype) == DType::Float32 &&
                            std::min(a.shape[-2], a.shape[-1]) > largest_quick_order;
  Array inverse = (has_products ? StatusCheck::solve_large(Routine::Lstsq, a, by_products, by_svd) : by_svd())[0];
  StatusCheck("pinv", options.check).require_no_overflow(inverse);
  return inverse;
}

Array matrix_rank(const Array& a, const RankOptions& options) {
  const TraceScope traced("matrix_rank");
  return sum(Spectrum("matrix_rank", a, false, options).counts, {.dims = {-1}});
}

}  // namespace wick::detail
