#include "line_launch.h"

#include <format>

#include "embedded_headers.h"
#include "pointwise/source.h"

namespace wick::detail::cuda {

std::string Packing::reader() const { return std::format("Values<Body, {}, {}U>", width, repeated); }

Packing choose_packing(const Lines& lines, bool runs_along, size_t operands, bool allows_edges, int widest) {
  Packing packing{widest};
  for (size_t index = 0; index < operands; ++index)
    packing.width = std::min(packing.width, static_cast<int>(16 / lines.across.operands[index].element_size));
  const Loop& packed = runs_along ? lines.along : lines.across;
  if (!allows_edges && packed.sizes[0] % packing.width != 0) return {};
  // Modulo the width: where an operand starts, and how far each other dimension moves that.
  const auto phases_of = [&](size_t index) {
    const LoopOperand& start = lines.across.operands[index];
    std::array<int64_t, most_line_dims + 1> phases{reinterpret_cast<intptr_t>(start.data) / start.element_size};
    auto* next = phases.begin() + 1;
    for (const Loop* loop : {&lines.along, &lines.across}) {
      for (int dim = loop == &packed ? 1 : 0; dim < loop->ndim(); ++dim)
        *next++ = loop->sizes[dim] > 1 ? loop->operands[index].strides[dim] : 0;
    }
    for (int64_t& phase : phases) phase &= packing.width - 1;
    return phases;
  };
  std::optional<std::array<int64_t, most_line_dims + 1>> shared;
  if (!allows_edges) shared.emplace();
  for (size_t index = 0; index < operands; ++index) {
    const int64_t stride = packed.operands[index].strides[0];
    if (stride == 0) {
      packing.repeated |= 1U << index;
      continue;
    }
    if (!shared) shared = phases_of(index);
    if (stride != 1 || phases_of(index) != *shared) return {};
  }
  return packing;
}

std::string reducer_name(Reducer reducer, const Lines& lines) {
  constexpr std::array names{"Sum",  "Product", "Largest",      "Smallest",    "FirstLargest", "FirstSmallest",
                             "Norm", "Spread",  "Exponentials", "LastLargest", "LastSmallest"};
  const std::string name =
      std::format("reducers::{}<{}>", names.at(static_cast<size_t>(reducer)), type_name(lines.value_dtype()));
  return lines.is_keyed() ? std::format("reducers::Keyed<{}>", name) : name;
}

std::string LineKernel::source() const {
  const std::string start = program != nullptr
                                ? body_source(*program)
                                : std::format("{}{}{}", embedded::prelude, embedded::element, embedded::functions);
  return std::format(R"({}{}
namespace wick::detail::cuda {{
using Kernel = {};
extern "C" __global__ void __launch_bounds__(Kernel::threads, Kernel::resident_blocks) {}(
    const __grid_constant__ LinePlan plan,
    const __grid_constant__ Kernel::Reader::Operands operands,
    const __grid_constant__ Kernel::Reader::Constants constants) {{
  Kernel::run(plan, operands, constants);
}}
}}
)",
                     start, embedded::line_kernels, type, generated_kernel_name);
}

LineLaunch::LineLaunch(const Lines& job) : lines(job), plan{}, operands(job.inputs + 2) {
  plan.lines = lines.count();
  plan.length = lines.length();
  plan.along_dims = lines.along.ndim();
  plan.ndim = plan.along_dims + lines.across.ndim();
  plan.parts = 1;
  std::ranges::copy(lines.across.sizes, std::ranges::copy(lines.along.sizes, plan.sizes).out);
  for (size_t index = 0; index < lines.across.operands.size(); ++index) {
    operands[index].data = lines.across.operands[index].data;
    std::ranges::copy(lines.across.operands[index].strides,
                      std::ranges::copy(lines.along.operands[index].strides, operands[index].strides).out);
  }
}

int64_t LineLaunch::share_lines(int64_t lines_in_block) {
  const int64_t blocks = ceil_div(plan.lines, lines_in_block);
  plan.line_blocks = static_cast<uint32_t>(blocks);
  return blocks;
}

void LineLaunch::run(const Context& context, const void* kernel, int64_t blocks, int threads, size_t first_operand) {
  std::array<void*, 3> arguments{&plan, &operands[first_operand], as_argument(lines.program.constants)};
  context.launch(kernel, blocks, threads, 0, arguments.data());
}

void LineLaunch::run(const Context& context, const LineKernel& kernel, int64_t blocks, int threads,
                     size_t first_operand) {
  Key key;
  key.add('l').add_all(kernel.type);
  if (kernel.program != nullptr) key.add_all(kernel.program->steps).add_all(kernel.program->results);
  run(context, generated_kernel(context.gpu(), std::move(key), [&] { return kernel.source(); }).get(), blocks, threads,
      first_operand);
}

}  // namespace wick::detail::cuda
