// Chooses the shape of a scan's tiles.
#include <format>

#include "line_launch.h"
#include "pointwise/source.h"
#include "reduce.h"

namespace wick::detail::cuda {
namespace {

constexpr int warp = 32;
constexpr int warps_in_block = block_threads / warp;
constexpr int bytes_in_thread = 128;
constexpr int most_chunks_with_shuffles = 8;
constexpr int longest_line_for_thread = 4;

}  // namespace

void scan(Context& context, Reducer reducer, const Lines& lines) {
  const bool shares_lanes = lines.runs_along && lines.length() > longest_line_for_thread;
  const Packing packing =
      shares_lanes ? choose_packing(lines, true, lines.across.operands.size(), Edges::Tail) : Packing{};
  const int64_t packs = ceil_div(lines.length(), packing.width);
  const int lanes = shares_lanes ? power_of_two_from(packs, warp) : warp / power_of_two_from(lines.count(), warp);
  const int64_t pack_bytes = packing.width * (size_of(lines.value_dtype()) + (lines.is_keyed() ? 8 : 0));
  const int most_chunks = std::min(static_cast<int>(std::bit_floor<unsigned>(bytes_in_thread / pack_bytes)),
                                   lanes > 1 ? most_chunks_with_shuffles : bytes_in_thread);
  const int chunks = power_of_two_from(ceil_div(packs, lanes), most_chunks);
  const int warps = power_of_two_from(ceil_div(packs, lanes * chunks), warps_in_block);

  LineLaunch launch(lines);
  LinePlan& plan = launch.plan;
  const int workers = lanes * warps;
  plan.parts = ceil_div(packs, workers * chunks);
  if (plan.parts > 1) {
    int64_t nodes = 0;
    for (int64_t level = plan.parts; level > 1; level = ceil_div(level, workers)) nodes += level;
    const int64_t total_size =
        visit_scanner(reducer, lines, []<class Typed>(auto, Typed) { return int64_t{sizeof(typename Typed::Total)}; });
    plan.totals = context.zeros<std::byte>(nodes * plan.lines * 2 * total_size);
  }
  const std::string type =
      std::format("Scan<{}, {}, {}, {}, {}, {}, {}>", packing.reader(), reducer_name(reducer, lines),
                  type_name(lines.output_dtype), lanes, warps, chunks, lines.length() % packing.width != 0);
  launch.run(context, {type, &lines.program}, launch.share_lines(block_threads / workers) * plan.parts, block_threads);
}

}  // namespace wick::detail::cuda
