// Chooses a reduction's kernel, and how its threads share the lines.

#include "core/format_text.h"
#include "launch.h"
#include "pointwise/source.h"
#include "sums.h"

namespace wick::detail::cuda {
namespace {

// How many loads each of a line's threads makes. Below `fewest_loads`, combining the threads' totals takes longer than
// loading. Scalar loads, or a second kernel, pay off from `ample_loads`. `most_loads` bounds the rounding error of a
// thread's running total.
constexpr int64_t fewest_loads = 8;
constexpr int64_t ample_loads = 4 * fewest_loads;
constexpr int64_t most_loads = 128;
/// An outer product has far more elements than its inputs, and the totals of short parts would fill the memory.
constexpr int64_t most_outer_loads = 1 << 20;

constexpr int blocks_to_fill_multiprocessor = 32;
constexpr int blocks_to_feed_multiprocessor = 4;
constexpr int longest_line_for_thread = 16;  ///< if it has no packs
constexpr int shortest_line_with_edges = 64;
constexpr int lines_to_coalesce = 32;
constexpr int longest_short_line = 8;
constexpr int fewest_short_lines = 1 << 18;  ///< from here on, a kernel is compiled for their exact length

/// Whether the program only reads its input as a sum takes it.
bool is_plain_sum(ReducerId reducer, const ReduceProblem& problem) {
  const std::vector<Step>& steps = problem.program.steps;
  return reducer == reducer_id<reducers::Sum> &&
         problem.value_dtype() == traits_of(reducer).value_dtype(steps.front().dtype) &&
         (steps.size() == 1 || (steps.size() == 2 && steps.back().action == Step::Action::Cast));
}

/// Whether a running total stays accurate over `most_outer_loads` values.
bool has_ample_total(ReducerId reducer) {
  return reducer == reducer_id<reducers::Sum> || reducer == reducer_id<reducers::Largest> ||
         reducer == reducer_id<reducers::Smallest> || traits_of(reducer).gives_positions;
}

class ReduceDispatch {
 public:
  ReduceDispatch(Context& context, ReducerId reducer, const ReduceProblem& problem, const Epilogue& epilogue)
      : context_(context), reducer_(reducer), problem_(problem), launch_(problem), is_flat_(problem.along.ndim() == 1) {
    launch_.plan.epilogue = epilogue;
  }

  void run() {
    const bool allows_edges = is_flat_ && problem_.length() >= shortest_line_with_edges;
    const Packing packing =
        problem_.runs_along ? choose_packing(problem_, true, problem_.inputs, allows_edges) : Packing{};
    if (launch_.plan.ndim == 2 && problem_.length() <= longest_short_line && problem_.count() >= fewest_short_lines) {
      run_short(packing_across());
    } else if (problem_.runs_along && !is_outer() &&
               (packing.width > 1 || problem_.length() > longest_line_for_thread)) {
      run_along(packing);
    } else {
      run_across(packing_across());
    }
    if (launch_.plan.parts > 1) combine_parts();
  }

 private:
  Packing packing_across() const { return choose_packing(problem_, false, problem_.inputs, false, widest_pack_across); }

  /// Whether each input is the same along a line or in all lines, and there are lines enough to share what is loaded.
  bool is_outer() const {
    const uint32_t either = fixed_inputs() | broadcast_operands(problem_.across, problem_.inputs);
    return has_ample_total(reducer_) && std::cmp_equal(std::popcount(either), problem_.inputs) &&
           problem_.count() >= unpacked_groups * lines_to_coalesce;
  }

  uint32_t fixed_inputs() const { return broadcast_operands(problem_.along, problem_.inputs); }

  void run_along(Packing packing) {
    const int64_t packs = problem_.length() / packing.width;
    // Even a short line gets up to 8 threads, so that together they read whole sectors.
    const int64_t well_used = packs / (packing.width > 1 ? fewest_loads : ample_loads);
    launch_.plan.workers = power_of_two_from(std::max(well_used, std::min<int64_t>(packs / 4, 8)), block_threads);
    const int64_t blocks = cut_into_parts(packs, block_threads / launch_.plan.workers);
    const bool is_packed = packing.width > 1 && packing.repeated == 0;
    launch(is_flat_ && is_packed ? std::optional(SumKernel::AlongPacks) : std::nullopt, blocks,
           [&] { return format_text("ReduceAlong<{}, {}, {}>", packing.reader(), result_types(), is_flat_); });
  }

  void run_across(Packing packing) {
    const int groups =
        packing.width == 1 && problem_.count() >= unpacked_groups * lines_to_coalesce ? unpacked_groups : 1;
    const int lines_in_thread = groups * packing.width;
    const int fewest_slots = power_of_two_from(problem_.count() / lines_in_thread, lines_to_coalesce);
    launch_.plan.workers = power_of_two_from(problem_.length() / fewest_loads, block_threads / fewest_slots);
    const int64_t blocks = cut_into_parts(problem_.length(), block_threads / launch_.plan.workers * lines_in_thread);
    const SumKernel kernel = groups > 1 ? SumKernel::AcrossGroups : SumKernel::AcrossPacks;
    launch(is_flat_ && lines_in_thread > 1 && packing.repeated == 0 ? std::optional(kernel) : std::nullopt, blocks,
           [&] {
             return format_text("ReduceAcross<{}, {}, {}, {}, {}U>", packing.reader(), result_types(), is_flat_, groups,
                                fixed_inputs());
           });
  }

  void run_short(Packing packing) {
    const int groups = packing.width > 1 ? 1 : 2;
    launch(std::nullopt, launch_.share_lines(int64_t{block_threads} * groups * packing.width), [&] {
      return format_text("ReduceShort<{}, {}, {}, {}>", packing.reader(), result_types(), problem_.length(), groups);
    });
  }

  void combine_parts() {
    ReducePlan& plan = launch_.plan;
    plan.workers = power_of_two_from(plan.parts / 4, block_threads);
    const int64_t blocks = ceil_div(plan.lines, block_threads / plan.workers);
    if (const void* kernel = precompiled(SumKernel::CombineParts)) {
      launch_.run(context_, kernel, blocks, block_threads, problem_.inputs);
    } else {
      launch_.run(context_, {format_text("CombineParts<{}>", result_types()), nullptr}, blocks, block_threads,
                  problem_.inputs);
    }
  }

  /// Returns the blocks.
  int64_t cut_into_parts(int64_t items, int64_t lines_in_block) {
    ReducePlan& plan = launch_.plan;
    const int64_t line_blocks = launch_.share_lines(lines_in_block);
    const int64_t multiprocessors = context_.gpu().multiprocessors;
    const int64_t parts_to_fill = ceil_div(multiprocessors * blocks_to_fill_multiprocessor, line_blocks);
    // Parts cost a second kernel, so short lines stay whole. Lines that are cut anyway get smaller parts if the GPU
    // would otherwise have too few blocks.
    const bool stays_whole = items <= ample_loads * plan.workers;
    const bool is_starved =
        line_blocks * ceil_div(items, ample_loads * plan.workers) < blocks_to_feed_multiprocessor * multiprocessors;
    const int64_t loads =
        std::clamp(ceil_div(items, plan.workers * parts_to_fill),
                   is_starved && !stays_whole ? fewest_loads : ample_loads, is_outer() ? most_outer_loads : most_loads);
    plan.part_length = ceil_div(loads, fewest_loads) * fewest_loads * plan.workers;
    plan.parts = ceil_div(items, plan.part_length);
    if (plan.parts > 1) {
      const int64_t total_size = visit_reducer(reducer_, problem_.value_dtype(), []<class Typed>(auto, Typed) {
        return int64_t{sizeof(typename Typed::Total)};
      });
      plan.totals = context_.scratch(plan.parts * plan.lines * total_size);
    }
    return line_blocks * plan.parts;
  }

  template <class Type>
  void launch(std::optional<SumKernel> candidate, int64_t blocks, const Type& type) {
    if (const void* kernel = candidate ? precompiled(*candidate) : nullptr) {
      launch_.run(context_, kernel, blocks, block_threads);
    } else {
      launch_.run(context_, {type(), &problem_.program}, blocks, block_threads);
    }
  }

  const void* precompiled(SumKernel which) const {
    if (!is_plain_sum(reducer_, problem_)) return nullptr;
    return sum_kernel(problem_.program.steps.front().dtype, problem_.output_dtype, which);
  }

  std::string result_types() const {
    return format_text("{}, {}", reducer_name(reducer_, problem_.value_dtype()), type_name(problem_.output_dtype));
  }

  Context& context_;
  ReducerId reducer_;
  const ReduceProblem& problem_;
  ReduceLaunch launch_;
  bool is_flat_;
};

}  // namespace

template <>
void run(Context& context, const backend::Reduce& job) {
  ReduceDispatch(context, job.reducer, job.problem, job.epilogue).run();
}

}  // namespace wick::detail::cuda
