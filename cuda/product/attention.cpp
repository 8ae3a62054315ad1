// Chooses the method of attention.
#include "attention.h"

#include <numbers>

#include "backend/product.h"

namespace wick::detail::cuda {
namespace {

constexpr int64_t cached_bytes = 16 << 20;
constexpr int64_t longest_sequence = 1 << 30;
constexpr int pack = 8;  ///< halves

/// Whether each row is whole, aligned packs, and fits a tile.
bool has_packed_rows(const Array& x) {
  for (int dim = 0; dim < x.ndim() - 1; ++dim) {
    if (x.shape[dim] > 1 && x.strides[dim] % pack != 0) return false;
  }
  return x.strides[-1] == 1 && x.shape[-1] % pack == 0 && x.shape[-1] <= AttentionPlan::largest_size &&
         x.shape[-2] <= longest_sequence && reinterpret_cast<uintptr_t>(x.data) % sizeof(uint4) == 0;
}

bool suits_one_kernel(const Gpu& gpu, const backend::Attend& job, const Loop& batch) {
  if (!gpu.has_half_cores || !is_short_real(job.result.dtype) || batch.ndim() > AttentionPlan::most_batch_dims)
    return false;
  // The kernel finds the largest score before it scales.
  if (job.scale < 0x1p-60 || job.scale > 0x1p60) return false;
  if (batch.sizes.numel() * ceil_div<int64_t>(job.queries.shape[-2], AttentionPlan::queries_in_group) > highest<int>)
    return false;
  return has_packed_rows(job.queries) && has_packed_rows(job.keys) && has_packed_rows(job.values);
}

AttentionPlan plan_of(const Gpu& gpu, const backend::Attend& job, const Loop& batch) {
  using enum backend::Attend::Operand;
  const auto matrices = [&](backend::Attend::Operand operand) {
    const Array& x = job[operand];
    AttentionPlan::Matrices own{x.data, x.shape[-2] > 1 ? x.strides[-2] : 0, {}};
    std::ranges::copy(batch.operands[static_cast<size_t>(operand)].strides, own.batch_strides);
    return own;
  };
  AttentionPlan plan{};
  plan.queries = matrices(Queries);
  plan.keys = matrices(Keys);
  plan.values = matrices(Values);
  plan.result = matrices(Result);
  if (job.mask != nullptr) {
    plan.mask = matrices(Mask);
    plan.mask_column_stride = job.mask->strides[-1];
  }
  std::ranges::fill(plan.batch_sizes, Divisor::of(1));
  std::ranges::transform(batch.sizes, plan.batch_sizes, Divisor::of);
  plan.heads = static_cast<int>(batch.sizes.numel());
  plan.query_count = static_cast<int>(job.queries.shape[-2]);
  plan.key_count = static_cast<int>(job.keys.shape[-2]);
  plan.query_size = static_cast<int>(job.queries.shape[-1]);
  plan.value_size = static_cast<int>(job.values.shape[-1]);
  plan.scale = static_cast<float>(job.scale);
  plan.rate = static_cast<float>((job.mask != nullptr ? 1 : job.scale) * std::numbers::log2e);
  plan.is_causal = job.is_causal;
  const int64_t head_bytes = job.keys.shape[-2] * (plan.query_size + plan.value_size) * job.keys.element_size();
  plan.heads_in_section = static_cast<int>(std::clamp<int64_t>(cached_bytes / head_bytes, 1, plan.heads));
  // Two groups share what a block loads. That pays where two such blocks fit on a multiprocessor, there are enough of
  // them, and the first group has few steps in which it sees no key.
  const int groups_for_head = ceil_div(plan.query_count, AttentionPlan::queries_in_group);
  const bool is_small = job.mask == nullptr && plan.panels() == 1;
  const bool are_many =
      groups_for_head > (job.is_causal ? 16 : 1) && plan.heads * groups_for_head >= 2 * gpu.multiprocessors;
  plan.groups = is_small && are_many ? 2 : 1;
  plan.tiles = ceil_div(groups_for_head, plan.groups);
  return plan;
}

void cut_into_parts(Context& context, AttentionPlan& plan) {
  constexpr int fewest_steps = 4;
  const int steps = ceil_div(plan.key_count, AttentionPlan::keys_in_step);
  const int fitting = context.gpu().multiprocessors / (plan.heads * plan.tiles);
  // Few causal queries see few keys, and few keys do not repay the second kernel.
  const bool stays_whole = plan.is_causal || steps <= 2 * fewest_steps || fitting < 2;
  const int steps_in_part = stays_whole ? steps : std::max(ceil_div(steps, fitting), fewest_steps);
  plan.parts = Divisor::of(ceil_div(steps, steps_in_part));
  plan.keys_in_part = steps_in_part * AttentionPlan::keys_in_step;
  if (plan.parts.size == 1) return;
  const int64_t count = plan.first_part(plan.heads, 0);
  plan.part_weights = context.scratch<AttentionPlan::Weight>(count);
  plan.part_sums = context.scratch<float>(count * plan.value_size);
}

}  // namespace

template <>
void run(Context& context, const backend::Attend& job) {
  const Gpu& gpu = context.gpu();
  const Loop batch = job.heads();
  if (!suits_one_kernel(gpu, job, batch)) return job.by_products();
  AttentionPlan plan = plan_of(gpu, job, batch);
  cut_into_parts(context, plan);
  (gpu.has_warpgroups ? attend_by_warpgroups : attend_by_warps)(context, plan, job.result.dtype);
}

}  // namespace wick::detail::cuda
