// A pointwise computation, as the backends receive it: fully typed, with every conversion spelled out.
#pragma once

#include <vector>

#include "function_id.h"

namespace wick::detail {

using StepIndex = uint8_t;

struct Step {
  enum class Action : uint8_t {
    Input,     ///< reads input number `arguments[0]`
    Constant,  ///< is constant number `arguments[0]`
    Cast,      ///< converts an earlier step
    Call,      ///< applies `function` to earlier steps
  };

  Action action;
  DType dtype;  ///< of the step's value
  std::array<StepIndex, 3> arguments{};
  FunctionId function{};

  bool operator==(const Step&) const = default;
};

/// Runs over a Loop whose operands are the outputs and then the inputs.
/// The steps and results decide which kernel runs; the constants are only its arguments.
struct Program {
  std::vector<Step> steps;
  std::vector<StepIndex> results;  ///< the step that each output receives
  std::vector<Constant> constants;

  /// The dtype that a Cast converts from, or that a Call is instantiated for.
  DType operand_dtype(const Step& step) const {
    const int last = step.action == Step::Action::Call ? signature_of(step.function).arity - 1 : 0;
    return steps[step.arguments[last]].dtype;
  }
};

}  // namespace wick::detail
