
#include "core/format_text.h"
#include "launch.h"
#include "pointwise/source.h"

namespace wick::detail::cuda {
namespace {

constexpr int most_workers = 1024;
constexpr int most_bytes_in_worker = 128;
constexpr int usual_bytes_in_worker = 64;
constexpr int workers_to_coalesce = 8;
constexpr int longest_line_for_thread = 4;

}  // namespace

template <>
void run(Context& context, const backend::Softmax& job) {
  const auto& [problem, takes_logarithm, decomposition] = job;
  const int64_t bytes = problem.length() * size_of(problem.value_dtype());
  if (bytes > int64_t{most_workers} * most_bytes_in_worker) return decomposition();
  const bool fits_thread = problem.length() <= longest_line_for_thread;
  if (!problem.runs_along && !fits_thread) return decomposition();
  const Packing packing = choose_packing(problem, true, problem.inputs + 1, false);
  const int64_t packs = problem.length() / packing.width;
  const int64_t wanted =
      std::max(ceil_div(bytes, usual_bytes_in_worker), std::min<int64_t>(packs, workers_to_coalesce));
  const int workers = fits_thread ? 1 : power_of_two_from(wanted, most_workers);
  const int threads = std::max(workers, block_threads);
  const std::string type =
      format_text("Softmax<{}, {}, {}, {}, {}>", packing.reader(), type_name(problem.output_dtype), workers,
                  power_of_two_from(ceil_div(packs, workers), most_bytes_in_worker), takes_logarithm);
  ReduceLaunch launch(problem);
  launch.run(context, {type, &problem.program}, launch.share_lines(threads / workers), threads);
}

}  // namespace wick::detail::cuda
