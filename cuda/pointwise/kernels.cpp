#include "kernels.h"

#include <algorithm>
#include <optional>

#include "jit/jit.h"
#include "source.h"

namespace wick::detail::cuda {
namespace {

using Action = Step::Action;

/// Matches one call, on inputs and constants in their order, with no conversions but those of Half and BFloat16.
const void* precompiled_call(const Program& program, Traversal traversal) {
  const std::vector<Step>& steps = program.steps;
  const DType dtype = steps.back().dtype;
  const auto count = [&](Action action) { return std::ranges::count(steps, action, &Step::action); };
  const auto without_cast = [&](StepIndex index) -> const Step& {
    return steps[index].action == Action::Cast ? steps[steps[index].arguments[0]] : steps[index];
  };
  const Step& call = without_cast(program.results.front());
  if (count(Action::Call) != 1 || count(Action::Input) + count(Action::Constant) != 2 || call.action != Action::Call ||
      call.dtype != computed_dtype(dtype)) {
    return nullptr;
  }
  const Step& left = without_cast(call.arguments[0]);
  const Step& right = without_cast(call.arguments[1]);
  const auto input = [&](StepIndex number) { return Step{Action::Input, dtype, {number}}; };
  const Step constant{Action::Constant, call.dtype};
  std::optional<Form> form;
  if (left == input(0) && right == input(1)) form = Form::Both;
  if (left == input(0) && right == constant) form = Form::Left;
  if (left == constant && right == input(0)) form = Form::Right;
  if (!form) return nullptr;
  if (call.function == id_of<fn::Add>) return arithmetic_kernel<fn::Add>(dtype, *form, traversal);
  if (call.function == id_of<fn::Subtract>) return arithmetic_kernel<fn::Subtract>(dtype, *form, traversal);
  if (call.function == id_of<fn::Multiply>) return arithmetic_kernel<fn::Multiply>(dtype, *form, traversal);
  if (call.function == id_of<fn::Divide>) return arithmetic_kernel<fn::Divide>(dtype, *form, traversal);
  return nullptr;
}

const void* precompiled_kernel(const Program& program, Traversal traversal) {
  const std::vector<Step>& steps = program.steps;
  if (program.results.size() != 1 || program.results.front() != steps.size() - 1) return nullptr;
  const Step& last = steps.back();
  if (steps.size() == 1)
    return (last.action == Action::Input ? copy_kernel : fill_kernel)(size_of(last.dtype), traversal);
  if (steps.size() == 2 && steps.front().action == Action::Input && last.action == Action::Cast) {
    return cast_kernel(last.dtype, steps.front().dtype, traversal);
  }
  return precompiled_call(program, traversal);
}

Key key_of(const ElementCode& code) {
  Key key;
  key.add('u').add_all(code.statements).add_all(code.operands);
  for (const auto& [name, dtype] : code.names) key.add_all(name).add(dtype);
  return key;
}

}  // namespace

void* as_argument(std::span<const Constant> constants) {
  static constexpr Constant none{};
  return const_cast<Constant*>(constants.empty() ? &none : constants.data());  // a launch only reads it
}

KernelHandle generated_kernel(const Gpu& gpu, Key key, const std::function<std::string()>& generate) {
  const auto kernel = MemoryCache<LoadedKernel>::shared().get(key.add(gpu.index), [&] {
    return std::make_shared<LoadedKernel>(gpu.index, compile_cached({generate(), gpu.architecture, {}}).image(),
                                          generated_kernel_name);
  });
  return {kernel, kernel->handle()};
}

bool allows_packs(const Program& program) {
  return precompiled_kernel(program, Traversal::Packs) != nullptr ||
         precompiled_kernel(program, Traversal::Packed) == nullptr;
}

KernelHandle kernel_for(const Gpu& gpu, const Program& program, Traversal traversal) {
  if (const void* kernel = precompiled_kernel(program, traversal)) return {KernelHandle(), kernel};
  Key key;
  key.add('p').add_all(program.steps).add_all(program.results).add(traversal);
  return generated_kernel(gpu, std::move(key), [&] { return generate_source(program, traversal); });
}

KernelHandle kernel_for(const Gpu& gpu, const ElementCode& code, OperandSet assigned, Traversal traversal) {
  return generated_kernel(gpu, std::move(key_of(code).add(traversal)),
                          [&] { return generate_source(code, assigned, traversal); });
}

}  // namespace wick::detail::cuda

namespace wick::detail {

OperandSet assigned_operands(int gpu_index, const ElementCode& code) {
  using namespace cuda;
  return *MemoryCache<OperandSet>::shared().get(key_of(code).add(gpu_index), [&] {
    return std::make_shared<OperandSet>(probe_assignments(code, Gpu::at(gpu_index).architecture));
  });
}

}  // namespace wick::detail
