// Writes the kernel of a program with reductions, around fused.cuh, and launches it.
#include "fused.h"

#include "choose_layout.h"
#include "core/format_text.h"
#include "embedded_headers.h"
#include "launch.h"
#include "pointwise/source.h"

namespace wick::detail::cuda {
namespace {

std::string for_each_part(std::string_view statements) {
  return format_text("#pragma unroll\n  for (int part = 0; part < Share::parts; ++part) {{\n{}  }}\n", statements);
}

std::string pipelined(std::string_view loads, std::string_view statements) {
  return format_text(R"(  if (share.stores())
#pragma unroll
  for (int turn = 0; turn < Share::parts + Share::load_ahead; ++turn) {{
    if (const int part = turn; part < Share::parts) {{
{}    }}
    if (const int part = turn - Share::load_ahead; part >= 0) {{
{}    }}
  }}
)",
                     loads, statements);
}

std::string for_each_in_part(std::string_view statement) {
  return format_text(
      "#pragma unroll\n    for (int lane = 0; lane < Share::width; ++lane)\n"
      "      if (const int own = part * Share::width + lane; own < Share::size) {};\n",
      statement);
}

std::string spelled(const LineLayout& layout) {
  return format_text("LineLayout{{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}U, {}U, {}, {}U}}", layout.width,
                     layout.packs, layout.workers, layout.slots, layout.blocks, layout.full_packs, layout.is_dense,
                     layout.has_one_stride, layout.spans_grid, layout.lead, layout.lead_bytes, layout.shared,
                     layout.staged, layout.staged_bytes, layout.prefetched);
}

/// Eight is the portable size of a cluster, but a small partition of a GPU may not have it.
GpuLimits limits_of(const Gpu& gpu) {
  return {.cluster_blocks = gpu.has_clusters && gpu.multiprocessors >= 64 ? 8 : 1,
          .grid_blocks = gpu.multiprocessors * fewest_resident_threads / block_threads,
          .can_prefetch = gpu.shared_memory_limit >= fewest_resident_threads * (most_bytes_in_worker + 16)};
}

}  // namespace

std::string FusedKernel::source() const {
  const auto name = [&](StepIndex step) { return format_text("value{}{}", step, varying[step] ? "[own]" : ""); };
  const auto is_reduction = [](const Step& step) { return step.action == Step::Action::Reduce; };
  std::string text;
  // Gives the name of an array with the step's value at each position.
  const auto for_each_position = [&](StepIndex step, size_t reader) {
    if (varying[step]) return format_text("value{}", step);
    text += format_text("  {} repeated{}[Share::size];\n", type_name(program.steps[step].dtype), reader) +
            for_each_part(for_each_in_part(format_text("repeated{}[own] = value{}", reader, step)));
    return format_text("repeated{}", reader);
  };
  // What follows the last reduction runs part by part, so that its inputs need not all be in registers at once.
  std::string last_loads;
  std::string last_steps;
  auto reductions_left = std::ranges::count_if(program.steps, is_reduction);
  const auto add = [&](StepIndex step, const std::string& statement) {
    if (varying[step] && reductions_left == 0) {
      (program.steps[step].action == Step::Action::Input ? last_loads : last_steps) += statement;
    } else {
      text += varying[step] ? for_each_part(statement) : statement;
    }
  };
  size_t operands = 0;
  for (StepIndex index = 0; index < static_cast<StepIndex>(program.steps.size()); ++index) {
    const Step& step = program.steps[index];
    text += format_text("  {} value{}{};\n", type_name(step.dtype), index, varying[index] ? "[Share::size]" : "");
    if (is_reduction(step)) {
      const std::string values = for_each_position(step.arguments[0], index);
      text += format_text("  value{} = share.reduce<{}, {}>({}, {{value{}, value{}, value{}}});\n", index,
                          reducer_name(reducer_of(step), program.operand_dtype(step)), index, values, step.arguments[1],
                          step.arguments[2], step.arguments[3]);
      --reductions_left;
    } else if (step.action == Step::Action::Input) {
      const std::string load =
          format_text("    share.load({}, value{}{});\n", step.arguments[0], index, varying[index] ? ", part" : "");
      add(index, load);
      ++operands;
    } else {
      const std::string assignment = format_text("{} = {}", name(index), step_source(step, name));
      add(index, varying[index] ? for_each_in_part(assignment) : format_text("  {};\n", assignment));
    }
  }
  std::string stores_for_line;
  for (size_t output = 0; output < program.results.size(); ++output) {
    const StepIndex result = program.results[output];
    const size_t reader = program.steps.size() + output;
    if (varying[reader]) {
      last_steps += format_text("    share.store({}, {}, part);\n", operands++, for_each_position(result, reader));
    } else {
      stores_for_line += format_text("  share.store({}, value{});\n", operands++, result);
    }
  }
  text += pipelined(last_loads, last_steps) + stores_for_line;
  const bool is_cluster = layout.blocks > 1 && layout.spans_grid == 0;
  return format_text(R"({}{}{}{}
namespace wick::detail::cuda {{
using Share = LineShare<{}, {}>;
extern "C" __global__ void {} __launch_bounds__({}, {}) {}(const __grid_constant__ ReducePlan plan,
    const __grid_constant__ Share::Operands operands, const __grid_constant__ Prefix<Constant, {}> constants) {{
  wait_for_earlier_kernel();
  const Constant* constant = constants.items;
  Share share(plan, operands);
  do {{
{}  }} while (share.advance());
}}
}}
)",
                     embedded::prelude, embedded::element, embedded::functions, embedded::fused_kernel, spelled(layout),
                     operands, is_cluster ? format_text("__cluster_dims__({}, 1, 1)", layout.blocks) : "",
                     layout.threads(), fewest_resident_threads / layout.threads(), generated_kernel_name,
                     program.constants.size(), text);
}

FusedKernel FusedKernel::of(const ReduceProblem& problem, const std::vector<bool>& varying, const LineLayout& layout) {
  FusedKernel kernel{problem.program, {varying.begin(), varying.end()}, layout};
  for (size_t output = problem.inputs; output < problem.along.operands.size(); ++output)
    kernel.varying.push_back(problem.varies(output));
  return kernel;
}

template <>
void run(Context& context, const backend::FusedReduce& job) {
  const ReduceProblem& problem = job.problem;
  const GpuLimits limits = limits_of(context.gpu());
  const std::vector<bool> varying = problem.varying_steps();
  const std::optional<LineLayout> layout = choose_layout(problem, varying, limits);
  if (!layout) return job.decomposition();
  const FusedKernel kernel = FusedKernel::of(problem, varying, *layout);
  Key key;
  key.add('f').add_all(kernel.program.steps).add_all(kernel.program.results).add_all(kernel.varying).add(*layout);
  const auto loaded = generated_kernel(context.gpu(), std::move(key), [&] { return kernel.source(); });
  ReduceLaunch launch(problem);
  if (layout->spans_grid == 0) {
    return launch.run(context, loaded.get(), launch.share_lines(layout->threads() / layout->workers) * layout->blocks,
                      layout->threads());
  }
  const int64_t lines_at_once = std::min<int64_t>(problem.count(), limits.grid_blocks / layout->blocks);
  launch.plan.line_blocks = static_cast<uint32_t>(lines_at_once);
  launch.plan.totals = context.zeros<GridTotals>(lines_at_once);
  if (!context.launch_cooperatively(loaded.get(), lines_at_once * layout->blocks, block_threads,
                                    launch.arguments().data()))
    job.decomposition();
}

}  // namespace wick::detail::cuda
