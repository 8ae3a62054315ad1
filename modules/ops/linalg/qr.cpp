module;

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "backend/function_id.h"
#include "core/array.h"
#include "core/function_ref.h"
#include "core/trace.h"
#include "portable/small/problem.h"

module wick;

import :guarded;
import :matmul;
import :matrices;
import :status_check;

namespace wick::detail {
namespace {

constexpr int64_t most_columns_in_blocks = 16;
constexpr int64_t fewest_blocks = 3;

int64_t block_height(int64_t columns) { return std::max<int64_t>(64, 8 * columns); }

/// The first rows, one for each column, are in no block.
int64_t block_count(const Array& a) { return (a.shape[-2] - a.shape[-1]) / block_height(a.shape[-1]); }

/// A view of the last rows of each matrix, as `count` matrices of `height` rows.
Array last_blocks(const Array& a, int64_t count, int64_t height) {
  return view(narrow(a, 1, -count * height, count * height), {a.shape[0], count, height, a.shape[2]});
}

/// The first `head` rows of each matrix, and its blocks below them.
Array stack_below(const Array& a, int64_t head, const Array& blocks) {
  return cat(Arrays{narrow(a, 1, 0, head), reshape(blocks, {a.shape[0], -1, a.shape[2]})}, {.dim = 1});
}

/// R, and Q unless the mode is R, by `SolveSmall`.
Results solve_qr(const Array& a, int64_t basis_columns, QrMode mode, const StatusCheck& checker,
                 FunctionRef<Results()> decomposition, FunctionRef<void()> write_input = {}) {
  std::vector<SmallOutput> outputs{{{basis_columns, a.shape[-1]}, a.dtype}};
  if (mode != QrMode::R) outputs.push_back({{a.shape[-2], basis_columns}, a.dtype});
  const SmallProblem problem{.routine = Routine::Qr,
                             .dtype = a.dtype,
                             .basis_columns = mode != QrMode::R ? static_cast<int>(basis_columns) : 0};
  return checker.solve_batch(problem, {a}, outputs, decomposition, write_input);
}

Array blocks_of(const Array& a) { return last_blocks(a, block_count(a), block_height(a.shape[2])); }

/// TSQR, for tall, narrow matrices with one batch dimension: given the factors of all blocks of rows, it factors the
/// stack of their R's. The first rows join that stack as they are, so that it has the same reflections' heads, and
/// LAPACK's signs.
// NOLINTNEXTLINE(misc-no-recursion): each level has a fraction of the rows
std::pair<Array, Array> qr_from_blocks(const Array& a, const Array& block_q, const Array& block_r, QrMode mode) {
  const QrOptions unchecked{.mode = mode, .check = false};
  const int64_t count = block_count(a);
  const int64_t head = a.shape[1] - count * block_height(a.shape[2]);
  const Array stack = stack_below(a, head, block_r);
  const bool is_last = block_count(stack) < fewest_blocks;
  auto [q, r] = qr(is_last ? stack : blocks_of(stack), unchecked);
  if (!is_last) std::tie(q, r) = qr_from_blocks(stack, q, r, mode);
  if (mode == QrMode::R) return {q, r};
  return {stack_below(q, head, matmul(block_q, last_blocks(q, count, a.shape[2]))), r};
}

bool suits_blocks(const Array& a, QrMode mode) {
  return mode != QrMode::Complete && a.shape[-1] <= most_columns_in_blocks && a.numel() > 0 &&
         block_count(a) >= fewest_blocks;
}

/// Of column-major matrices, which this overwrites. The reflectors of a wide one are those of its first columns.
std::pair<Array, Array> qr_by_reflections(const Array& factors, int64_t basis_columns, QrMode mode) {
  const int64_t count = std::min(factors.shape[1], factors.shape[2]);
  const Reflectors reflectors("qr", narrow(factors, 2, 0, count));
  Array r = reflectors.r();
  if (const Array rest = slice(factors, 2, {.start = count}); rest.shape[2] > 0) {
    reflectors.apply(rest, true);
    r = cat({r, rest}, {.dim = 2});
  } else if (basis_columns > count) {
    r = cat({r, full("qr", {r.shape[0], basis_columns - count, count}, 0, r.dtype, r.device)}, {.dim = 1});
  }
  return {mode == QrMode::R ? Array{} : reflectors.q(basis_columns), r};
}

/// R, and Q unless the mode is R.
// NOLINTNEXTLINE(misc-no-recursion): blocks are small
Results scaled_qr(const Array& a, int64_t basis_columns, QrMode mode, StatusCheck& checker) {
  // Each column is scaled by itself, which changes only R.
  const Array finite = checker.require_finite(a, MatrixStatus::NonFiniteA);
  Array scales;
  std::optional<std::pair<Array, Array>> factors;
  const auto by_reflections = [&] {
    const Array scaled = allocate_column_major("qr", a.shape, a.dtype, a.device);
    scales = scale_into(scaled, finite, {-2});
    factors = qr_by_reflections(flat_batch(scaled), basis_columns, mode);
    return Results{};
  };
  if (suits_blocks(a, mode)) {
    // Blocks pay only where they are small, so their decomposition factors the whole matrices.
    const Array scaled = allocate("qr", a.shape, a.dtype, a.device);
    const Results blocks = solve_qr(blocks_of(flat_batch(scaled)), basis_columns, mode, StatusCheck("qr", false),
                                    by_reflections, [&] { scales = scale_into(scaled, finite, {-2}); });
    if (!factors) factors = qr_from_blocks(flat_batch(scaled), blocks.back(), blocks.front(), mode);
  } else {
    by_reflections();
  }
  const auto& [q, r] = factors.value();  // NOLINT(bugprone-unchecked-optional-access)
  const auto batched = [&](const Array& flat) {
    return view(flat, with_matrix(batch_shape(a), flat.shape[1], flat.shape[2]));
  };
  Results results{checker.finish(compute<fn::Multiply>(batched(r), scales), a.dtype)};
  if (mode != QrMode::R) results.push_back(checker.finish(batched(q), a.dtype));
  return results;
}

/// As `scaled_qr`.
// NOLINTNEXTLINE(misc-no-recursion): blocks are small
Results large_qr(const Array& a, int64_t basis_columns, QrMode mode, StatusCheck& checker) {
  const auto stable = [&] { return scaled_qr(a, basis_columns, mode, checker); };  // NOLINT(misc-no-recursion)
  if (!checker.checks() || basis_columns > a.shape[-1]) return stable();
  const auto by_products = [&]() -> std::optional<Results> {
    const auto factors = qr_by_cholesky(flat_batch(a), mode != QrMode::R);
    if (!factors) return {};
    Results results{view(factors->second, with_matrix(batch_shape(a), basis_columns, a.shape[-1]))};
    if (mode != QrMode::R)
      results.push_back(view(factors->first, with_matrix(batch_shape(a), a.shape[-2], basis_columns)));
    return results;
  };
  return StatusCheck::solve_large(Routine::Qr, a, by_products, stable);
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): blocks are small
std::pair<Array, Array> qr(const Array& a, const QrOptions& options) {
  const TraceScope traced("qr");
  check_matrices("qr", a);
  const int64_t rows = a.shape[-2];
  const int64_t basis_columns = options.mode == QrMode::Complete ? rows : std::min(rows, a.shape[-1]);
  const bool wants_q = options.mode != QrMode::R;

  StatusCheck checker("qr", options.check);
  const Results results = solve_qr(a, basis_columns, options.mode, checker,
                                   [&] { return large_qr(a, basis_columns, options.mode, checker); });
  return {wants_q ? results.back() : allocate("qr", {0}, a.dtype, a.device), results.front()};
}

}  // namespace wick::detail
