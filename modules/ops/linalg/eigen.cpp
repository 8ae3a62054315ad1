// Eigenvalues and eigenvectors.
module;

#include <complex>
#include <utility>
#include <vector>

#include "backend/function_id.h"
#include "backend/linalg.h"
#include "backend/run.h"
#include "core/trace.h"
#include "portable/small/problem.h"

module wick;

import :guarded;
import :indices;
import :matmul;
import :matrices;
import :status_check;

namespace wick::detail {
namespace {

/// The values, and the vectors if wanted, from the lower triangle.
Results guarded_eigh(std::string_view operation, const Array& a, bool wants_vectors, StatusCheck& checker) {
  const int64_t order = a.shape[-1];
  const Array values = allocate(operation, with_matrix(batch_shape(a), 1, order), real_dtype(a.dtype), a.device);
  const Array vectors = copy_triangle(operation, a, Part::Lower, a.dtype);
  if (a.numel() == 0) return {squeeze(values, -2), contiguous(vectors)};
  const Array scale = scale_into(vectors, checker.require_finite(vectors, MatrixStatus::NonFiniteA));
  const Array status = new_status(operation, a);
  const auto solve = [&](double slack) {
    backend::run(a.device, backend::Eigh{flat_batch(vectors), values, wants_vectors, status});
    const Expression has_stalled = deferred<fn::NotEqual>(view(status, with_matrix(status.shape, 1, 1)), 0);
    return wants_vectors ? deferred<fn::LogicalOr>(has_stalled, shows_skew(vectors, slack)) : has_stalled;
  };
  const auto in_order = [&]() -> Results {
    const auto [ascending, sources] = sort(compute<fn::Multiply>(values, scale), {});
    const Array finished = squeeze(checker.finish(ascending, values.dtype), -2);
    if (!wants_vectors) return {finished};
    const Array columns = expand(transpose(sources, -2, -1), a.shape);
    const Array rows = gather_along(operation, transpose(vectors, -2, -1), a.ndim() - 2, columns);
    return {finished, checker.finish(transpose(rows, -2, -1), a.dtype)};
  };
  const Expression has_failed = solve(1);
  if (Results result = in_order(); !item_of<bool>(any(has_failed, {}))) return result;

  // cuSOLVER's reflections are not orthogonal where the squares of a column underflow, as in graded matrices and in
  // what is left of constant ones. Noise of the size of a rounding error keeps every column above that.
  const Array is_retried = any(has_failed, {.dims = {-2, -1}, .keepdim = true});
  const double epsilon = epsilon_of(a.dtype);
  const Array noise = fixed_draws({Distribution::Uniform, -epsilon, epsilon}, {order, order}, values);
  scale_into(vectors,
             checker.require_finite(copy_triangle(operation, a, Part::Lower, a.dtype), MatrixStatus::NonFiniteA));
  compute_into<fn::Add>(vectors, vectors, deferred<fn::Where>(is_retried, noise, 0));
  checker.require_success(any(solve(10), {.dims = {-2, -1}}), MatrixStatus::NotConverged);
  return in_order();
}

/// LAPACK stores the vectors x + iy and x - iy of a conjugate pair of values as the real columns x and y.
Array unpack_pairs(const Array& packed, const Array& values) {
  const int64_t others = packed.shape[-1] - 1;
  const Array sides = compute<fn::Imag>(values);
  Array vectors = cast(packed, values.dtype);
  const auto left = [&](const Array& matrices) { return narrow(matrices, -1, 0, others); };
  const auto right = [&](const Array& matrices) { return narrow(matrices, -1, 1, others); };
  const Array starts_pair = compute<fn::Greater>(left(sides), 0);
  const Array first = compute<fn::Add>(left(packed), compute<fn::Multiply>(right(packed), std::complex<float>(0, 1)));
  compute_into<fn::Where>(left(vectors), starts_pair, first, left(vectors));
  compute_into<fn::Where>(right(vectors), starts_pair, compute<fn::Conj>(first), right(vectors));
  return vectors;
}

Results scaled_eig(std::string_view operation, const Array& a, bool wants_vectors, StatusCheck& checker) {
  const DType complex = complex_dtype(a.dtype);
  const Array values = allocate(operation, with_matrix(batch_shape(a), 1, a.shape[-1]), complex, a.device);
  Array vectors = wants_vectors ? allocate_column_major(operation, a.shape, a.dtype, a.device) : Array{};
  if (a.numel() > 0) {
    const Array scaled = allocate_column_major(operation, a.shape, a.dtype, a.device);
    const Array scale = scale_into(scaled, checker.require_finite(a, MatrixStatus::NonFiniteA));
    const Array status = new_status(operation, a);
    const Array flat_vectors = wants_vectors ? flat_batch(vectors) : Array{};
    backend::run(a.device, backend::Eig{flat_batch(scaled), values, wants_vectors ? &flat_vectors : nullptr, status});
    checker.require_success(status, MatrixStatus::NotConverged);
    if (wants_vectors && a.dtype != complex) vectors = unpack_pairs(vectors, values);
    compute_into<fn::Multiply>(values, values, scale);
  }
  return {squeeze(checker.finish(values, complex), -2), wants_vectors ? checker.finish(vectors, complex) : Array{}};
}

}  // namespace

std::pair<Array, Array> eigh(std::string_view operation, const Array& a, bool wants_vectors,
                             const EighOptions& options) {
  const TraceScope traced(operation);
  check_square(operation, a);
  const int64_t order = a.shape[-1];
  const Array lower = options.triangle == Triangle::Lower ? a : adjoint(a);
  StatusCheck checker(operation, options.check);
  std::vector<SmallOutput> outputs{{{order}, real_dtype(a.dtype)}};
  if (wants_vectors) outputs.push_back({{order, order}, a.dtype});
  const SmallProblem problem{
      .routine = Routine::Eigh, .dtype = a.dtype, .basis_columns = wants_vectors ? static_cast<int>(order) : 0};
  const Results results = checker.solve_batch(problem, {lower}, outputs,
                                              [&] { return guarded_eigh(operation, lower, wants_vectors, checker); });
  return {results.front(), results.back()};
}

std::pair<Array, Array> eig(std::string_view operation, const Array& a, bool wants_vectors,
                            const SolveOptions& options) {
  const TraceScope traced(operation);
  check_square(operation, a);
  const int64_t order = a.shape[-1];
  StatusCheck checker(operation, options.check);
  std::vector<SmallOutput> outputs{{{order}, complex_dtype(a.dtype)}};
  if (wants_vectors) outputs.push_back({{order, order}, complex_dtype(a.dtype)});
  const SmallProblem problem{
      .routine = Routine::Eig, .dtype = a.dtype, .basis_columns = wants_vectors ? static_cast<int>(order) : 0};
  const Results results =
      checker.solve_batch(problem, {a}, outputs, [&] { return scaled_eig(operation, a, wants_vectors, checker); });
  return {results.front(), results.back()};
}

}  // namespace wick::detail
