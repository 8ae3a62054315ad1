// Functions of a whole matrix: its exponential, and its condition number.
module;

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "backend/function_id.h"
#include "backend/product.h"
#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"
#include "portable/small/problem.h"

module wick;

import :matmul;
import :matrices;
import :status_check;

namespace wick::detail {
namespace {

/// The largest or the smallest sum of magnitudes along `dim`, with two matrix dimensions.
Array extreme_sum(const Array& a, int dim, End end) {
  return extreme("norm", end, sum(deferred<fn::Abs>(a), {.dims = {dim}, .keepdim = true}), each_matrix);
}

/// Taylor's series of exp(x) - I, for x = a / 2^halvings. Al-Mohy and Higham's bound takes the norms of powers for that
/// of x, so that a matrix which is far from normal is not halved more often than it must be.
class TaylorSeries {
 public:
  explicit TaylorSeries(const Array& a) {
    const bool is_single = real_dtype(a.dtype) == DType::Float32;
    degree_ = is_single ? 12 : 16;
    // Up to this bound, what the series leaves out changes x by less than a rounding error.
    const double reach = is_single ? 1.46 : 0.78;
    // Below 2 to this power, no sum in the fourth power overflows.
    const double highest = (is_single ? 30 : 250) - std::ceil(std::log2(static_cast<double>(a.shape[-1])));
    const Array first_halvings = compute<fn::Maximum>(
        deferred<fn::Subtract>(deferred<fn::Exponent>(largest_magnitude(a, each_matrix)), highest), 0);
    powers_[0] = compute<fn::Ldexp>(a, deferred<fn::Negate>(first_halvings));
    powers_[1] = matmul(powers_[0], powers_[0]);
    powers_[2] = matmul(powers_[1], powers_[0]);
    powers_[3] = matmul(powers_[1], powers_[1]);
    const auto log_root = [&](int power) {
      return deferred<fn::Divide>(deferred<fn::Log2>(extreme_sum(powers_.at(power - 1), -1, End::Largest)), power);
    };
    const Expression log_bound = deferred<fn::Maximum>(log_root(3), deferred<fn::Minimum>(log_root(2), log_root(4)));
    const Array more = compute<fn::Maximum>(deferred<fn::Ceil>(deferred<fn::Subtract>(log_bound, std::log2(reach))), 0);
    for (int power = 1; Array& x : powers_) compute_into<fn::Ldexp>(x, x, deferred<fn::Multiply>(more, -power++));
    halvings_ = compute<fn::Add>(first_halvings, more);
  }

  /// For each matrix, with two matrix dimensions.
  const Array& halvings() const { return halvings_; }

  /// By Horner's rule in x^4, as Paterson and Stockmeyer do.
  Array total() const {
    Array higher;
    for (int lowest = degree_ - 4; lowest >= 0; lowest -= 4) {
      Expression terms = deferred<fn::Divide>(powers_[3], std::tgamma(lowest + 5));
      for (int power = 3; power > 0; --power)
        terms = deferred<fn::Add>(terms, deferred<fn::Divide>(powers_.at(power - 1), std::tgamma(lowest + power + 1)));
      Array own = contiguous(evaluate(terms));
      if (higher.numel() > 0) multiply_into(own, powers_[3], higher, {.beta = 1});
      higher = std::move(own);
    }
    return higher;
  }

 private:
  int degree_;
  std::array<Array, 4> powers_;
  Array halvings_;
};

/// Squares I + rest, each matrix as often as it was halved. A diagonal entry is kept as its distance from 1 while it is
/// nearer to that than to 0. So a slow rate keeps its digits beside one that needs many halvings.
Array square_repeatedly(Array rest, const Array& halvings) {
  Shape diagonal_shape = rest.shape;
  diagonal_shape.erase(rest.ndim() - 1);
  Array ones = full("matrix_exp", diagonal_shape, 1, real_dtype(rest.dtype), rest.device);
  const auto most = static_cast<int>(to_number(extreme("matrix_exp", End::Largest, halvings, {})));
  for (int done = 0; done < most; ++done) {
    const Array entries = diagonal(rest, 0, -2, -1);
    const Array leaves_one = compute<fn::Multiply>(ones, deferred<fn::Less>(deferred<fn::Real>(entries), -0.5));
    compute_into<fn::Add>(entries, entries, leaves_one);
    compute_into<fn::Subtract>(ones, ones, leaves_one);
    const Expression mixed = deferred<fn::Multiply>(rest, deferred<fn::Add>(unsqueeze(ones, -1), unsqueeze(ones, -2)));
    compute_into<fn::Where>(rest, deferred<fn::Greater>(halvings, done), deferred<fn::Add>(matmul(rest, rest), mixed),
                            rest);
  }
  const Array entries = diagonal(rest, 0, -2, -1);
  compute_into<fn::Add>(entries, entries, ones);
  return rest;
}

}  // namespace

Array matrix_exp(const Array& a, const SolveOptions& options) {
  const TraceScope traced("matrix_exp");
  check_square("matrix_exp", a);
  if (a.numel() == 0) return allocate("matrix_exp", a.shape, a.dtype, a.device);
  StatusCheck checker("matrix_exp", options.check);
  const TaylorSeries series(checker.require_finite(a, MatrixStatus::NonFiniteA));
  const Array result = square_repeatedly(series.total(), series.halvings());
  checker.require_success(any(deferred<fn::LogicalNot>(deferred<fn::Isfinite>(result)), {.dims = {-2, -1}}),
                          MatrixStatus::Overflow);
  return checker.finish(result, a.dtype);
}

Array cond(const Array& a, const CondOptions& options) {
  const TraceScope traced("cond");
  const double size_of_p = std::abs(options.p);
  if (size_of_p != 1 && size_of_p != 2 && !std::isinf(size_of_p))
    throw ValueError(format_text("cond: p must be 1, 2 or infinity, or the negative of one, got {}", options.p));
  size_of_p == 2 ? check_matrices("cond", a) : check_square("cond", a);
  const DType real = real_dtype(a.dtype);
  if (a.numel() == 0) return full("cond", batch_shape(a), 0, real, a.device);
  StatusCheck checker("cond", options.check);
  const Array scaled = allocate("cond", a.shape, a.dtype, a.device);
  scale_into(scaled, checker.require_finite(a, MatrixStatus::NonFiniteA));
  Array ratio;
  if (size_of_p == 2) {
    const Array values = unsqueeze(svd("cond", scaled, Bases::None, options.check).s, -2);
    const Array largest = narrow(values, -1, 0, 1);
    const Expression smallest_over_largest = deferred<fn::Where>(
        deferred<fn::Equal>(largest, 0), 0, deferred<fn::Divide>(narrow(values, -1, -1, 1), largest));
    ratio = options.p > 0 ? compute<fn::Reciprocal>(smallest_over_largest) : evaluate(smallest_over_largest);
  } else {
    const auto norm_of = [&](const Array& x) {
      return extreme_sum(x, size_of_p == 1 ? -2 : -1, options.p > 0 ? End::Largest : End::Smallest);
    };
    const Expression product = deferred<fn::Multiply>(norm_of(scaled), norm_of(inv(scaled, {.check = false})));
    ratio = compute<fn::Where>(deferred<fn::Isnan>(product), std::numeric_limits<double>::infinity(), product);
  }
  return view(checker.finish(ratio, real), batch_shape(a));
}

}  // namespace wick::detail
