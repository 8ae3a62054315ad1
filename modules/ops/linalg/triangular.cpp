// Triangular systems, and what rests on Cholesky's factorisation.
module;

#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "backend/function_id.h"
#include "backend/linalg.h"
#include "backend/run.h"
#include "core/trace.h"
#include "portable/matrix.h"

module wick;

import :matmul;
import :matrices;
import :status_check;

namespace wick::detail {
namespace {

struct Stage {
  Array triangles;
  Part part;
};

/// Solves with each triangle in turn, where it lies. It gives nothing if a triangle would have to be copied or if
/// anything fails. The later triangles have the first one's entries.
std::optional<Array> substitute_in_place(std::string_view operation, std::initializer_list<Stage> stages,
                                         const Systems& systems) {
  const Array& t = stages.begin()->triangles;
  const int64_t order = t.shape[-1];
  std::vector<Stage> flat;
  for (const auto& [triangles, part] : stages) {
    const std::optional<Array> own = try_view(operation, triangles, {batch_shape(t).numel(), order, order});
    if (t.numel() == 0 || t.dtype != systems.dtype() || !own || !blas_layout(*own) || own->strides[0] < 0) return {};
    flat.push_back({*own, part});
  }
  if (systems.b().numel() == 0) return {};
  const Array x = systems.to_columns(systems.b(), t.dtype);
  for (const auto& [triangles, part] : flat) solve_triangular_in_place(triangles, part, x);
  Array solution = contiguous(systems.from_columns(x));
  // An entry that is not finite shows in a solution that has no zeros. BLAS may skip the products with a zero, and an
  // infinite diagonal entry gives a zero.
  const auto is_bad = [](const Array& values) { return deferred<fn::LogicalNot>(deferred<fn::Isfinite>(values)); };
  if (!item_of<bool>(any(deferred<fn::LogicalOr>(is_bad(x), deferred<fn::Equal>(x, 0)), {}))) return solution;
  const Array has_bad_entry = any(deferred<fn::LogicalAnd>(is_bad(t), part_mask(stages.begin()->part, t)), {});
  if (item_of<bool>(any(deferred<fn::LogicalOr>(is_bad(x), has_bad_entry), {}))) return {};
  return solution;
}

Array substitute_in_columns(std::string_view operation, const Array& t, Part part, const Systems& systems,
                            StatusCheck& checker) {
  if (checker.checks()) {
    if (const auto x = substitute_in_place(operation, {{t, part}}, systems)) return *x;
  }
  const DType dtype = systems.dtype();
  const Array part_of_t = checker.require_finite(copy_triangle(operation, t, part, dtype), MatrixStatus::NonFiniteA);
  const Array finite_b = checker.require_finite(systems.b(), MatrixStatus::NonFiniteB);
  Array x = systems.to_columns(finite_b, dtype);
  if (x.numel() > 0) {
    if (!is_strict(part)) checker.require_nonzero_diagonal(part_of_t);
    const Array flat = flat_batch(part_of_t);
    solve_triangular_in_place(flat, part, x);
    if (checker.checks() && !is_finite(x)) {
      if (!is_strict(part)) {
        // The vendors multiply by the diagonal's reciprocals, which may be what overflowed.
        x = systems.to_columns(finite_b, dtype);
        compute_into<fn::Divide>(x, x, scale_into(flat, flat, {-1}));
        solve_triangular_in_place(flat, part, x);
      }
      checker.require_no_overflow(reshape(x, with_matrix(batch_shape(t), x.shape[1], x.shape[2])));
    }
  }
  return checker.finish(systems.from_columns(x), dtype);
}

/// The lower factor, whose rows are contiguous, or with `by_columns` its columns.
Array factor_copy(const Array& a, bool by_columns, StatusCheck& checker) {
  const Array factor = copy_triangle("cholesky", a, Part::Lower, a.dtype);
  const Array status = new_status("cholesky", a);
  if (a.numel() > 0) backend::run(a.device, backend::Cholesky{flat_batch(factor), status});
  // The other triangle may have served as workspace.
  Array result =
      by_columns ? transpose(triangle(transpose(factor, -2, -1), true, {}), -2, -1) : triangle(factor, false, {});
  // An entry that is not finite makes the factorisation fail, or reaches the diagonal. So one wait finds both faults.
  const Expression is_sound = deferred<fn::LogicalAnd>(deferred<fn::Isfinite>(diagonal(factor, 0, -2, -1)),
                                                       deferred<fn::Equal>(unsqueeze(status, -1), 0));
  if (checker.checks()) {
    if (item_of<bool>(all(is_sound, {}))) return result;
    checker.require_finite(triangle(a, false, {}), MatrixStatus::NonFiniteA);
  }
  checker.require_success(any(deferred<fn::LogicalNot>(is_sound), {.dims = {-1}}), MatrixStatus::NotPositive);
  return checker.finish(result, a.dtype);
}

/// As `factor_copy`, in one pass if the backend has that.
Array factor_cholesky(const Array& a, bool by_columns, StatusCheck& checker) {
  if (a.numel() == 0) return factor_copy(a, by_columns, checker);
  Array lower = allocate("cholesky", a.shape, a.dtype, a.device);
  if (by_columns) lower = transpose(lower, -2, -1);
  bool has_failed = false;
  bool is_declined = false;
  backend::run(a.device,
               backend::CholeskyFactors{flat_batch(a), flat_batch(lower), nullptr,
                                        checker.checks() ? &has_failed : nullptr, [&] { is_declined = true; }});
  if (is_declined) {
    lower = {};
    return factor_copy(a, by_columns, checker);
  }
  if (checker.checks()) {
    if (!has_failed) return lower;
    checker.require_finite(triangle(a, false, {}), MatrixStatus::NonFiniteA);
  }
  checker.require_success(any(deferred<fn::Isnan>(diagonal(lower, 0, -2, -1)), {.dims = {-1}}),
                          MatrixStatus::NotPositive);
  return checker.finish(lower, a.dtype);
}

}  // namespace

Array substitute(std::string_view operation, const Array& t, Part part, const Array& b, bool check) {
  const Systems systems(operation, t, b);
  const DType dtype = systems.dtype();
  StatusCheck checker(operation, check);
  return checker
      .solve_batch({.routine = Routine::Triangular, .dtype = dtype, .part = part}, {t, b}, {{matrix_shape(b), dtype}},
                   [&] { return Results{substitute_in_columns(operation, t, part, systems, checker)}; })
      .front();
}

Array solve_triangular(const Array& a, const Array& b, const TriangularOptions& options) {
  constexpr std::string_view operation = "solve_triangular";
  const TraceScope traced(operation);
  check_square(operation, a);
  const Systems systems(operation, a, options.left ? b : adjoint_of_right_side(operation, a, b));
  const bool is_upper = options.upper == options.left;
  const Part part = options.unitriangular ? (is_upper ? Part::StrictlyUpper : Part::StrictlyLower)
                                          : (is_upper ? Part::Upper : Part::Lower);
  return systems.shaped_as_b(substitute(operation, options.left ? a : adjoint(a), part, systems.b(), options.check),
                             !options.left);
}

Array cholesky(const Array& a, const CholeskyOptions& options) {
  const TraceScope traced("cholesky");
  check_square("cholesky", a);
  // If a is U^H U, its transpose has the lower factor U^T.
  const Array lower = options.upper ? transpose(a, -2, -1) : a;
  StatusCheck checker("cholesky", options.check);
  const auto decomposition = [&] { return Results{factor_cholesky(lower, options.upper, checker)}; };
  const Array factor =
      checker.solve_batch({Routine::Cholesky, a.dtype}, {lower}, {{matrix_shape(a), a.dtype}}, decomposition).front();
  return options.upper ? contiguous(transpose(factor, -2, -1)) : factor;
}

Array cholesky_solve(const Array& b, const Array& factor, const CholeskyOptions& options) {
  constexpr std::string_view operation = "cholesky_solve";
  const TraceScope traced(operation);
  check_square(operation, factor);
  const Systems systems(operation, factor, b);
  const Array other = adjoint(factor);
  const Array& lower = options.upper ? other : factor;
  const Array& upper = options.upper ? factor : other;
  if (options.check && factor.shape[-1] * factor.shape[-1] > SmallProblem::most_entries) {
    const auto x = substitute_in_place(operation, {{lower, Part::Lower}, {upper, Part::Upper}}, systems);
    if (x) return systems.shaped_as_b(*x);
  }
  const Array halfway = substitute(operation, lower, Part::Lower, systems.b(), options.check);
  return systems.shaped_as_b(substitute(operation, upper, Part::Upper, halfway, options.check));
}

Array cholesky_inverse(const Array& factor, const CholeskyOptions& options) {
  constexpr std::string_view operation = "cholesky_inverse";
  const TraceScope traced(operation);
  check_square(operation, factor);
  const Array identity = eye(factor.shape[-1], factor.shape[-1], factor.dtype, factor.device);
  const Array inverse =
      substitute(operation, options.upper ? adjoint(factor) : factor, Part::Lower, identity, options.check);
  Array product = matmul(adjoint(inverse), inverse);
  StatusCheck(operation, options.check).require_no_overflow(product);
  return product;
}

}  // namespace wick::detail
