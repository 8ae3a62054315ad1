// A computation, as the backends receive it: fully typed, with every conversion spelled out.
#pragma once

#include <span>
#include <vector>

#include "function_id.h"

namespace wick::detail {

using StepIndex = uint16_t;

struct Step {
  enum class Action : uint8_t {
    Input,     ///< reads input number `arguments[0]`
    Constant,  ///< is constant number `arguments[0]`
    Cast,      ///< converts an earlier step
    Call,      ///< applies `function` to earlier steps
    /// Only in a FusedReduce: reduces a step along each line. Three constant steps make its Epilogue, and the last
    /// argument is its ReducerId.
    Reduce,
  };

  Action action;
  DType dtype;  ///< of the step's value
  std::array<StepIndex, most_arguments> arguments{};
  FunctionId function{};

  /// How many of the arguments are earlier steps.
  int operand_count() const {
    if (action == Action::Call) return signature_of(function).arity;
    if (action == Action::Reduce) return 4;
    return action == Action::Cast ? 1 : 0;
  }

  std::span<const StepIndex> operands() const { return std::span(arguments).first(operand_count()); }

  bool operator==(const Step&) const = default;
};

/// Runs over a Loop whose operands are the outputs and then the inputs.
/// The steps and results decide which kernel runs; the constants are only its arguments.
struct Program {
  std::vector<Step> steps;
  std::vector<StepIndex> results;  ///< the step that each output receives
  std::vector<Constant> constants;

  /// The dtype that a Cast converts from, or that a Call or a Reduce is instantiated for.
  DType operand_dtype(const Step& step) const {
    return steps[step.action == Step::Action::Call ? step.operands().back() : step.arguments[0]].dtype;
  }
};

}  // namespace wick::detail
