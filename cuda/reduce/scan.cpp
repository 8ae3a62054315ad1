// Chooses the shape of a scan's tiles.

#include "core/format_text.h"
#include "launch.h"
#include "pointwise/source.h"

namespace wick::detail::cuda {
namespace {

constexpr int warps_in_block = block_threads / warp_threads;
constexpr int bytes_in_thread = 128;
constexpr int longest_line_for_thread = 4;
constexpr int lanes_to_coalesce = 8;

/// How many of a warp's lanes share one line.
int lanes_for_line(const ReduceProblem& problem) {
  const int64_t length = problem.length();
  if (length <= longest_line_for_thread) return 1;
  if (!problem.runs_along) return warp_threads / power_of_two_from(problem.count(), warp_threads);
  // A lane takes 16 values, or as few as four if it takes that for neighbours to read whole sectors.
  return power_of_two_from(std::max(std::min<int64_t>(length / 4, lanes_to_coalesce), length / 16), warp_threads);
}

}  // namespace

template <>
void run(Context& context, const backend::Scan& job) {
  const auto& [scanner, problem] = job;
  const int lanes = lanes_for_line(problem);
  int64_t item_bytes = std::max(size_of(problem.value_dtype()), size_of(problem.output_dtype));
  if (problem.is_keyed() || traits_of(scanner).gives_positions)
    item_bytes = std::max<int64_t>(item_bytes, sizeof(int64_t));
  const int items =
      power_of_two_from(ceil_div(problem.length(), lanes), static_cast<int>(bytes_in_thread / item_bytes));
  const int warps = power_of_two_from(ceil_div(problem.length(), lanes * items), warps_in_block);

  ReduceLaunch launch(problem);
  ReducePlan& plan = launch.plan;
  const int workers = lanes * warps;
  plan.parts = ceil_div(problem.length(), workers * items);
  if (plan.parts > 1) {
    int64_t nodes = 0;
    for (int64_t level = plan.parts; level > 1; level = ceil_div(level, workers)) nodes += level;
    const int64_t total_size = visit_scanner(
        scanner, problem, []<class Typed>(auto, Typed) { return int64_t{sizeof(typename Typed::Total)}; });
    // A Published total has a flag beside each word.
    plan.totals = context.zeros<std::byte>(nodes * plan.lines * 2 * total_size);
  }
  const std::string type = format_text("Scan<{}, {}, {}, {}, {}, {}>", Packing{}.reader(),
                                       scanner_name(scanner, problem.value_dtype(), problem.is_keyed()),
                                       type_name(problem.output_dtype), lanes, warps, items);
  launch.run(context, {type, &problem.program}, launch.share_lines(block_threads / workers) * plan.parts,
             block_threads);
}

}  // namespace wick::detail::cuda
