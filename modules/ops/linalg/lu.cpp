// What rests on the LU factorisation.
module;

#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <optional>
#include <utility>

#include "backend/function_id.h"
#include "backend/linalg.h"
#include "backend/run.h"
#include "core/dispatch.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"
#include "portable/small/lu_limits.h"
#include "portable/small/problem.h"

module wick;

import :guarded;
import :indices;
import :lu;
import :matmul;
import :matrices;
import :status_check;

namespace wick::detail {
namespace {

/// The factors of matrices as they are, with no scaling. They are usable if all pivots turn out to be within the
/// limits. Callers queue all their work before they wait for that, so that the GPU is not idle meanwhile.
struct PlainLu {
  Lu lu;
  double largest_entry;
  Array has_usable_pivots;

  /// Nothing if the entries are not finite or of a safe size, or if the host is not to wait.
  static std::optional<PlainLu> of(std::string_view operation, const Array& a, DType dtype, bool check) {
    if (!check) return {};
    const double largest = to_number(largest_magnitude(a, {}));
    const PivotLimits limits({.shape = a.shape, .dtype = dtype}, largest);
    if (!limits.is_safe_size) return {};
    const Lu lu(operation, a, dtype);
    const Expression sizes = lu.pivot_sizes();
    return PlainLu{lu, largest,
                   all(deferred<fn::LogicalAnd>(deferred<fn::GreaterEqual>(sizes, limits.least),
                                                deferred<fn::LessEqual>(sizes, limits.greatest)),
                       {})};
  }

  /// Whether the solution is good. Its first unknown depends on all others, and so shows an overflow or a right side
  /// that is not finite.
  Array accepts(const Array& solution) const {
    return all(deferred<fn::LogicalAnd>(deferred<fn::Isfinite>(select(solution, 1, 0)), has_usable_pivots), {});
  }

  /// Whether the inverse shows that small pivots are still well above the errors of the elimination.
  bool outweighs_errors(const Array& inverse) const {
    const PivotLimits limits(inverse, largest_entry);
    const Array greatest =
        extreme(lu.operation, End::Largest, deferred<fn::Maximum>(lu.pivot_sizes(), largest_entry), each_matrix);
    const Expression changes = deferred<fn::Multiply>(inverse, deferred<fn::Multiply>(greatest, limits.pivot_error));
    const Expression is_small = deferred<fn::Less>(sum(deferred<fn::SquaredMagnitude>(changes), each_matrix), 1);
    return item_of<bool>(
        all(deferred<fn::LogicalAnd>(is_small, deferred<fn::LessEqual>(greatest, limits.greatest)), {}));
  }
};

Array pivots_in_range(const Array& lu, const Array& pivots, bool check) {
  check_dtype("lu_solve", pivots.dtype, kind_of(pivots.dtype) == Kind::Integer, "Integral");
  check_same_device("lu_solve", lu, pivots);
  Shape expected = lu.shape;
  expected.erase(lu.ndim() - 1);
  if (pivots.shape != expected) {
    throw ShapeError(
        format_text("lu_solve: factors of shape {} need pivots of shape {}, got {}", lu.shape, expected, pivots.shape));
  }
  const Array wide = cast(pivots, DType::Int64);
  const int64_t order = lu.shape[-1];
  if (!check) return compute<fn::Minimum>(compute<fn::Maximum>(wide, 1), order);
  const Array is_bad = compute<fn::LogicalOr>(compute<fn::Less>(wide, 1), compute<fn::Greater>(wide, order));
  if (item_of<bool>(any(is_bad, {}))) {
    for (const int64_t pivot : to_vector<int64_t>(wide)) {
      if (pivot < 1 || pivot > order) {
        throw IndexError(format_text("lu_solve: a pivot is {}, but must be from 1 to the order, {}", pivot, order));
      }
    }
  }
  return pivots;
}

/// Returns `finish(sign, logarithm)`. Those are in double precision, and have two matrix dimensions of size 1.
Results from_determinant(std::string_view operation, const Array& a, StatusCheck& checker, const auto& finish) {
  const auto from = [&, shape = with_matrix(batch_shape(a), 1, 1)](const auto& lu) {
    const auto [sign, logarithm] = lu.sign_and_logarithm();
    return finish(view(sign, shape), view(logarithm, shape));
  };
  if (a.numel() == 0) return from(Lu(operation, a, a.dtype));
  if (const auto plain = PlainLu::of(operation, a, a.dtype, checker.checks())) {
    Results result = from(plain->lu);
    if (item_of<bool>(plain->has_usable_pivots)) return result;
  }
  return from(ScaledLu(operation, checker.require_finite(a, MatrixStatus::NonFiniteA), a.dtype, checker));
}

Array solve_by_lu(const Array& a, const Systems& systems, StatusCheck& checker) {
  const DType dtype = systems.dtype();
  const auto result = [&](const Array& x) { return checker.finish(systems.from_columns(x), dtype); };
  const bool has_work = a.numel() > 0 && systems.b().numel() > 0;
  if (const auto plain = has_work ? PlainLu::of("solve", a, dtype, checker.checks()) : std::nullopt) {
    const Array x = plain->lu.solve(systems.to_columns(systems.b(), dtype));
    if (Array finished = result(x); item_of<bool>(plain->accepts(x))) return finished;
  }
  const Array finite = checker.require_finite(a, MatrixStatus::NonFiniteA);
  const Array right_sides = systems.to_columns(checker.require_finite(systems.b(), MatrixStatus::NonFiniteB), dtype);
  return result(has_work ? ScaledLu("solve", finite, dtype, checker).solve(right_sides) : right_sides);
}

Array invert_by_lu(const Array& a, StatusCheck& checker) {
  if (a.numel() == 0) return allocate("inv", a.shape, a.dtype, a.device);
  const auto result = [&](const Array& inverse) { return checker.finish(view(inverse, a.shape), a.dtype); };
  if (const auto plain = PlainLu::of("inv", a, a.dtype, checker.checks())) {
    const Array inverse = plain->lu.inverse();
    if (Array finished = result(inverse); item_of<bool>(plain->accepts(inverse)) || plain->outweighs_errors(inverse))
      return finished;
  }
  const ScaledLu lu("inv", checker.require_finite(a, MatrixStatus::NonFiniteA), a.dtype, checker);
  return result(lu.solve(identities("inv", {1, a.shape[-1], a.shape[-1]}, a)));
}

/// The guard of `by_products` waits for the device, so it is tried only if checks are on.
Results large_lu(Routine routine, const Array& a, const StatusCheck& checker,
                 FunctionRef<std::optional<Array>()> by_products, FunctionRef<Array()> stable) {
  const auto as_results = [&]() -> std::optional<Results> {
    const std::optional<Array> x = checker.checks() ? by_products() : std::nullopt;
    return x ? std::optional(Results{*x}) : std::nullopt;
  };
  return StatusCheck::solve_large(routine, a, as_results, [&] { return Results{stable()}; });
}

Results factors_and_pivots(const Array& a, StatusCheck& checker) {
  // Scaling small columns up changes no pivot and no digit, and keeps the vendors from subnormal pivots.
  const Array finite = checker.require_finite(a, MatrixStatus::NonFiniteA);
  const Array scales =
      compute<fn::Binade>(deferred<fn::Minimum>(largest_magnitude(finite, {.dims = {-2}, .keepdim = true}), 1));
  const Lu lu("lu_factor", compute<fn::Divide>(finite, scales), a.dtype);
  const Expression is_zero = deferred<fn::Less>(lu.pivot_sizes(), PivotLimits(a, 1).least_normal);
  const Array has_zero = view(any(is_zero, {.dims = {1, 2}}), batch_shape(a));
  if (checker.checks() && item_of<bool>(any(has_zero, {}))) {
    // cuSOLVER may give a pivot of zero after an overflow.
    const Expression overflows = deferred<fn::Isinf>(deferred<fn::Multiply>(lu.largest_before_underflow(), 4));
    checker.require_success(compute<fn::LogicalAnd>(view(evaluate(overflows), has_zero.shape), has_zero),
                            MatrixStatus::Overflow);
  }
  checker.require_success(has_zero, MatrixStatus::Singular);
  const Array factors = view(lu.factors, a.shape);
  checker.require_no_overflow(factors);
  compute_into<fn::Where>(factors, triangle_mask(true, 0, matrix_shape(a), a.device),
                          deferred<fn::Multiply>(factors, scales), factors);
  const Array pivots = view(lu.pivots, with_matrix(batch_shape(a), 1, lu.pivots.shape[1]));
  return {checker.finish(factors, a.dtype), squeeze(checker.finish(pivots, DType::Int32), -2)};
}

}  // namespace

PivotLimits::PivotLimits(const Array& matrices, double largest_entry) {
  visit_dtype(Types<float, double>{}, real_dtype(matrices.dtype), [&]<class Real>(Tag<Real>) {
    using Limits = small::LuLimits<Real>;
    const auto order = static_cast<int>(matrices.shape[-1]);
    is_safe_size = small::is_safe_size(static_cast<Real>(largest_entry));
    least = Limits::least_pivot(order) * largest_entry;
    greatest = Limits::greatest_pivot(order) * largest_entry;
    least_normal = std::numeric_limits<Real>::min();
    entry_error = Limits::entry_error;
    pivot_error = Limits::pivot_error(order);
    right_side_exponent = Limits::right_side_exponent;
  });
}

Array row_order(std::string_view operation, const Array& pivots) {
  Array order = allocate(operation, pivots.shape, DType::Int64, pivots.device);
  if (order.numel() == 0) return order;
  const Shape flat{-1, pivots.shape[-1]};
  backend::run(order.device, backend::RowOrder{view(contiguous(cast(pivots, DType::Int32)), flat), view(order, flat)});
  return order;
}

Lu::Lu(std::string_view operation_name, const Array& a, DType dtype)
    : operation(operation_name),
      factors(flat_batch(copy_column_major(operation, a, dtype))),
      pivots(allocate(operation, {factors.shape[0], std::min(a.shape[-2], a.shape[-1])}, DType::Int32, a.device)) {
  if (a.numel() > 0) backend::run(a.device, backend::Lu{factors, pivots});
}

Expression Lu::pivot_sizes() const { return deferred<fn::Abs>(unsqueeze(diagonal(factors, 0, 1, 2), 2)); }

Array Lu::largest_before_underflow() const {
  const Array zeros = cumsum(deferred<fn::Less>(pivot_sizes(), PivotLimits(factors, 1).least_normal), {.dim = 1});
  const Expression sizes = deferred<fn::Abs>(narrow(factors, 1, 0, pivots.shape[1]));
  const Expression counts = deferred<fn::LogicalAnd>(deferred<fn::Equal>(zeros, 0), deferred<fn::Isfinite>(sizes));
  return extreme(operation, End::Largest, deferred<fn::Where>(counts, sizes, 0), each_matrix);
}

Array Lu::solve(const Array& b) const {
  const Array columns = transpose(b, 1, 2);
  return substitute(transpose(
      gather_along(operation, columns, 2, expand(unsqueeze(row_order(operation, pivots), 1), columns.shape)), 1, 2));
}

Array Lu::inverse() const {
  const Array identity = allocate_column_major(operation, factors.shape, factors.dtype, factors.device);
  compute_into<fn::Equal>(identity, unsqueeze(row_order(operation, pivots), 2),
                          arange(0, factors.shape[2], 1, DType::Int64, factors.device));
  return substitute(identity);
}

Array Lu::substitute(Array ordered) const {
  solve_triangular_in_place(factors, Part::StrictlyLower, ordered);
  solve_triangular_in_place(factors, Part::Upper, ordered);
  return ordered;
}

std::pair<Array, Array> Lu::sign_and_logarithm() const {
  const Array values = cast(diagonal(factors, 0, 1, 2), promote(factors.dtype, DType::Float64));
  const Array rows = arange(1, values.shape[1] + 1, 1, DType::Int32, values.device);
  const auto along_diagonal = [&](const Expression& terms) {
    return view(sum(terms, {.dims = {1}}), {values.shape[0], 1, 1});
  };
  const Array logarithm = along_diagonal(deferred<fn::Log>(deferred<fn::Abs>(values)));
  Expression flips = deferred<fn::NotEqual>(pivots, rows);
  const bool is_real = kind_of(values.dtype) == Kind::Real;
  if (is_real) flips = deferred<fn::NotEqual>(flips, deferred<fn::Less>(values, 0));
  Expression sign =
      deferred<fn::Subtract>(1, deferred<fn::Multiply>(deferred<fn::BitwiseAnd>(along_diagonal(flips), 1), 2));
  if (!is_real) {
    const Array angle = along_diagonal(deferred<fn::Angle>(values));
    sign = deferred<fn::Multiply>(sign, deferred<fn::Exp>(deferred<fn::Multiply>(angle, std::complex<double>(0, 1))));
  }
  return {evaluate(cast(sign, values.dtype)), logarithm};
}

Array solve(const Array& a, const Array& b, const SolveOptions& options) {
  const TraceScope traced("solve");
  check_square("solve", a);
  const Systems systems("solve", a, b);
  const DType dtype = systems.dtype();
  StatusCheck checker("solve", options.check);
  const auto by_products = [&]() -> std::optional<Array> {
    if (systems.b().numel() == 0) return {};
    const Array b = select(systems.to_columns(systems.b(), dtype), 0, 0);
    const std::optional<Array> x = solve_without_pivoting("solve", view(a, matrix_shape(a)), b, dtype);
    return x ? std::optional(contiguous(systems.from_columns(unsqueeze(*x, 0)))) : std::nullopt;
  };
  const auto decomposition = [&] {
    return large_lu(Routine::Solve, a, checker, by_products, [&] { return solve_by_lu(a, systems, checker); });
  };
  return systems.shaped_as_b(
      checker
          .solve_batch({Routine::Solve, dtype}, {a, systems.b()}, {{matrix_shape(systems.b()), dtype}}, decomposition)
          .front());
}

Array inv(const Array& a, const SolveOptions& options) {
  const TraceScope traced("inv");
  check_square("inv", a);
  StatusCheck checker("inv", options.check);
  const auto by_products = [&]() -> std::optional<Array> {
    const Shape shape = matrix_shape(a);
    const std::optional<Array> inverse =
        solve_without_pivoting("inv", view(a, shape), identities("inv", shape, a), a.dtype);
    return inverse ? std::optional(view(*inverse, a.shape)) : std::nullopt;
  };
  const auto decomposition = [&] {
    return large_lu(Routine::Invert, a, checker, by_products, [&] { return invert_by_lu(a, checker); });
  };
  return checker.solve_batch({Routine::Invert, a.dtype}, {a}, {{matrix_shape(a), a.dtype}}, decomposition).front();
}

Array det(const Array& a, const SolveOptions& options) {
  const TraceScope traced("det");
  check_square("det", a);
  StatusCheck checker("det", options.check);
  const auto finish = [&](const Array& sign, const Array& logarithm) {
    // A complex sign with a part of 0 must not meet an infinity.
    const Expression exponent =
        deferred<fn::Floor>(deferred<fn::Maximum>(deferred<fn::Multiply>(logarithm, std::numbers::log2e), -8192));
    const Expression rest =
        deferred<fn::Exp>(deferred<fn::Subtract>(logarithm, deferred<fn::Multiply>(exponent, std::numbers::ln2)));
    const Array product = compute<fn::Ldexp>(deferred<fn::Multiply>(sign, rest), exponent);
    return Results{view(checker.finish(product, a.dtype), batch_shape(a))};
  };
  return checker
      .solve_batch({Routine::Determinant, a.dtype}, {a}, {{{}, a.dtype}},
                   [&] { return from_determinant("det", a, checker, finish); })
      .front();
}

std::pair<Array, Array> slogdet(const Array& a, const SolveOptions& options) {
  const TraceScope traced("slogdet");
  check_square("slogdet", a);
  const DType real = real_dtype(a.dtype);
  StatusCheck checker("slogdet", options.check);
  const auto finish = [&](const Array& sign, const Array& logarithm) {
    return Results{view(checker.finish(sign, a.dtype), batch_shape(a)),
                   view(checker.finish(logarithm, real), batch_shape(a))};
  };
  const Results results = checker.solve_batch({Routine::LogDeterminant, a.dtype}, {a}, {{{}, a.dtype}, {{}, real}},
                                              [&] { return from_determinant("slogdet", a, checker, finish); });
  return {results[0], results[1]};
}

std::pair<Array, Array> lu_factor(const Array& a, const SolveOptions& options) {
  const TraceScope traced("lu_factor");
  check_matrices("lu_factor", a);
  const int64_t steps = std::min(a.shape[-2], a.shape[-1]);
  StatusCheck checker("lu_factor", options.check);
  const Results results =
      checker.solve_batch({Routine::Lu, a.dtype}, {a}, {{matrix_shape(a), a.dtype}, {{steps}, DType::Int32}},
                          [&] { return factors_and_pivots(a, checker); });
  return {results[0], results[1]};
}

Array lu_solve(const Array& lu, const Array& pivots, const Array& b, const LuSolveOptions& options) {
  constexpr std::string_view operation = "lu_solve";
  const TraceScope traced(operation);
  check_square(operation, lu);
  const Systems systems(operation, lu, options.left ? b : adjoint_of_right_side(operation, lu, b));
  const Shape shape =
      with_matrix(broadcast(operation, batch_shape(lu), batch_shape(systems.b())), lu.shape[-1], systems.b().shape[-1]);
  const Array order = expand(unsqueeze(row_order(operation, pivots_in_range(lu, pivots, options.check)), -1), shape);
  const int rows = shape.size() - 2;
  StatusCheck checker(operation, options.check);
  const Array finite_b = checker.require_finite(systems.b(), MatrixStatus::NonFiniteB);
  if (options.check && finite_b.numel() > 0)
    checker.require_nonzero_diagonal(checker.require_finite(lu, MatrixStatus::NonFiniteA));
  const auto solution = [&](bool check) {
    const auto substituted = [&](const Array& factors, Part part, const Array& right_side) {
      return substitute(operation, factors, part, right_side, check);
    };
    if (options.adjoint != options.left) {
      const Array ordered = gather_along(operation, expand(finite_b, shape), rows, order);
      return substituted(lu, Part::Upper, substituted(lu, Part::StrictlyLower, ordered));
    }
    const Array factors = adjoint(lu);
    const Array shuffled = substituted(factors, Part::StrictlyUpper, substituted(factors, Part::Lower, finite_b));
    Array ordered = allocate(operation, shape, shuffled.dtype, shuffled.device);
    scatter_along(ordered, rows, order, shuffled);
    return ordered;
  };
  Array x = solution(false);
  if (options.check && !is_finite(x)) x = solution(true);  // which mends an overflow, or reports it
  return systems.shaped_as_b(checker.finish(x, x.dtype), !options.left);
}

}  // namespace wick::detail
