module;

#include <algorithm>
#include <cmath>
#include <list>
#include <span>
#include <variant>

#include "backend/pointwise.h"
#include "backend/reduce.h"
#include "backend/run.h"
#include "core/format_text.h"

module wick;

import :program_builder;

namespace wick::detail {
OperandType type_of(const Term& term) {
  if (const auto* value = std::get_if<Value>(&term)) return {value->dtype, false};
  return scalar_type(kind_of(std::get<Scalar>(term)));
}

bool is_two(const Scalar* scalar) {
  return scalar != nullptr && kind_of(*scalar) != Kind::Complex &&
         std::visit([](auto number) { return convert<double>(number) == 2; }, scalar->value());
}

bool is_same_view(const Array& a, const Array& b) {
  return a.data == b.data && a.dtype == b.dtype && a.shape == b.shape && a.strides == b.strides;
}

Array allocate_like(std::string_view operation, const Shape& shape, DType dtype,
                    std::span<const Array* const> tensors) {
  Array output = allocate(operation, shape, dtype, tensors.front()->device);
  const auto model = std::ranges::find_if(tensors, [&](const Array* input) {
    return input->shape == shape && (is_contiguous(*input) || unexpanded(*input).shape == shape);
  });
  if (model != tensors.end() && !is_contiguous(**model)) {
    const Dims order = order_in_memory(**model);
    const Strides strides = contiguous_strides(permute(output, order).shape);
    for (int position = 0; position < order.size(); ++position) output.strides[order[position]] = strides[position];
  }
  return output;
}

ProgramBuilder::ProgramBuilder(std::string_view operation) : operation_(operation) {
  program_.steps.reserve(8);
  inputs_.reserve(4);
}

StepIndex ProgramBuilder::add(const Step& step) {
  const auto same = std::ranges::find(program_.steps, step);
  if (same != program_.steps.end()) return static_cast<StepIndex>(same - program_.steps.begin());
  program_.steps.push_back(step);
  return static_cast<StepIndex>(program_.steps.size() - 1);
}

StepIndex ProgramBuilder::step_as(StepIndex step, DType dtype) {
  return program_.steps[step].dtype == dtype ? step : add({Step::Action::Cast, dtype, {step}});
}

Value ProgramBuilder::input(const Array& array) {
  if (!inputs_.empty()) check_same_device(operation_, *inputs_.front(), array);
  shape_ = broadcast(operation_, shape_, array.shape);
  inputs_.push_back(&array);
  return {add({Step::Action::Input, array.dtype, {static_cast<StepIndex>(inputs_.size() - 1)}}), array.dtype};
}

Value ProgramBuilder::shared_input(const Array& array) {
  const auto same = std::ranges::find_if(inputs_, [&](const Array* other) { return is_same_view(*other, array); });
  if (same == inputs_.end()) return input(array);
  return {add({Step::Action::Input, array.dtype, {static_cast<StepIndex>(same - inputs_.begin())}}), array.dtype};
}

Value ProgramBuilder::constant(const Scalar& scalar, DType dtype) {
  program_.constants.push_back(to_constant(operation_, scalar, dtype));
  return {add({Step::Action::Constant, dtype, {static_cast<StepIndex>(program_.constants.size() - 1)}}), dtype};
}

Value ProgramBuilder::cast(Value value, DType dtype) {
  return value.dtype == dtype ? value : Value{step_as(value.step, dtype), dtype};
}

StepIndex ProgramBuilder::argument(const Term& term, DType dtype, const Signature& signature) {
  const DType computed = computed_dtype(dtype);
  if (const auto* value = std::get_if<Value>(&term)) {
    // An integer does not pass through a half type on its way to float.
    return step_as(kind_of(value->dtype) == Kind::Integer ? value->step : cast(*value, dtype).step, computed);
  }
  const auto& scalar = std::get<Scalar>(term);
  if (signature.input == Input::Truth) {
    return constant(std::visit([](auto number) { return convert<bool>(number); }, scalar.value()), dtype).step;
  }
  if (is_short_real(dtype) && signature.input == Input::Compared) {
    // Arithmetic keeps a scalar's precision, but `halves == 0.1` means the nearest Half.
    const Constant nearest = to_constant(operation_, scalar, dtype);
    return constant(dtype == DType::Float16 ? float{nearest.as<Half>()} : float{nearest.as<BFloat16>()}, computed).step;
  }
  return constant(scalar, computed).step;
}

Value ProgramBuilder::emit(FunctionId function, std::span<const Term> terms, DType dtype) {
  const Signature& signature = signature_of(function);
  DType working = dtype;
  for (const Term& term : terms) {
    const auto* scalar = std::get_if<Scalar>(&term);
    if (scalar != nullptr && signature.input != Input::Compared &&
        dtype_for_scalar(*scalar, computed_dtype(dtype)) != computed_dtype(dtype))
      working = promote(dtype, DType::Float64);
  }
  Step step{
      .action = Step::Action::Call, .dtype = computed_dtype(result_dtype(signature, working)), .function = function};
  for (size_t position = 0; position < terms.size(); ++position) {
    const bool is_condition = signature.input == Input::Selection && position == 0;
    step.arguments.at(position) = argument(terms[position], is_condition ? DType::Bool : working, signature);
  }
  const DType result = result_dtype(signature, dtype);
  return {step_as(add(step), computed_dtype(result)), result};
}

Value ProgramBuilder::call(FunctionId function, std::span<const Term> terms) {
  const Signature& signature = signature_of(function);
  std::array<OperandType, most_arguments> types{};
  std::ranges::transform(terms, types.begin(), type_of);
  const DType dtype = argument_dtype(signature, std::span(types).first(terms.size() - signature.options));
  if (!takes(signature, dtype)) throw DTypeError(format_text("{}: not defined for {}", signature.name, dtype));
  for (const Term& option : terms.last(signature.options)) {
    if (const auto* number = std::get_if<Scalar>(&option)) check_option(signature.name, *number, dtype);
  }
  if (signature.input == Input::Selection && types[0].dtype != DType::Bool) {
    throw DTypeError(format_text("{}: the condition must be bool, got {}", signature.name, types[0].dtype));
  }
  if (signature.input == Input::Compared) return compare(function, terms, dtype);
  if (function == id_of<fn::Multiply> && kind_of(types[0].dtype) != kind_of(types[1].dtype) &&
      kind_of(dtype) == Kind::Complex) {
    const size_t complex = kind_of(types[0].dtype) == Kind::Complex ? 0 : 1;
    return emit<fn::MultiplyByReal>(dtype, terms[complex], terms[1 - complex]);
  }
  if (function == id_of<fn::Pow> && kind_of(dtype) == Kind::Real && is_two(std::get_if<Scalar>(&terms[1])))
    return emit<fn::Multiply>(dtype, terms[0], terms[0]);
  if (function == id_of<fn::Difference>) return difference(terms[0], terms[1], dtype);
  return function == id_of<fn::Isclose> ? closeness(terms, dtype) : emit(function, terms, dtype);
}

Value ProgramBuilder::reduce(ReducerId reducer, Value values, const Epilogue& epilogue, DType dtype) {
  const DType finished = visit_reducer(
      reducer, values.dtype, []<class Typed>(auto, Typed) { return kernel_dtype<decltype(Typed::finish({}, {}))>; });
  const StepIndex total =
      add({Step::Action::Reduce,
           finished,
           {values.step, constant(epilogue.divisor, DType::Float64).step, constant(epilogue.count, DType::Float64).step,
            constant(epilogue.takes_root, DType::Bool).step, static_cast<StepIndex>(reducer)}});
  return {step_as(total, computed_dtype(dtype)), dtype};
}

Array ProgramBuilder::evaluate(Value value) {
  Array output = allocate_like(operation_, shape_, value.dtype, inputs_);
  run({&output, 1}, {&value, 1});
  return output;
}

void ProgramBuilder::store(const Array& target, Value value) {
  if (!inputs_.empty()) check_same_device(operation_, target, *inputs_.front());
  if (broadcast(operation_, target.shape, shape_) != target.shape) {
    throw ShapeError(
        format_text("{}: a result of shape {} does not fit the target's shape {}", operation_, shape_, target.shape));
  }
  check_writable(operation_, target, "a view");
  if (target.numel() == 0) return;
  std::list<Array> copies;
  for (const Array*& input : inputs_) {
    if (!interferes(target, *input)) continue;
    const Array distinct = unexpanded(*input);
    ProgramBuilder copier(operation_);
    input = &copies.emplace_back(copier.evaluate(copier.input(distinct)));
  }
  run({&target, 1}, {&value, 1});
}

void ProgramBuilder::run(std::span<const Array> outputs, std::span<const Value> values) {
  const Shape& shape = outputs.front().shape;
  if (shape.numel() == 0) return;
  std::vector<LoopOperand> operands;
  operands.reserve(outputs.size() + inputs_.size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    program_.results.push_back(step_as(values[index].step, outputs[index].dtype));
    operands.emplace_back(outputs[index], shape);
  }
  for (const Array* input : inputs_) operands.emplace_back(*input, shape);
  Loop loop(shape, std::move(operands));
  backend::run(outputs.front().device, backend::Pointwise{program_, loop});
}

ReduceProblem ProgramBuilder::reduce_problem(std::span<const Value> values, const DimSet& along, bool in_order,
                                             std::span<const Array> outputs) {
  for (const Value& value : values) program_.results.push_back(value.step);
  std::vector<LoopOperand> operands;
  operands.reserve(inputs_.size() + outputs.size() + 1);
  for (const Array* input : inputs_) operands.emplace_back(*input, shape_);
  for (const Array& output : outputs) operands.emplace_back(output, shape_);
  Shape line = shape_;
  Shape rest = shape_;
  for (int dim = 0; dim < shape_.size(); ++dim) (along[dim] ? rest : line)[dim] = 1;

  const auto largest =
      std::ranges::max_element(inputs_, {}, [](const Array* input) { return unexpanded(*input).numel(); }) -
      inputs_.begin();
  const Strides lead = operands[largest].strides;
  Loop positions = in_order ? Loop::in_order(line, operands) : Loop::following(lead, line, operands);
  // That loop may have turned negative strides around.
  for (size_t index = 0; index < operands.size(); ++index) operands[index].data = positions.operands[index].data;
  Loop starts = Loop::following(lead, rest, std::move(operands));
  const int64_t step = std::abs(positions.operands[largest].strides[0]);
  const int64_t gap = starts.operands[largest].strides[0];
  const bool runs_along = rest.numel() == 1 || (line.numel() > 1 && step != 0 && (gap == 0 || step < gap));
  return {std::move(program_),   std::move(starts), std::move(positions),
          outputs.front().dtype, runs_along,        inputs_.size()};
}

}  // namespace wick::detail
