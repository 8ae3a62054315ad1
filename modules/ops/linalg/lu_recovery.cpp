// LU with scaled rows and columns, and a test of the smallest pivot.
module;

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

#include "backend/function_id.h"
#include "core/array.h"
#include "portable/small/lu_limits.h"
#include "portable/small/problem.h"

module wick;

import :indices;
import :lu;
import :matmul;
import :matrices;
import :status_check;

namespace wick::detail {
namespace {

Array largest_along(const Expression& x, int dim) {
  return extreme("lu", End::Largest, x, {.dims = {dim}, .keepdim = true});
}

Array find_row_exponents(const Array& matrices) {
  const Array own = largest_along(deferred<fn::Exponent>(matrices), 2);
  const Array top = largest_along(own, 1);
  const Expression is_near =
      deferred<fn::LessEqual>(deferred<fn::Subtract>(top, own), small::LuLimits<double>::common_row_exponents);
  return compute<fn::Where>(is_near, top, own);
}

Expression shifted_down(const Array& x, const Array& first_exponents, const Array& second_exponents) {
  return deferred<fn::Ldexp>(x, deferred<fn::Subtract>(deferred<fn::Negate>(first_exponents), second_exponents));
}

/// The largest entry of a scaled matrix is below this.
constexpr double largest_scaled = 2;

}  // namespace

ScaledLu::ScaledLu(std::string_view operation, const Array& a, DType dtype, StatusCheck& checker)
    : checker_(checker),
      batch_(batch_shape(a)),
      scaled_(reshape(cast(a, dtype), {batch_.numel(), a.shape[-2], a.shape[-1]})),
      row_exponents_(find_row_exponents(scaled_)),
      column_exponents_(largest_along(deferred<fn::Subtract>(deferred<fn::Exponent>(scaled_), row_exponents_), 1)),
      lu_(operation, scaled_ = evaluate(shifted_down(scaled_, row_exponents_, column_exponents_)), dtype) {
  Array has_grown = find_growth();
  if (checker.checks() && item_of<bool>(any(has_grown, {}))) {
    is_reversed_ = has_grown;
    scaled_ = compute<fn::Where>(has_grown, flip(scaled_, 2), scaled_);
    lu_ = Lu(operation, scaled_, dtype);
    has_grown = find_growth();
  }
  checker.require_success(view(has_grown, batch_), MatrixStatus::Growth);
  is_singular_ = find_singular();
}

/// A pivot of zero may itself come from growth: from entries that cancel, or for cuSOLVER from ones that overflow.
Array ScaledLu::find_growth() const {
  const PivotLimits limits(scaled_, largest_scaled);
  const Array is_underflowing = any(deferred<fn::Less>(lu_.pivot_sizes(), limits.least_normal), each_matrix);
  const Expression sizes = deferred<fn::Where>(is_underflowing, lu_.largest_before_underflow(), lu_.pivot_sizes());
  return any(deferred<fn::LogicalNot>(deferred<fn::LessEqual>(sizes, limits.greatest)), each_matrix);
}

Array ScaledLu::find_singular() const {
  const PivotLimits limits(scaled_, largest_scaled);
  const Array& factors = lu_.factors;
  const Shape shape{factors.shape[0], factors.shape[1], 1};
  // A NaN counts as the smallest.
  const auto [smallest, step] =
      find_extreme(lu_.operation, End::Smallest, lu_.pivot_sizes(), {.dim = 1, .keepdim = true});
  const Array x = allocate(lu_.operation, shape, factors.dtype, factors.device);
  compute_into<fn::Equal>(x, unsqueeze(arange(0, shape[1], 1, DType::Int64, x.device), 1), step);
  const Array ordered_y = clone(x);
  solve_triangular_in_place(factors, Part::Upper, x);
  solve_triangular_in_place(transpose(factors, 1, 2), Part::StrictlyUpper, ordered_y);
  const Array y = allocate(lu_.operation, shape, x.dtype, x.device);
  scatter_along(y, 1, unsqueeze(row_order(lu_.operation, lu_.pivots), 2), ordered_y);

  const Expression entries = cast(Expression(scaled_), promote(x.dtype, DType::Float64));
  const Expression terms = deferred<fn::Multiply>(deferred<fn::Multiply>(entries, transpose(x, 1, 2)), y);
  const Array ratio = sum(terms, each_matrix);
  const Expression noise = deferred<fn::Multiply>(
      deferred<fn::Sqrt>(sum(deferred<fn::SquaredMagnitude>(terms), each_matrix)), limits.entry_error);
  const Expression is_confirmed =
      deferred<fn::LogicalAnd>(deferred<fn::Less>(deferred<fn::Abs>(deferred<fn::Subtract>(ratio, 1)), 0.5),
                               deferred<fn::Less>(noise, deferred<fn::Abs>(ratio)));
  return compute<fn::LogicalNot>(deferred<fn::LogicalOr>(
      deferred<fn::GreaterEqual>(smallest, limits.least),
      deferred<fn::LogicalAnd>(is_confirmed, deferred<fn::GreaterEqual>(smallest, limits.least_normal))));
}

Array ScaledLu::solve(const Array& b) const {
  checker_.require_success(view(is_singular_, batch_), MatrixStatus::Singular);
  // A large column is scaled down no further than it must be, as it may also have very small entries.
  const Array largest = largest_along(deferred<fn::Subtract>(deferred<fn::Exponent>(b), row_exponents_), 1);
  const Expression excess = deferred<fn::Subtract>(largest, PivotLimits(scaled_, largest_scaled).right_side_exponent);
  const Array exponents = compute<fn::Minimum>(largest, deferred<fn::Maximum>(excess, 0));
  Array x = lu_.solve(evaluate(shifted_down(b, row_exponents_, exponents)));
  if (is_reversed_) compute_into<fn::Where>(x, *is_reversed_, flip(x, 1), x);
  compute_into<fn::Ldexp>(x, x, deferred<fn::Subtract>(exponents, transpose(column_exponents_, 1, 2)));
  checker_.require_no_overflow(reshape(x, with_matrix(batch_, x.shape[1], x.shape[2])));
  return x;
}

std::pair<Array, Array> ScaledLu::sign_and_logarithm() const {
  auto [sign, logarithm] = lu_.sign_and_logarithm();
  if (is_reversed_ && scaled_.shape[1] / 2 % 2 != 0)
    sign = compute<fn::Where>(*is_reversed_, deferred<fn::Negate>(sign), sign);
  const Expression exponents =
      cast(deferred<fn::Add>(row_exponents_, transpose(column_exponents_, 1, 2)), DType::Float64);
  const Expression whole =
      deferred<fn::Add>(logarithm, deferred<fn::Multiply>(sum(exponents, each_matrix), std::numbers::ln2));
  return {compute<fn::Where>(is_singular_, 0, sign),
          compute<fn::Where>(is_singular_, -std::numeric_limits<double>::infinity(), whole)};
}

}  // namespace wick::detail
