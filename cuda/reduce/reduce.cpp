// Chooses a reduction's kernel, and how its threads share the lines.
#include "reduce.h"

#include <format>

#include "line_launch.h"
#include "pointwise/source.h"
#include "sums.h"

namespace wick::detail::cuda {
namespace {

constexpr int64_t fewest_loads = 8;  ///< for a worker, below which its share of the tree costs more than its loads
constexpr int64_t ample_loads = 4 * fewest_loads;  ///< which also repay single elements, or a second kernel
constexpr int64_t most_loads = 128;  ///< for a worker, which bounds the rounding error of its running total
constexpr int blocks_to_fill_multiprocessor = 32;
constexpr int blocks_to_feed_multiprocessor = 4;
constexpr int longest_line_for_thread = 16;  ///< if it has no packs
constexpr int shortest_line_with_edges = 64;
constexpr int lines_to_coalesce = 32;
constexpr int longest_short_line = 8;
constexpr int fewest_short_lines = 1 << 18;  ///< that repay a kernel for their very length

/// Whether the program only reads its input as a sum takes it.
bool is_plain_sum(Reducer reducer, const Lines& lines) {
  const std::vector<Step>& steps = lines.program.steps;
  return reducer == Reducer::Sum && lines.value_dtype() == reduced_dtype(reducer, steps.front().dtype) &&
         (steps.size() == 1 || (steps.size() == 2 && steps.back().action == Step::Action::Cast));
}

class Reduction {
 public:
  Reduction(Context& context, Reducer reducer, const Lines& lines, const Finishing& how)
      : context_(context), reducer_(reducer), lines_(lines), launch_(lines), is_flat_(lines.along.ndim() == 1) {
    launch_.plan.finishing = how;
  }

  void run() {
    const bool allows_edges = is_flat_ && lines_.length() >= shortest_line_with_edges;
    const Packing packing = lines_.runs_along ? choose_packing(lines_, true, lines_.inputs, allows_edges) : Packing{};
    if (launch_.plan.ndim == 2 && lines_.length() <= longest_short_line && lines_.count() >= fewest_short_lines) {
      run_short(packing_across());
    } else if (lines_.runs_along && (packing.width > 1 || lines_.length() > longest_line_for_thread)) {
      run_along(packing);
    } else {
      run_across(packing_across());
    }
    if (launch_.plan.parts > 1) combine_parts();
  }

 private:
  Packing packing_across() const { return choose_packing(lines_, false, lines_.inputs, false, widest_pack_across); }

  void run_along(Packing packing) {
    const int64_t packs = lines_.length() / packing.width;
    // Single elements take more loads than packs to repay a worker, and neighbours should share whole sectors.
    const int64_t to_repay = packs / (packing.width > 1 ? fewest_loads : ample_loads);
    launch_.plan.workers = power_of_two_from(std::max(to_repay, std::min<int64_t>(packs / 4, 8)), block_threads);
    const int64_t blocks = cut_into_parts(packs, block_threads / launch_.plan.workers);
    const bool is_packed = packing.width > 1 && packing.repeated == 0;
    launch(is_flat_ && is_packed ? std::optional(SumKernel::AlongPacks) : std::nullopt, blocks,
           [&] { return std::format("ReduceAlong<{}, {}, {}>", packing.reader(), result_types(), is_flat_); });
  }

  void run_across(Packing packing) {
    const int groups =
        packing.width == 1 && lines_.count() >= unpacked_groups * lines_to_coalesce ? unpacked_groups : 1;
    const int lines_in_thread = groups * packing.width;
    const int fewest_slots = power_of_two_from(lines_.count() / lines_in_thread, lines_to_coalesce);
    launch_.plan.workers = power_of_two_from(lines_.length() / fewest_loads, block_threads / fewest_slots);
    const int64_t blocks = cut_into_parts(lines_.length(), block_threads / launch_.plan.workers * lines_in_thread);
    const SumKernel kernel = groups > 1 ? SumKernel::AcrossGroups : SumKernel::AcrossPacks;
    launch(is_flat_ && lines_in_thread > 1 && packing.repeated == 0 ? std::optional(kernel) : std::nullopt, blocks,
           [&] {
             return std::format("ReduceAcross<{}, {}, {}, {}>", packing.reader(), result_types(), is_flat_, groups);
           });
  }

  void run_short(Packing packing) {
    const int groups = packing.width > 1 ? 1 : 2;
    launch(std::nullopt, launch_.share_lines(int64_t{block_threads} * groups * packing.width), [&] {
      return std::format("ReduceShort<{}, {}, {}, {}>", packing.reader(), result_types(), lines_.length(), groups);
    });
  }

  void combine_parts() {
    LinePlan& plan = launch_.plan;
    plan.workers = power_of_two_from(plan.parts / 4, block_threads);
    const int64_t blocks = ceil_div(plan.lines, block_threads / plan.workers);
    if (const void* kernel = precompiled(SumKernel::CombineParts)) {
      launch_.run(context_, kernel, blocks, block_threads, lines_.inputs);
    } else {
      launch_.run(context_, {std::format("CombineParts<{}>", result_types()), nullptr}, blocks, block_threads,
                  lines_.inputs);
    }
  }

  /// Returns the blocks.
  int64_t cut_into_parts(int64_t items, int64_t lines_in_block) {
    LinePlan& plan = launch_.plan;
    const int64_t line_blocks = launch_.share_lines(lines_in_block);
    const int64_t multiprocessors = context_.gpu().multiprocessors;
    const int64_t parts_to_fill = ceil_div(multiprocessors * blocks_to_fill_multiprocessor, line_blocks);
    // A second kernel, to combine the parts, must be repaid. Once it is, smaller parts fill the GPU better.
    const bool stays_whole = items <= ample_loads * plan.workers;
    const bool is_starved =
        line_blocks * ceil_div(items, ample_loads * plan.workers) < blocks_to_feed_multiprocessor * multiprocessors;
    const int64_t loads = std::clamp(ceil_div(items, plan.workers * parts_to_fill),
                                     is_starved && !stays_whole ? fewest_loads : ample_loads, most_loads);
    plan.part_length = ceil_div(loads, fewest_loads) * fewest_loads * plan.workers;
    plan.parts = ceil_div(items, plan.part_length);
    if (plan.parts > 1) {
      const int64_t total_size = visit_reducer(reducer_, lines_.value_dtype(), []<class Typed>(auto, Typed) {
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
      launch_.run(context_, {type(), &lines_.program}, blocks, block_threads);
    }
  }

  const void* precompiled(SumKernel which) const {
    if (!is_plain_sum(reducer_, lines_)) return nullptr;
    return sum_kernel(lines_.program.steps.front().dtype, lines_.output_dtype, which);
  }

  std::string result_types() const {
    return std::format("{}, {}", reducer_name(reducer_, lines_), type_name(lines_.output_dtype));
  }

  Context& context_;
  Reducer reducer_;
  const Lines& lines_;
  LineLaunch launch_;
  bool is_flat_;
};

}  // namespace

void reduce(Context& context, Reducer reducer, const Lines& lines, const Finishing& how) {
  Reduction(context, reducer, lines, how).run();
}

}  // namespace wick::detail::cuda
