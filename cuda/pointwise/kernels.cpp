#include "kernels.h"

#include <algorithm>
#include <shared_mutex>
#include <span>
#include <unordered_map>

#include "jit/jit.h"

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

/// The generated kernels that have been loaded, by the bytes of what shapes them.
class LoadedKernels {
 public:
  const void* get(const Gpu& gpu, const Program& program, Traversal traversal) {
    static_assert(std::has_unique_object_representations_v<Step>);
    std::string key{static_cast<char>(traversal), static_cast<char>(program.results.size())};
    key.append(program.results.begin(), program.results.end());
    key.append(reinterpret_cast<const char*>(program.steps.data()), program.steps.size() * sizeof(Step));
    {
      const std::shared_lock lock(mutex_);
      if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second.handle();
    }
    LoadedKernel kernel(compile_cached(generate_source(program, traversal), gpu.architecture), generated_kernel_name);
    const std::scoped_lock lock(mutex_);
    return kernels_.try_emplace(std::move(key), std::move(kernel)).first->second.handle();
  }

 private:
  std::shared_mutex mutex_;
  std::unordered_map<std::string, LoadedKernel> kernels_;
};

}  // namespace

const void* kernel_for(const Gpu& gpu, const Program& program, Traversal traversal) {
  if (const void* kernel = precompiled_kernel(program, traversal)) return kernel;
  static ForEachGpu<LoadedKernels> loaded;
  return loaded.get(gpu.index, [] { return new LoadedKernels; }).get(gpu, program, traversal);
}

}  // namespace wick::detail::cuda
