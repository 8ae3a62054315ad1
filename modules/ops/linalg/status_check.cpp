
module;

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "backend/function_id.h"
#include "backend/linalg.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"
#include "portable/small/problem.h"

module wick;

import :matmul;
import :matrices;
import :status_check;

namespace wick::detail {
namespace {

/// Whether the sizes are within what `SolveSmall` allows.
bool may_be_small(const SmallProblem& problem, const Array& a, const Array& b) {
  const int64_t widest = std::max<int64_t>({a.shape[-1], b.shape[-1], problem.basis_columns});
  const int64_t tallest = std::max(a.shape[-2], a.shape[-1]);
  if (a.numel() == 0 || b.numel() == 0 || tallest * widest > SmallProblem::most_entries) return false;
  // A matrix that several right sides share would be factored again for each.
  constexpr int largest_order_to_repeat = 16;
  return batch_shape(a).numel() >= problem.count || a.shape[-2] <= largest_order_to_repeat;
}

/// An input as [count, rows, columns] with contiguous matrices, and no copy of one that the whole batch shares.
class SmallInput {
 public:
  SmallInput(std::string_view operation, const Array& matrices, const Shape& batch, DType dtype)
      : source_(batch_shape(matrices).numel() == 1
                    ? matrices
                    : expand(matrices, with_matrix(batch, matrices.shape[-2], matrices.shape[-1]))),
        dense_(source_.dtype == dtype && is_contiguous(source_)
                   ? source_
                   : allocate(operation, source_.shape, dtype, source_.device)) {}

  Array flat(int64_t count) const {
    const int64_t rows = dense_.shape[-2];
    const int64_t columns = dense_.shape[-1];
    const int64_t batch_stride = dense_.numel() == rows * columns ? 0 : rows * columns;
    return {dense_.memory, dense_.data,  {count, rows, columns}, {batch_stride, columns, 1},
            dense_.dtype,  dense_.device};
  }

  void write() const {
    if (dense_.data != source_.data) assign(dense_, source_);
  }

 private:
  Array source_;
  Array dense_;
};

/// Which of an operand's matrices has the given number in the batch that it is broadcast to.
int64_t own_index(const Shape& own, const Shape& batch, int64_t index) {
  int64_t result = 0;
  int64_t step = 1;
  for (int dim = -1; dim >= -own.size(); index /= batch[dim--]) {
    result += index % batch[dim] % own[dim] * step;
    step *= own[dim];
  }
  return result;
}

}  // namespace

Results StatusCheck::solve_batch(SmallProblem problem, std::initializer_list<Array> inputs,
                                 const std::vector<SmallOutput>& outputs, FunctionRef<Results()> decomposition,
                                 FunctionRef<void()> write_inputs) const {
  const Array& a = *inputs.begin();
  const Array& b = *std::rbegin(inputs);
  const Shape batch = broadcast(operation_, batch_shape(a), batch_shape(b));
  problem.count = batch.numel();
  if (!may_be_small(problem, a, b)) return decomposition();
  problem.rows = static_cast<int>(a.shape[-2]);
  problem.columns = static_cast<int>(a.shape[-1]);
  problem.right_columns = static_cast<int>(b.shape[-1]);

  std::vector<SmallInput> staged;
  std::vector<Array> sources;
  staged.reserve(inputs.size());
  sources.reserve(inputs.size());
  for (const Array& input : inputs)
    sources.push_back(staged.emplace_back(operation_, input, batch, problem.dtype).flat(problem.count));
  Results results;
  results.reserve(outputs.size());
  for (const auto& [tail, dtype] : outputs) {
    Shape shape = batch;
    for (const int64_t size : tail) shape.push_back(size);
    results.push_back(allocate(operation_, shape, dtype, a.device));
  }
  const Array statuses = check_ ? allocate(operation_, batch, DType::UInt8, a.device) : Array{};
  const auto write = [&] {
    if (write_inputs) write_inputs();
    for (const SmallInput& input : staged) input.write();
  };
  const auto decomposed = [&] {
    // Freeing these first keeps the peak of memory down.
    staged.clear();
    sources.clear();
    results.clear();
    results = decomposition();
  };
  bool has_failed = false;
  backend::run(a.device, backend::SolveSmall{problem, sources, results, check_ ? &statuses : nullptr, has_failed, write,
                                             decomposed});
  if (!has_failed) return results;

  const std::vector<uint8_t> all = to_vector<uint8_t>(statuses);
  const auto failed = std::ranges::find_if(all, [](uint8_t status) { return status != 0; });
  const auto status = static_cast<MatrixStatus>(*failed);
  const Shape own = batch_shape(status == MatrixStatus::NonFiniteB ? b : a);
  throw_error(status, own, own_index(own, batch, failed - all.begin()));
}

Results StatusCheck::solve_large(Routine routine, const Array& a, FunctionRef<std::optional<Results>()> by_products,
                                 FunctionRef<Results()> stable) {
  if (a.numel() == 0) return stable();
  Results results;
  const auto try_products = [&] {
    try {
      results = by_products().value_or(Results{});
    } catch (const OutOfMemory&) {
      return false;
    }
    return !results.empty();
  };
  backend::run(a.device, backend::SolveLarge{
                             routine, {batch_shape(a).numel(), a.shape[-2], a.shape[-1], a.dtype}, try_products, [&] {
                               results = stable();
                             }});
  return results;
}

Array StatusCheck::require_finite(const Array& matrices, MatrixStatus otherwise) {
  if (check_ && is_finite(matrices)) return matrices;
  const Array largest = largest_magnitude(matrices, {.dims = {-2, -1}, .keepdim = true});
  const Array is_finite = compute<fn::Isfinite>(largest);
  record_failures(is_finite, batch_shape(matrices), otherwise);
  Array finite = allocate_column_major(operation_, matrices.shape, matrices.dtype, matrices.device);
  compute_into<fn::Where>(finite, is_finite, matrices, 0);
  return finite;
}

void StatusCheck::require_success(const Array& status, MatrixStatus otherwise) {
  if (check_ && to_number(status.numel() == 1 ? status : sum(status, {})) == 0) return;
  record_failures(compute<fn::Equal>(view(status, with_matrix(status.shape, 1, 1)), 0), status.shape, otherwise);
}

void StatusCheck::require_nonzero_diagonal(const Array& triangles) {
  require_success(sum(compute<fn::Equal>(diagonal(triangles, 0, -2, -1), 0), {.dims = {-1}}), MatrixStatus::Singular);
}

void StatusCheck::require_no_overflow(const Array& result) const {
  if (!check_ || is_finite(result)) return;
  const std::vector<bool> all = to_vector<bool>(compute<fn::Isfinite>(largest_magnitude(result, {.dims = {-2, -1}})));
  throw_error(MatrixStatus::Overflow, batch_shape(result), std::ranges::find(all, false) - all.begin());
}

Array StatusCheck::finish(const Array& result, DType dtype) const {
  if (!passed_ && result.dtype == dtype) return contiguous(result);
  Array finished = allocate(operation_, result.shape, dtype, result.device);
  if (passed_) {
    const Scalar failure = kind_of(dtype) == Kind::Integer ? Scalar(0) : std::numeric_limits<double>::quiet_NaN();
    compute_into<fn::Where>(finished, *passed_, result, failure);
  } else {
    assign(finished, result);
  }
  return finished;
}

void StatusCheck::record_failures(const Array& passed, const Shape& batch, MatrixStatus otherwise) {
  if (check_) {
    const std::vector<bool> all = to_vector<bool>(passed);
    throw_error(otherwise, batch, std::ranges::find(all, false) - all.begin());
  }
  passed_ = passed_ ? compute<fn::LogicalAnd>(*passed_, passed) : passed;
}

void StatusCheck::throw_error(MatrixStatus status, const Shape& batch, int64_t index) const {
  const std::string name = status == MatrixStatus::NonFiniteB ? "b" : "a";
  std::string_view failure = "contains NaN or infinity";
  if (status == MatrixStatus::Singular) failure = "is singular";
  if (status == MatrixStatus::NotPositive) failure = "is not positive definite";
  if (status == MatrixStatus::NotConverged) failure = "did not converge";
  if (status == MatrixStatus::Overflow) failure = "gives a result that overflows";
  if (status == MatrixStatus::Growth) failure = "has entries that grow too much in elimination; use lstsq or qr";
  const std::string subject = batch.empty() ? name : format_text("matrix {} of {}", index, name);
  throw LinalgError(format_text("{}: {} {}", operation_, subject, failure), index);
}

}  // namespace wick::detail
