// Cholesky QR in double precision: R is the factor of a^H a, and Q is a R^-1. That Q is orthonormal only to epsilon
// times the squared condition number. Where this is too much for the result but far below 1, the same is done to Q
// again.
module;

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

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
import :status_check;

namespace wick::detail {
namespace {

constexpr std::string_view operation = "qr";

/// The most error in Q that a second pass removes.
constexpr double largest_skew = 1e-3;

/// Nearer to 0 or to 1, rounding errors could decide a head's sign, or hide that LAPACK would reflect nothing.
constexpr double head_margin = 1e-9;

/// As `Routine::Heads`, for matrices with one batch dimension. The inverse is left out unless it is wanted.
// NOLINTBEGIN(misc-no-recursion): each level has half of the rows
Results find_heads(const Array& a, bool wants_inverse) {
  const int64_t order = a.shape[1];
  const auto by_halves = [&]() -> Results {
    const Slice first{.stop = (order + 1) / 2};
    const Slice second{.start = first.stop};
    const auto block = [](const Array& of, const Slice& rows, const Slice& columns) {
      return slice(slice(of, 1, rows), 2, columns);
    };
    const Results top = find_heads(block(a, first, first), true);
    const Array right = matmul(top[1], block(a, first, second));
    const Array complement = clone(block(a, second, second));
    subtract_product(complement, block(a, second, first), right);
    const Results bottom = find_heads(complement, wants_inverse);
    const Array heads = cat({top[0], bottom[0]}, {.dim = 1});
    if (!wants_inverse) return {heads};
    const Array inverse = allocate(operation, a.shape, a.dtype, a.device);
    assign(block(inverse, first, first), top[1]);
    assign(block(inverse, second, second), bottom[1]);
    multiply_into(block(inverse, first, second), right, bottom[1], {.alpha = -1});
    multiply_into(block(inverse, second, first), bottom[1], matmul(block(a, second, first), top[1]), {.alpha = -1});
    subtract_product(block(inverse, first, first), right, block(inverse, second, first));
    return {heads, inverse};
  };
  return StatusCheck(operation, false)
      .solve_batch({Routine::Heads, a.dtype}, {a}, {{{order}, DType::Float64}, {{order, order}, a.dtype}}, by_halves);
}
// NOLINTEND(misc-no-recursion)

/// The signs of the diagonal of LAPACK's R, from the top square of a Q whose R has a positive one.
std::optional<Array> find_signs(const Array& top, bool is_square) {
  Array heads = allocate(operation, {top.shape[0], top.shape[1]}, DType::Float64, top.device);
  backend::run(top.device, backend::Heads{clone(top), heads, [&] { heads = find_heads(top, false).front(); }});
  const Array sizes = compute<fn::Abs>(heads);
  // The last column of a real square has nothing below its head, and so is never reflected.
  if (is_square && kind_of(top.dtype) == Kind::Real) {
    const Array last = select(heads, 1, -1);
    compute_into<fn::Negate>(last, last);
    assign(select(sizes, 1, -1), 0.5);
  }
  Array signs = compute<fn::Negate>(deferred<fn::Sign>(heads));
  if (!item_of<bool>(
          all(deferred<fn::Less>(deferred<fn::Abs>(deferred<fn::Subtract>(sizes, 0.5)), 0.5 - head_margin), {})))
    return {};
  return signs;
}

/// a R^-1 by substitution, whose residual does not grow with the condition number as that of a product does.
Array substitute_rows(const Array& a, const GramFactor& factor) {
  Array rows = clone(a);
  solve_triangular_in_place(transpose(adjoint(factor.lower), 1, 2), Part::Lower, transpose(rows, 1, 2));
  return rows;
}

/// For matrices that are not wide.
std::optional<std::pair<Array, Array>> factor_tall(const Array& a, bool wants_q) {
  const int64_t order = a.shape[2];
  Array columns = cast(a, promote(a.dtype, DType::Float64));
  GramFactor factor(operation, columns);
  const double skew = to_number(largest_magnitude(factor.amplification(), {})) * epsilon_of(DType::Float64) *
                      std::sqrt(static_cast<double>(order));
  if (!(skew <= largest_skew)) return {};
  Array r = adjoint(factor.lower);
  // Householder's errors grow with the order too.
  if (skew > epsilon_of(a.dtype) * std::max(1.0, static_cast<double>(order) / 8)) {
    columns = columns.dtype == a.dtype ? substitute_rows(columns, factor) : matmul(columns, adjoint(factor.inverse));
    factor = GramFactor(operation, columns);
    r = matmul(adjoint(factor.lower), r);
  }
  const Array q = matmul(wants_q ? columns : narrow(columns, 1, 0, order), adjoint(factor.inverse));
  columns = {};
  const std::optional<Array> signs = find_signs(narrow(q, 1, 0, order), a.shape[1] == order);
  if (!signs) return {};
  const auto rounded = [&](const Expression& x) { return evaluate_as(operation, x, a.dtype); };
  const Expression upper = deferred<fn::Where>(triangle_mask(true, 0, {order, order}, a.device),
                                               deferred<fn::Multiply>(r, unsqueeze(*signs, 2)), 0);
  return std::pair(wants_q ? rounded(deferred<fn::Multiply>(q, unsqueeze(*signs, 1))) : Array{}, rounded(upper));
}

}  // namespace

std::optional<std::pair<Array, Array>> qr_by_cholesky(const Array& a, bool wants_q) {
  const int64_t rows = a.shape[1];
  if (rows >= a.shape[2]) return factor_tall(a, wants_q);
  auto factors = factor_tall(narrow(a, 2, 0, rows), true);
  if (!factors) return {};
  auto& [q, r] = *factors;
  const Array rest = matmul(adjoint(q), slice(a, 2, {.start = rows}));
  if (!is_finite(rest)) return {};
  r = cat({r, rest}, {.dim = 2});
  return factors;
}

}  // namespace wick::detail
