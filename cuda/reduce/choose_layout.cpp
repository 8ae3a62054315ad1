#include "choose_layout.h"

#include <utility>

#include "launch.h"

namespace wick::detail::cuda {
namespace {

constexpr int most_threads = 1024;
constexpr int most_threads_without_cluster = 512;
constexpr int usual_bytes_in_worker = 64;
constexpr int most_steps_in_worker = 1024;  ///< bounds the time to compile
constexpr int workers_to_coalesce = 8;
constexpr int longest_line_for_thread = 4;
constexpr int shortest_staged_line = 5;
constexpr int longest_staged_line = 32;
constexpr int shortest_line_with_edges = 64;
constexpr int fewest_slots = 8;

/// The most bytes of each position that are kept in registers while a reduction runs.
int64_t held_bytes(const Program& program, const std::vector<bool>& varying) {
  std::vector<size_t> last_reader(program.steps.size());
  for (size_t index = 0; index < program.steps.size(); ++index) {
    for (const StepIndex operand : program.steps[index].operands()) last_reader[operand] = index;
  }
  for (const StepIndex result : program.results) last_reader[result] = program.steps.size();
  int64_t most = sizeof(float);
  for (size_t index = 0; index < program.steps.size(); ++index) {
    if (program.steps[index].action != Step::Action::Reduce) continue;
    int64_t held = 0;
    for (size_t earlier = 0; earlier < index; ++earlier) {
      if (varying[earlier] && last_reader[earlier] > index) held += size_of(program.steps[earlier].dtype);
    }
    most = std::max({most, held, size_of(program.operand_dtype(program.steps[index]))});
  }
  return most;
}

/// A bit for each operand that varies along the lines and passes the test.
template <class Test>
uint32_t varying_operands(const ReduceProblem& problem, const Test& test) {
  uint32_t bits = 0;
  for (size_t index = 0; index < problem.along.operands.size(); ++index) {
    if (problem.varies(index) && test(problem.along.operands[index], problem.across.operands[index]))
      bits |= 1U << index;
  }
  return bits;
}

/// Takes packs if the lines start at them, or else if all operands that differ between lines are aligned alike.
void choose_packs(LineLayout& layout, const ReduceProblem& problem, int most) {
  const size_t operands = problem.along.operands.size();
  layout.width = choose_packing(problem, true, operands, false, most).width;
  if (layout.width > 1 || problem.length() < shortest_line_with_edges) return;
  const uint32_t own = varying_operands(problem, [](auto&...) { return true; }) & ~layout.shared;
  if (own == 0 || layout.is_dense == 0) return;
  layout.width = choose_packing(problem, true, operands, true, most, layout.shared).width;
  if (layout.width == 1) return;
  layout.lead = std::countr_zero(own);
  layout.lead_bytes = static_cast<int>(problem.along.operands[layout.lead].element_size);
}

/// Gives a thread a whole short line that has no packs, if it can still be moved in whole sectors.
bool choose_staging(LineLayout& layout, const ReduceProblem& problem, int most) {
  const int64_t length = problem.length();
  if (length < shortest_staged_line || length > std::min(most, longest_staged_line) || problem.across.ndim() > 1)
    return false;
  int64_t widest = 0;
  const uint32_t dense = varying_operands(problem, [&](const LoopOperand& along, const LoopOperand& across) {
    const bool is_dense = along.strides[0] == 1 && across.strides[0] == length;
    if (is_dense) widest = std::max(widest, along.element_size);
    return is_dense;
  });
  if (dense == 0 || length * widest > most_bytes_in_worker) return false;
  layout.staged = dense;
  layout.staged_bytes = static_cast<int>(widest);
  return true;
}

/// The elements that keep enough of a worker's loads in flight. More would only cost registers.
int64_t usual_share(const ReduceProblem& problem, int most) {
  int64_t widest = 1;
  for (size_t input = 0; input < problem.inputs; ++input) {
    if (problem.varies(input)) widest = std::max(widest, problem.along.operands[input].element_size);
  }
  return std::min<int64_t>(usual_bytes_in_worker / widest, most);
}

/// Neighbouring threads take neighbouring packs. `most` is the elements that a worker can hold.
void share_rows(LineLayout& layout, const ReduceProblem& problem, int most, const GpuLimits& limits) {
  const int64_t length = problem.length();
  choose_packs(layout, problem, most);
  if (layout.width == 1 && choose_staging(layout, problem, most)) return;
  if (length <= std::min(longest_line_for_thread, most)) return;
  const int64_t needed = ceil_div(length, most);
  if (needed <= most_threads_without_cluster) {
    const int64_t fewest =
        layout.lead_bytes > 0 ? 2 * layout.width : std::min<int64_t>(length / layout.width, workers_to_coalesce);
    layout.workers =
        std::max(power_of_two_from(std::max(ceil_div(length, usual_share(problem, most)), fewest), block_threads),
                 power_of_two_from(needed, most_threads_without_cluster));
  } else if (needed <= std::max(most_threads, limits.cluster_blocks * most_threads_without_cluster)) {
    // With small blocks a multiprocessor has several, and one loads while another waits for its totals.
    layout.blocks = power_of_two_from(ceil_div(needed, block_threads), limits.cluster_blocks);
    layout.workers = power_of_two_from(ceil_div(needed, layout.blocks), most_threads);
  } else {
    layout.spans_grid = 1;
    layout.workers = block_threads;
    layout.blocks = power_of_two_from(
        ceil_div(needed, block_threads),
        static_cast<int>(std::bit_floor<unsigned>(std::min(limits.grid_blocks, GridTotals::most_blocks))));
  }
}

/// Neighbouring threads take neighbouring lines.
void share_columns(LineLayout& layout, const ReduceProblem& problem, int most) {
  const int64_t length = problem.length();
  layout.workers =
      std::max(power_of_two_from(ceil_div(length, usual_share(problem, most)), block_threads / warp_threads),
               power_of_two_from(ceil_div(length, most), most_threads / fewest_slots));
  layout.slots = std::min(most_threads / layout.workers, warp_threads);
}

/// The largest count below this one that is a power of two or one and a half times one. Only such counts of packs have
/// a kernel.
int count_below(int packs) {
  const int power = static_cast<int>(std::bit_floor<unsigned>(packs - 1));
  return packs > power + power / 2 ? power + power / 2 : power;
}

}  // namespace

std::optional<LineLayout> choose_layout(const ReduceProblem& problem, const std::vector<bool>& varying,
                                        const GpuLimits& limits) {
  if (problem.along.ndim() > 1 || problem.along.operands.size() > std::numeric_limits<uint32_t>::digits)
    return std::nullopt;
  const auto most = static_cast<int>(
      std::bit_floor<uint64_t>(std::min<int64_t>(most_bytes_in_worker / held_bytes(problem.program, varying),
                                                 most_steps_in_worker / (std::ranges::count(varying, true) + 1))));
  if (most == 0) return std::nullopt;
  const auto has_gaps = [](const LoopOperand& along, const LoopOperand& /*across*/) { return along.strides[0] != 1; };
  LineLayout layout{.is_dense = varying_operands(problem, has_gaps) == 0, .has_one_stride = problem.across.ndim() == 1};
  if (problem.count() > 1) layout.shared = broadcast_operands(problem.across, problem.inputs);
  problem.runs_along ? share_rows(layout, problem, most, limits) : share_columns(layout, problem, most);
  const int64_t step = int64_t{layout.workers} * layout.blocks;
  const int64_t packs = ceil_div(problem.length() / layout.width, step);
  if (packs * layout.width > most) return std::nullopt;
  layout.packs = most / layout.width;
  while (count_below(layout.packs) >= packs) layout.packs = count_below(layout.packs);
  const bool is_exact = layout.lead_bytes == 0 && layout.packs * step * layout.width == problem.length();
  layout.full_packs = is_exact ? layout.packs : count_below(layout.packs);
  if (layout.spans_grid != 0 && limits.can_prefetch && layout.packs * 16 <= most_bytes_in_worker) {
    const uint32_t packed = ~layout.shared & varying_operands(problem, [&](const LoopOperand& along, auto& /*across*/) {
      return along.element_size * layout.width == 16;
    });
    if (std::cmp_less(std::countr_zero(packed), problem.inputs)) layout.prefetched = packed & -packed;
  }
  return layout;
}

}  // namespace wick::detail::cuda
