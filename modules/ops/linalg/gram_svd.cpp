// The SVD in single precision from the eigenvectors of a^H a in double precision. A value s gets an error of about
// 2^-52 s1^2 / s, where s1 is the largest. That is below the stable method's 2^-23 s1 while s1 / s is below 2^29.
module;

#include <cmath>
#include <optional>
#include <string_view>

#include "backend/function_id.h"
#include "core/array.h"

module wick;

import :guarded;
import :matmul;
import :matrices;
import :reduction;

namespace wick::detail {
namespace {

/// Even the smallest value then has two digits.
constexpr double largest_condition = 1e6;

/// Up to this, a v / s is orthonormal to single precision.
constexpr double largest_plain_condition = 1e4;

}  // namespace

std::optional<SvdArrays> svd_by_gram(std::string_view operation, const Array& a, Bases bases) {
  const Array wide = cast(a, promote(a.dtype, DType::Float64));
  const auto [squares, ascending] =
      eigh(operation, multiply_in_parts(adjoint(wide), wide), bases != Bases::None, {.check = false});
  const Array values = compute<fn::Sqrt>(flip(squares, -1));
  const double condition = to_number(
      extreme(operation, End::Largest, deferred<fn::Divide>(select(values, -1, 0), select(values, -1, -1)), {}));
  if (!(condition <= largest_condition)) return {};
  const auto rounded = [&](const Expression& x) { return evaluate_as(operation, x, a.dtype); };
  SvdArrays result;
  result.s = evaluate_as(operation, values, real_dtype(a.dtype));
  if (bases == Bases::None) return result;

  const Array v = flip(ascending, -1);
  result.vh = rounded(adjoint(v));
  result.u = rounded(matmul(wide, compute<fn::Divide>(v, unsqueeze(values, -2))));
  const bool needs_more_columns = bases == Bases::Full && a.shape[-2] > a.shape[-1];
  if (condition <= largest_plain_condition && !needs_more_columns) return result;
  // QR changes each column only by its parts along those of larger values, which leaves the residual as small.
  const auto [q, r] = qr(result.u, {.mode = needs_more_columns ? QrMode::Complete : QrMode::Reduced});
  const Array columns = narrow(q, -1, 0, a.shape[-1]);
  compute_into<fn::Multiply>(columns, columns,
                             deferred<fn::Sign>(deferred<fn::Real>(unsqueeze(diagonal(r, 0, -2, -1), -2))));
  result.u = q;
  return result;
}

}  // namespace wick::detail
