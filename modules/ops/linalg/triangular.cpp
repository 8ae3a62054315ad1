// Triangular systems, and what rests on Cholesky's factorisation.
module;

#include <utility>

#include "backend/backend.h"
#include "backend/function_id.h"

module wick;

import :lines;
import :matrices;

namespace wick::detail {

Array substitute(std::string_view operation, const Array& t, Part part, const Array& b, bool check) {
  const Systems systems(operation, t, b);
  const DType dtype = systems.dtype();
  Screen screen(operation, check);
  if (const auto small = screen.run_small({.routine = Routine::Triangular, .dtype = dtype, .part = part}, {t, b},
                                          {{matrix_shape(b), dtype}})) {
    return small->front();
  }
  const Array part_of_t = screen.require_finite(copy_triangle(operation, t, part, dtype), Verdict::NonFiniteA);
  const Array finite_b = screen.require_finite(b, Verdict::NonFiniteB);
  Array x = systems.fold(finite_b, dtype);
  if (x.numel() > 0) {
    if (!is_strict(part)) screen.require_nonzero_diagonal(part_of_t);
    const Array flat = flat_batch(part_of_t);
    linear_algebra_for(x).solve_triangular(flat, part, x);
    if (check && !is_finite(x)) {
      if (!is_strict(part)) {
        // The vendors multiply by the diagonal's reciprocals, which may be what overflowed.
        x = systems.fold(finite_b, dtype);
        compute_into<fn::Divide>(x, x, scale_into(flat, flat, {-1}));
        linear_algebra_for(x).solve_triangular(flat, part, x);
      }
      screen.require_no_overflow(reshape(x, with_matrix(batch_shape(t), x.shape[1], x.shape[2])));
    }
  }
  return screen.finish(systems.unfold(x), dtype);
}

Array solve_triangular(const Array& a, const Array& b, const TriangularOptions& options) {
  constexpr std::string_view operation = "solve_triangular";
  const Traced traced(operation);
  check_square(operation, a);
  const Systems systems(operation, a, options.left ? b : adjoint_of_right_side(operation, a, b));
  const bool is_upper = options.upper == options.left;
  const Part part = options.unitriangular ? (is_upper ? Part::StrictlyUpper : Part::StrictlyLower)
                                          : (is_upper ? Part::Upper : Part::Lower);
  return systems.shaped_as_b(substitute(operation, options.left ? a : adjoint(a), part, systems.b(), options.check),
                             !options.left);
}

Array cholesky(const Array& a, const CholeskyOptions& options) {
  const Traced traced("cholesky");
  check_square("cholesky", a);
  const Array lower = options.upper ? adjoint(a) : a;
  const auto oriented = [&](const Array& factor) { return options.upper ? adjoint(factor) : factor; };
  Screen screen("cholesky", options.check);
  if (const auto small = screen.run_small({Routine::Cholesky, a.dtype}, {lower}, {{matrix_shape(a), a.dtype}})) {
    return contiguous(oriented(small->front()));
  }
  const Array factor = copy_triangle("cholesky", lower, Part::Lower, a.dtype);
  const Array status = new_status("cholesky", a);
  if (a.numel() > 0) linear_algebra_for(a).cholesky(flat_batch(factor), status);
  // The other triangle may have served as workspace.
  Array result = triangle(oriented(factor), options.upper, {});
  // An entry that is not finite makes the factorisation fail, or reaches the diagonal. So one wait finds both faults.
  const Expression is_sound = deferred<fn::LogicalAnd>(deferred<fn::Isfinite>(diagonal(factor, 0, -2, -1)),
                                                       deferred<fn::Equal>(unsqueeze(status, -1), 0));
  if (options.check) {
    if (item_of<bool>(all(is_sound, {}))) return result;
    screen.require_finite(triangle(lower, false, {}), Verdict::NonFiniteA);
  }
  screen.require_success(any(deferred<fn::LogicalNot>(is_sound), {.dims = {-1}}), Verdict::NotPositive);
  return screen.finish(result, a.dtype);
}

Array cholesky_solve(const Array& b, const Array& factor, const CholeskyOptions& options) {
  constexpr std::string_view operation = "cholesky_solve";
  const Traced traced(operation);
  check_square(operation, factor);
  const Systems systems(operation, factor, b);
  const Array other = adjoint(factor);
  const Array halfway = substitute(operation, options.upper ? other : factor, Part::Lower, systems.b(), options.check);
  return systems.shaped_as_b(
      substitute(operation, options.upper ? factor : other, Part::Upper, halfway, options.check));
}

Array cholesky_inverse(const Array& factor, const CholeskyOptions& options) {
  constexpr std::string_view operation = "cholesky_inverse";
  const Traced traced(operation);
  check_square(operation, factor);
  const Array identity = eye(factor.shape[-1], factor.shape[-1], factor.dtype, factor.device);
  const Array inverse =
      substitute(operation, options.upper ? adjoint(factor) : factor, Part::Lower, identity, options.check);
  Array product = matmul(adjoint(inverse), inverse);
  Screen(operation, options.check).require_no_overflow(product);
  return product;
}

}  // namespace wick::detail
