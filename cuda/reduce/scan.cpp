// Chooses the shape of a scan's tiles.
#include <format>

#include "line_launch.h"
#include "pointwise/source.h"
#include "reduce.h"

namespace wick::detail::cuda {
namespace {

constexpr int warps_in_block = block_threads / warp_threads;
constexpr int bytes_in_thread = 128;
constexpr int longest_line_for_thread = 4;
constexpr int lanes_to_coalesce = 8;

/// A warp's other lanes have other lines.
int lanes_for_line(const Lines& lines) {
  const int64_t length = lines.length();
  if (length <= longest_line_for_thread) return 1;
  if (!lines.runs_along) return warp_threads / power_of_two_from(lines.count(), warp_threads);
  // A lane takes eight values, or as few as four if it takes that for neighbours to read whole sectors.
  return power_of_two_from(std::max(std::min<int64_t>(length / 4, lanes_to_coalesce), length / 8), warp_threads);
}

}  // namespace

void scan(Context& context, Reducer reducer, const Lines& lines) {
  const int lanes = lanes_for_line(lines);
  int64_t item_bytes = std::max(size_of(lines.value_dtype()), size_of(lines.output_dtype));
  if (lines.is_keyed() || scans_positions(reducer)) item_bytes = std::max<int64_t>(item_bytes, sizeof(int64_t));
  const int items = power_of_two_from(ceil_div(lines.length(), lanes), static_cast<int>(bytes_in_thread / item_bytes));
  const int warps = power_of_two_from(ceil_div(lines.length(), lanes * items), warps_in_block);

  LineLaunch launch(lines);
  LinePlan& plan = launch.plan;
  const int workers = lanes * warps;
  plan.parts = ceil_div(lines.length(), workers * items);
  if (plan.parts > 1) {
    int64_t nodes = 0;
    for (int64_t level = plan.parts; level > 1; level = ceil_div(level, workers)) nodes += level;
    const int64_t total_size =
        visit_scanner(reducer, lines, []<class Typed>(auto, Typed) { return int64_t{sizeof(typename Typed::Total)}; });
    // A Published total has a mark beside each word.
    plan.totals = context.zeros<std::byte>(nodes * plan.lines * 2 * total_size);
  }
  const std::string type = std::format("Scan<{}, {}, {}, {}, {}, {}>", Packing{}.reader(), reducer_name(reducer, lines),
                                       type_name(lines.output_dtype), lanes, warps, items);
  launch.run(context, {type, &lines.program}, launch.share_lines(block_threads / workers) * plan.parts, block_threads);
}

}  // namespace wick::detail::cuda
