// Chooses how the threads of fused.cuh share the lines, and writes a program's kernel.
#include "fused.h"

#include "core/format_text.h"
#include "embedded_headers.h"
#include "launch.h"
#include "pointwise/source.h"

namespace wick::detail::cuda {
namespace {

constexpr int most_threads = 1024;
constexpr int most_bytes_in_worker = 128;
constexpr int usual_bytes_in_worker = 64;
constexpr int most_steps_in_worker = 1024;  ///< bounds the time to compile
constexpr int workers_to_coalesce = 8;
constexpr int longest_line_for_thread = 4;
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

/// A power of two, or one and a half times one, so that few lengths need a kernel of their own.
int rounded_packs(int64_t packs) {
  const int power = power_of_two_from(packs, most_bytes_in_worker);
  return power >= 4 && packs <= power / 4 * 3 ? power / 4 * 3 : power;
}

/// `most` is the elements that a worker can hold.
std::optional<LineLayout> choose_layout(const ReduceProblem& problem, int most, int most_blocks) {
  const int64_t length = problem.length();
  const int usual = std::max(most * usual_bytes_in_worker / most_bytes_in_worker, 1);
  LineLayout layout;
  if (problem.runs_along) {
    layout.width = choose_packing(problem, true, problem.along.operands.size(), false, most).width;
    const int64_t wanted =
        std::max(ceil_div(length, usual), std::min<int64_t>(length / layout.width, workers_to_coalesce));
    if (length > std::min(longest_line_for_thread, most)) layout.workers = power_of_two_from(wanted, most_threads);
    layout.blocks = power_of_two_from(ceil_div(length, int64_t{layout.workers} * most), most_blocks);
  } else {
    layout.workers = length <= most ? 1 : power_of_two_from(ceil_div(length, most), most_threads / fewest_slots);
    // With a slot for each lane, a full block's totals would not fit the shared memory.
    layout.slots =
        layout.workers < warp_threads ? warp_threads : std::min(most_threads / layout.workers, warp_threads / 2);
  }
  const int64_t packs = ceil_div(length / layout.width, int64_t{layout.workers} * layout.blocks);
  if (packs * layout.width > most) return std::nullopt;
  layout.packs = rounded_packs(packs);
  return layout;
}

constexpr std::string_view for_each_element = "#pragma unroll\n  for (int own = 0; own < Share::size; ++own)";

}  // namespace

std::optional<FusedKernel> FusedKernel::of(const ReduceProblem& problem, int most_blocks) {
  const size_t operands = problem.along.operands.size();
  if (problem.along.ndim() > 1 || operands > std::numeric_limits<decltype(Packing::repeated)>::digits)
    return std::nullopt;
  const std::vector<bool> varying = problem.varying_steps();
  const int64_t most = std::min<int64_t>(most_bytes_in_worker / held_bytes(problem.program, varying),
                                         most_steps_in_worker / (std::ranges::count(varying, true) + 1));
  if (most == 0) return std::nullopt;
  const std::optional<LineLayout> layout =
      choose_layout(problem, static_cast<int>(std::bit_floor(static_cast<uint64_t>(most))), most_blocks);
  if (!layout) return std::nullopt;
  FusedKernel kernel{problem.program, {varying.begin(), varying.end()}, *layout};
  for (size_t output = problem.inputs; output < operands; ++output) kernel.varying.push_back(problem.varies(output));
  return kernel;
}

std::string FusedKernel::source() const {
  const auto name = [&](StepIndex step) { return format_text("value{}{}", step, varying[step] ? "[own]" : ""); };
  std::string text;
  // Gives the name of an array with the step's value at each position.
  const auto for_each_position = [&](StepIndex step, size_t reader) {
    if (varying[step]) return format_text("value{}", step);
    text += format_text("  {} repeated{}[Share::size];\n{} repeated{}[own] = value{};\n",
                        type_name(program.steps[step].dtype), reader, for_each_element, reader, step);
    return format_text("repeated{}", reader);
  };
  size_t operands = 0;
  for (StepIndex index = 0; index < static_cast<StepIndex>(program.steps.size()); ++index) {
    const Step& step = program.steps[index];
    text += format_text("  {} value{}{};\n", type_name(step.dtype), index, varying[index] ? "[Share::size]" : "");
    if (step.action == Step::Action::Input) {
      text += format_text("  share.load({}, value{});\n", step.arguments[0], index);
      ++operands;
    } else if (step.action == Step::Action::Reduce) {
      const std::string values = for_each_position(step.arguments[0], index);
      text += format_text("  value{} = share.reduce<{}, {}>({}, {{value{}, value{}, value{}}});\n", index,
                          reducer_name(reducer_of(step), program.operand_dtype(step)), index, values, step.arguments[1],
                          step.arguments[2], step.arguments[3]);
    } else {
      text +=
          format_text("{}  {} = {};\n", varying[index] ? for_each_element : "", name(index), step_source(step, name));
    }
  }
  for (size_t output = 0; output < program.results.size(); ++output) {
    const StepIndex result = program.results[output];
    const size_t reader = program.steps.size() + output;
    const std::string values = varying[reader] ? for_each_position(result, reader) : format_text("value{}", result);
    text += format_text("  share.store({}, {});\n", operands++, values);
  }
  return format_text(R"({}{}{}{}
namespace wick::detail::cuda {{
using Share = LineShare<{}, {}, {}, {}, {}, {}>;
extern "C" __global__ void {} __launch_bounds__(Share::threads) {}(const __grid_constant__ ReducePlan plan,
    const __grid_constant__ Share::Operands operands, const __grid_constant__ Prefix<Constant, {}> constants) {{
  const Constant* constant = constants.items;
  const Share share(plan, operands);
{}  Share::leave();
}}
}}
)",
                     embedded::prelude, embedded::element, embedded::functions, embedded::fused_kernel, layout.width,
                     layout.packs, layout.workers, layout.slots, layout.blocks, operands,
                     layout.blocks > 1 ? format_text("__cluster_dims__({}, 1, 1)", layout.blocks) : "",
                     generated_kernel_name, program.constants.size(), text);
}

template <>
void run(Context& context, const backend::FusedReduce& job) {
  // Eight is the portable size of a cluster, but a small partition of a GPU may not have it.
  const bool has_clusters = context.gpu().architecture >= 90 && context.gpu().multiprocessors >= 64;
  const std::optional<FusedKernel> kernel = FusedKernel::of(job.problem, has_clusters ? 8 : 1);
  if (!kernel) return job.decomposition();
  const LineLayout& layout = kernel->layout;
  Key key;
  key.add('f').add_all(kernel->program.steps).add_all(kernel->program.results).add_all(kernel->varying).add(layout);
  const int threads = std::max(layout.workers * layout.slots, block_threads);
  ReduceLaunch launch(job.problem);
  launch.run(context, generated_kernel(context.gpu(), std::move(key), [&] { return kernel->source(); }).get(),
             launch.share_lines(threads / layout.workers) * layout.blocks, threads);
}

}  // namespace wick::detail::cuda
