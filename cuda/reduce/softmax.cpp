#include <format>

#include "line_launch.h"
#include "pointwise/source.h"
#include "reduce.h"

namespace wick::detail::cuda {
namespace {

constexpr int most_workers = 1024;
constexpr int most_bytes_in_worker = 128;
constexpr int usual_bytes_in_worker = 64;
constexpr int workers_to_coalesce = 8;
constexpr int longest_line_for_thread = 4;

}  // namespace

bool softmax(const Context& context, const Lines& lines, bool takes_logarithm) {
  const int64_t bytes = lines.length() * size_of(lines.value_dtype());
  if (bytes > int64_t{most_workers} * most_bytes_in_worker) return false;
  const bool fits_thread = lines.length() <= longest_line_for_thread;
  if (!lines.runs_along && !fits_thread) return false;
  const Packing packing = choose_packing(lines, true, lines.inputs + 1, false);
  const int64_t packs = lines.length() / packing.width;
  const int64_t wanted =
      std::max(ceil_div(bytes, usual_bytes_in_worker), std::min<int64_t>(packs, workers_to_coalesce));
  const int workers = fits_thread ? 1 : power_of_two_from(wanted, most_workers);
  const int threads = std::max(workers, block_threads);
  const std::string type =
      std::format("Softmax<{}, {}, {}, {}, {}>", packing.reader(), type_name(lines.output_dtype), workers,
                  power_of_two_from(ceil_div(packs, workers), most_bytes_in_worker), takes_logarithm);
  LineLaunch launch(lines);
  launch.run(context, {type, &lines.program}, launch.share_lines(threads / workers), threads);
  return true;
}

}  // namespace wick::detail::cuda
