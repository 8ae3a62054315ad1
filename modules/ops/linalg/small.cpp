// Hands a batch of small matrices to the backend in one piece, and reports what it finds.
module;

#include <algorithm>
#include <optional>
#include <vector>

#include "backend/backend.h"

module wick;

import :matrices;

namespace wick::detail {
namespace {

/// As [count, rows, columns] with contiguous matrices, and no copy of one that the whole batch shares.
Array as_input(const Array& matrices, const Shape& batch, DType dtype) {
  const Shape shape = with_matrix(batch, matrices.shape[-2], matrices.shape[-1]);
  Array flat = batch_shape(matrices).numel() == 1 ? matrices : expand(matrices, shape);
  flat = reshape(contiguous(cast(flat, dtype)), {-1, shape[-2], shape[-1]});
  return expand(flat, {batch.numel(), shape[-2], shape[-1]});
}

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

bool Screen::is_small(SmallJob& job, const Array& a, const Array& b) const {
  const int64_t widest = std::max<int64_t>({a.shape[-1], b.shape[-1], job.basis_columns});
  const int64_t tallest = std::max(a.shape[-2], a.shape[-1]);
  if (a.numel() == 0 || b.numel() == 0 || tallest * widest > SmallJob::most_entries) return false;
  job.count = broadcast(operation_, batch_shape(a), batch_shape(b)).numel();
  job.rows = static_cast<int>(a.shape[-2]);
  job.columns = static_cast<int>(a.shape[-1]);
  job.right_columns = static_cast<int>(b.shape[-1]);
  // A matrix that several right sides share would be factored again for each.
  constexpr int largest_order_to_repeat = 16;
  if (batch_shape(a).numel() < job.count && job.rows > largest_order_to_repeat) return false;
  return linear_algebra_for(a).is_small(job);
}

std::optional<std::vector<Array>> Screen::run_small(SmallJob job, std::initializer_list<Array> inputs,
                                                    const std::vector<SmallOutput>& outputs) const {
  const Array& a = *inputs.begin();
  const Array& b = *std::rbegin(inputs);
  if (!is_small(job, a, b)) return {};
  const Shape batch = broadcast(operation_, batch_shape(a), batch_shape(b));
  std::vector<Array> sources;
  for (const Array& input : inputs) sources.push_back(as_input(input, batch, job.dtype));
  std::vector<Array> results;
  for (const auto& [tail, dtype] : outputs) {
    Shape shape = batch;
    for (const int64_t size : tail) shape.push_back(size);
    results.push_back(allocate(operation_, shape, dtype, a.device));
  }
  const Array verdicts = check_ ? allocate(operation_, batch, DType::UInt8, a.device) : Array{};
  if (linear_algebra_for(a).run_small(job, {sources, results, check_ ? &verdicts : nullptr})) return results;

  const std::vector<uint8_t> all = to_vector<uint8_t>(verdicts);
  const auto failed = std::ranges::find_if(all, [](uint8_t verdict) { return verdict != 0; });
  const auto verdict = static_cast<Verdict>(*failed);
  const Shape own = batch_shape(verdict == Verdict::NonFiniteB ? b : a);
  refuse(verdict, own, own_index(own, batch, failed - all.begin()));
}

}  // namespace wick::detail
