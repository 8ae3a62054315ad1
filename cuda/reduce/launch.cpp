#include "launch.h"

#include "core/format_text.h"
#include "embedded_headers.h"
#include "pointwise/source.h"

namespace wick::detail::cuda {

std::string Packing::reader() const { return format_text("Values<Body, {}, {}U>", width, repeated); }

uint32_t broadcast_operands(const Loop& loop, size_t operands) {
  uint32_t bits = 0;
  for (size_t index = 0; index < operands; ++index) bits |= uint32_t{is_broadcast(loop.operands[index])} << index;
  return bits;
}

Packing choose_packing(const ReduceProblem& problem, bool runs_along, size_t operands, bool allows_edges, int widest,
                       uint32_t ignored) {
  Packing packing{widest};
  for (size_t index = 0; index < operands; ++index)
    packing.width = std::min(packing.width, static_cast<int>(16 / problem.across.operands[index].element_size));
  const Loop& packed = runs_along ? problem.along : problem.across;
  const Packing unpacked{1, broadcast_operands(packed, operands)};
  if (!allows_edges && packed.sizes[0] % packing.width != 0) return unpacked;
  // Modulo the width: where an operand starts, and how far each other dimension moves that.
  const auto phases_of = [&](size_t index) {
    const LoopOperand& start = problem.across.operands[index];
    std::array<int64_t, most_line_dims + 1> phases{reinterpret_cast<intptr_t>(start.data) / start.element_size};
    auto* next = phases.begin() + 1;
    for (const Loop* loop : {&problem.along, &problem.across}) {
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
    if ((ignored >> index & 1) != 0) continue;
    if (!shared) shared = phases_of(index);
    if (stride != 1 || phases_of(index) != *shared) return unpacked;
  }
  return packing.width > 1 ? packing : unpacked;
}

std::string reducer_name(ReducerId reducer, DType values) {
  return format_text("TypeAt<{}, Reducers>::For<{}>", static_cast<int>(reducer), type_name(values));
}

std::string scanner_name(ScannerId scanner, DType values, bool is_keyed) {
  const std::string name = format_text("TypeAt<{}, Scanners>::For<{}>", static_cast<int>(scanner), type_name(values));
  return is_keyed ? format_text("reducers::Keyed<{}>", name) : name;
}

std::string ReduceKernel::source() const {
  const std::string start = program != nullptr
                                ? body_source(*program)
                                : format_text("{}{}{}", embedded::prelude, embedded::element, embedded::functions);
  return format_text(R"({}{}
namespace wick::detail::cuda {{
using Kernel = {};
extern "C" __global__ void __launch_bounds__(Kernel::threads, Kernel::resident_blocks) {}(
    const __grid_constant__ ReducePlan plan,
    const __grid_constant__ Kernel::Reader::Operands operands,
    const __grid_constant__ Kernel::Reader::Constants constants) {{
  wait_for_earlier_kernel();
  Kernel::run(plan, operands, constants);
}}
}}
)",
                     start, embedded::reduce_kernels, type, generated_kernel_name);
}

ReduceLaunch::ReduceLaunch(const ReduceProblem& job)
    : problem(job), plan{}, operands(std::max(job.inputs + 2, job.across.operands.size())) {
  plan.lines = problem.count();
  plan.length = problem.length();
  plan.along_dims = problem.along.ndim();
  plan.ndim = plan.along_dims + problem.across.ndim();
  plan.parts = 1;
  std::ranges::copy(problem.across.sizes, std::ranges::copy(problem.along.sizes, plan.sizes).out);
  for (size_t index = 0; index < problem.across.operands.size(); ++index) {
    operands[index].data = problem.across.operands[index].data;
    std::ranges::copy(problem.across.operands[index].strides,
                      std::ranges::copy(problem.along.operands[index].strides, operands[index].strides).out);
  }
}

int64_t ReduceLaunch::share_lines(int64_t lines_in_block) {
  const int64_t blocks = ceil_div(plan.lines, lines_in_block);
  plan.line_blocks = static_cast<uint32_t>(blocks);
  return blocks;
}

std::array<void*, 3> ReduceLaunch::arguments(size_t first_operand) {
  return {&plan, &operands[first_operand], as_argument(problem.program.constants)};
}

void ReduceLaunch::run(const Context& context, const void* kernel, int64_t blocks, int threads, size_t first_operand) {
  context.launch_early(kernel, blocks, threads, arguments(first_operand).data());
}

void ReduceLaunch::run(const Context& context, const ReduceKernel& kernel, int64_t blocks, int threads,
                       size_t first_operand) {
  Key key;
  key.add('l').add_all(kernel.type);
  if (kernel.program != nullptr) key.add_all(kernel.program->steps).add_all(kernel.program->results);
  run(context, generated_kernel(context.gpu(), std::move(key), [&] { return kernel.source(); }).get(), blocks, threads,
      first_operand);
}

}  // namespace wick::detail::cuda
