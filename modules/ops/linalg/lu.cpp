// What rests on the LU factorisation.
module;

#include <cmath>
#include <complex>
#include <format>
#include <utility>

#include "backend/backend.h"
#include "backend/function_id.h"

module wick;

import :indices;
import :matrices;

namespace wick::detail {
namespace {

/// Of finite matrices, with one batch dimension.
struct Lu {
  Array factors;
  Array pivots;
  Array status;

  Lu(std::string_view operation, const Array& a, DType dtype)
      : factors(flat_batch(copy_column_major(operation, a, dtype))),
        pivots(allocate(operation, {factors.shape[0], std::min(a.shape[-2], a.shape[-1])}, DType::Int32, a.device)),
        status(new_status(operation, a)) {
    if (a.numel() > 0) linear_algebra_for(a).lu(factors, pivots, status);
  }

  /// Overwrites column-major right sides whose rows are already in the factors' order.
  void substitute(const Array& b) const {
    linear_algebra_for(b).solve_triangular(factors, Part::StrictlyLower, b);
    linear_algebra_for(b).solve_triangular(factors, Part::Upper, b);
  }
};

/// For each row of square factors, the row of the matrix that it came from. The pivots are in range.
Array row_order(std::string_view operation, const Array& pivots) {
  Array order = allocate(operation, pivots.shape, DType::Int64, pivots.device);
  if (order.numel() == 0) return order;
  const Shape flat{-1, pivots.shape[-1]};
  linear_algebra_for(order).row_order(view(contiguous(cast(pivots, DType::Int32)), flat), view(order, flat));
  return order;
}

Array pivots_in_range(const Array& lu, const Array& pivots, bool check) {
  check_dtype("lu_solve", pivots.dtype, kind_of(pivots.dtype) == Kind::Integer, "Integral");
  check_same_device("lu_solve", lu, pivots);
  Shape expected = lu.shape;
  expected.erase(lu.ndim() - 1);
  if (pivots.shape != expected) {
    throw ShapeError(
        std::format("lu_solve: factors of shape {} need pivots of shape {}, got {}", lu.shape, expected, pivots.shape));
  }
  const Array wide = cast(pivots, DType::Int64);
  const int64_t order = lu.shape[-1];
  if (!check) return compute<fn::Minimum>(compute<fn::Maximum>(wide, 1), order);
  const Array is_bad = compute<fn::LogicalOr>(compute<fn::Less>(wide, 1), compute<fn::Greater>(wide, order));
  if (item_of<bool>(any(is_bad, {}))) {
    for (const int64_t pivot : to_vector<int64_t>(wide)) {
      if (pivot < 1 || pivot > order) {
        throw IndexError(std::format("lu_solve: a pivot is {}, but must be from 1 to the order, {}", pivot, order));
      }
    }
  }
  return pivots;
}

/// In double precision, and with two matrix dimensions of size 1.
std::pair<Array, Array> sign_and_logarithm(const Lu& lu, const Shape& batch) {
  const Array pivots = cast(diagonal(lu.factors, 0, 1, 2), promote(lu.factors.dtype, DType::Float64));
  const Array rows = arange(1, pivots.shape[1] + 1, 1, DType::Int32, pivots.device);
  const auto along_diagonal = [&](const Array& terms) {
    return view(sum(terms, {.dims = {1}}), with_matrix(batch, 1, 1));
  };
  const Array logarithm = along_diagonal(compute<fn::Log>(compute<fn::Abs>(pivots)));
  Array flips = compute<fn::NotEqual>(lu.pivots, rows);
  const bool is_real = kind_of(pivots.dtype) == Kind::Real;
  if (is_real) flips = compute<fn::NotEqual>(flips, compute<fn::Less>(pivots, 0));
  Array sign = compute<fn::Subtract>(1, compute<fn::Multiply>(compute<fn::BitwiseAnd>(along_diagonal(flips), 1), 2));
  if (!is_real) {
    const Array angle = along_diagonal(compute<fn::Angle>(pivots));
    sign = compute<fn::Multiply>(sign, compute<fn::Exp>(compute<fn::Multiply>(angle, std::complex<double>(0, 1))));
  }
  return {cast(compute<fn::Where>(compute<fn::Equal>(logarithm, -INFINITY), 0, sign), pivots.dtype), logarithm};
}

}  // namespace

Array solve(const Array& a, const Array& b, const SolveOptions& options) {
  const Traced traced("solve");
  check_square("solve", a);
  const Systems systems("solve", a, b);
  const DType dtype = systems.dtype();
  Screen screen("solve", options.check);
  if (const auto small =
          screen.run_small({Routine::Solve, dtype}, {a, systems.b()}, {{matrix_shape(systems.b()), dtype}})) {
    return systems.shaped_as_b(small->front());
  }
  const Array finite = screen.require_finite(a, Verdict::NonFiniteA);
  Array x = systems.fold(screen.require_finite(systems.b(), Verdict::NonFiniteB), dtype);
  if (x.numel() > 0) {
    const Lu lu("solve", finite, dtype);
    const Array columns = transpose(x, 1, 2);
    x = transpose(gather_along("solve", columns, 2, expand(unsqueeze(row_order("solve", lu.pivots), 1), columns.shape)),
                  1, 2);
    lu.substitute(x);
    screen.require_success(lu.status, Verdict::Singular);
  }
  return systems.shaped_as_b(screen.finish(systems.unfold(x), dtype));
}

Array inv(const Array& a, const SolveOptions& options) {
  const Traced traced("inv");
  check_square("inv", a);
  Screen screen("inv", options.check);
  if (const auto small = screen.run_small({Routine::Invert, a.dtype}, {a}, {{matrix_shape(a), a.dtype}}))
    return small->front();
  const Array inverse = allocate_column_major("inv", a.shape, a.dtype, a.device);
  if (a.numel() > 0) {
    const Lu lu("inv", screen.require_finite(a, Verdict::NonFiniteA), a.dtype);
    compute_into<fn::Equal>(flat_batch(inverse), unsqueeze(row_order("inv", lu.pivots), 2),
                            arange(0, a.shape[-1], 1, DType::Int64, a.device));
    lu.substitute(flat_batch(inverse));
    screen.require_success(lu.status, Verdict::Singular);
  }
  return screen.finish(inverse, a.dtype);
}

Array det(const Array& a, const SolveOptions& options) {
  const Traced traced("det");
  check_square("det", a);
  Screen screen("det", options.check);
  if (const auto small = screen.run_small({Routine::Determinant, a.dtype}, {a}, {{{}, a.dtype}})) return small->front();
  const auto [sign, logarithm] =
      sign_and_logarithm({"det", screen.require_finite(a, Verdict::NonFiniteA), a.dtype}, batch_shape(a));
  return view(screen.finish(compute<fn::Multiply>(sign, compute<fn::Exp>(logarithm)), a.dtype), batch_shape(a));
}

std::pair<Array, Array> slogdet(const Array& a, const SolveOptions& options) {
  const Traced traced("slogdet");
  check_square("slogdet", a);
  const DType real = real_dtype(a.dtype);
  Screen screen("slogdet", options.check);
  if (const auto small = screen.run_small({Routine::LogDeterminant, a.dtype}, {a}, {{{}, a.dtype}, {{}, real}})) {
    return {small->at(0), small->at(1)};
  }
  const auto [sign, logarithm] =
      sign_and_logarithm({"slogdet", screen.require_finite(a, Verdict::NonFiniteA), a.dtype}, batch_shape(a));
  return {view(screen.finish(sign, a.dtype), batch_shape(a)), view(screen.finish(logarithm, real), batch_shape(a))};
}

std::pair<Array, Array> lu_factor(const Array& a, const SolveOptions& options) {
  const Traced traced("lu_factor");
  check_matrices("lu_factor", a);
  const int64_t steps = std::min(a.shape[-2], a.shape[-1]);
  Screen screen("lu_factor", options.check);
  if (const auto small =
          screen.run_small({Routine::Lu, a.dtype}, {a}, {{matrix_shape(a), a.dtype}, {{steps}, DType::Int32}})) {
    return {small->at(0), small->at(1)};
  }
  const Lu lu("lu_factor", screen.require_finite(a, Verdict::NonFiniteA), a.dtype);
  screen.require_success(lu.status, Verdict::Singular);
  return {screen.finish(view(lu.factors, a.shape), a.dtype),
          squeeze(screen.finish(view(lu.pivots, with_matrix(batch_shape(a), 1, steps)), DType::Int32), -2)};
}

Array lu_solve(const Array& lu, const Array& pivots, const Array& b, const LuSolveOptions& options) {
  constexpr std::string_view operation = "lu_solve";
  const Traced traced(operation);
  check_square(operation, lu);
  const Systems systems(operation, lu, options.left ? b : adjoint_of_right_side(operation, lu, b));
  const Shape shape =
      with_matrix(broadcast(operation, batch_shape(lu), batch_shape(systems.b())), lu.shape[-1], systems.b().shape[-1]);
  const Array order = expand(unsqueeze(row_order(operation, pivots_in_range(lu, pivots, options.check)), -1), shape);
  const int rows = shape.size() - 2;
  Screen screen(operation, options.check);
  Array x = screen.require_finite(systems.b(), Verdict::NonFiniteB);
  if (options.check && x.numel() > 0) screen.require_nonzero_diagonal(screen.require_finite(lu, Verdict::NonFiniteA));
  const auto substituted = [&](const Array& factors, Part part, const Array& right_side) {
    return substitute(operation, factors, part, right_side, false);
  };
  if (options.adjoint == options.left) {
    const Array factors = adjoint(lu);
    const Array shuffled = substituted(factors, Part::StrictlyUpper, substituted(factors, Part::Lower, x));
    x = allocate(operation, shape, shuffled.dtype, shuffled.device);
    move(Move::Kind::Scatter, x, rows, order, shuffled);
  } else {
    x = gather_along(operation, expand(x, shape), rows, order);
    x = substituted(lu, Part::Upper, substituted(lu, Part::StrictlyLower, x));
  }
  return systems.shaped_as_b(screen.finish(x, x.dtype), !options.left);
}

}  // namespace wick::detail
