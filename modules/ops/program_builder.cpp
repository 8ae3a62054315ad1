module;

#include <algorithm>
#include <cmath>
#include <format>
#include <list>
#include <numeric>
#include <span>
#include <variant>

#include "backend/backend.h"

module wick;

import :program_builder;

namespace wick::detail {
namespace {

OperandType type_of(const Term& term) {
  if (const auto* value = std::get_if<Value>(&term)) return {value->dtype, false};
  return scalar_type(kind_of(std::get<Scalar>(term)));
}

/// The dimensions of `array` from the slowest to the fastest.
Dims order_in_memory(const Array& array) {
  Dims order = Dims::filled(array.ndim(), 0);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t dim) { return std::pair(-std::abs(array.strides[dim]), dim); });
  return order;
}

void check_writable(std::string_view operation, const Array& target) {
  if (is_contiguous(target)) return;
  const Dims order = order_in_memory(target);
  int64_t reach = 0;
  for (int position = order.size() - 1; position >= 0; --position) {
    const int64_t size = target.shape[order[position]];
    const int64_t stride = std::abs(target.strides[order[position]]);
    if (size > 1 && stride <= reach) {
      throw ValueError(std::format(
          "{}: cannot write to a view whose elements may share memory, such as an expanded one (shape {}, strides {}); "
          "clone() it first",
          operation, target.shape, target.strides));
    }
    reach += (size - 1) * stride;
  }
}

/// Whether writing to `target` could change an element of `input` that is yet to be read.
bool interferes(const Array& target, const Array& input) {
  const Extent written = extent_of("assign", target);
  const Extent read = extent_of("assign", input);
  if (target.data + written.end <= input.data + read.begin || input.data + read.end <= target.data + written.begin) {
    return false;
  }
  return target.data != input.data || target.element_size() != input.element_size() ||
         LoopOperand(target, target.shape).strides != LoopOperand(input, target.shape).strides;
}

}  // namespace

ProgramBuilder::ProgramBuilder(std::string_view operation) : operation_(operation) {
  program_.steps.reserve(8);
  inputs_.reserve(4);
}

StepIndex ProgramBuilder::add(const Step& step) {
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

Value ProgramBuilder::constant(const Scalar& scalar, DType dtype) {
  program_.constants.push_back(to_constant(operation_, scalar, dtype));
  return {add({Step::Action::Constant, dtype, {static_cast<StepIndex>(program_.constants.size() - 1)}}), dtype};
}

Value ProgramBuilder::cast(Value value, DType dtype) {
  return value.dtype == dtype ? value : Value{step_as(value.step, dtype), dtype};
}

StepIndex ProgramBuilder::argument(const Term& term, DType dtype, const Signature& signature) {
  const DType computed = computed_dtype(dtype);
  if (const auto* value = std::get_if<Value>(&term)) return step_as(cast(*value, dtype).step, computed);
  const auto& scalar = std::get<Scalar>(term);
  if (is_short_real(dtype) && signature.typing == Typing::Comparison) {
    // Arithmetic keeps a scalar's precision, but `halves == 0.1` means the nearest Half, if there is one.
    const Constant nearest = to_constant(operation_, scalar, dtype);
    const float rounded = dtype == DType::Float16 ? float{nearest.as<Half>()} : float{nearest.as<BFloat16>()};
    if (std::isfinite(rounded)) return constant(rounded, computed).step;
  }
  return constant(scalar, computed).step;
}

Value ProgramBuilder::emit(FunctionId function, std::span<const Term> terms, DType dtype) {
  const Signature& signature = signature_of(function);
  const DType result = result_dtype(signature, dtype);
  Step step{.action = Step::Action::Call, .dtype = computed_dtype(result), .function = function};
  for (size_t position = 0; position < terms.size(); ++position) {
    const bool is_condition = signature.typing == Typing::Selection && position == 0;
    step.arguments.at(position) = argument(terms[position], is_condition ? DType::Bool : dtype, signature);
  }
  return {add(step), result};
}

/// Compares integers by their true values, even where no integer type holds both.
Value ProgramBuilder::compare(FunctionId function, std::span<const Term> terms, DType dtype) {
  const auto as_if_beyond = [&](size_t side, int direction) {
    std::array<Term, 2> stand_ins{Scalar(0), Scalar(0)};
    stand_ins.at(side) = Scalar(direction);
    return emit(function, stand_ins, DType::Int8);
  };
  for (size_t side = 0; side < 2; ++side) {
    if (const auto* scalar = std::get_if<Scalar>(&terms[side])) {
      if (const int direction = out_of_range(*scalar, dtype)) return as_if_beyond(side, direction);
    } else if (is_signed_integer(type_of(terms[side]).dtype) && type_of(terms[1 - side]).dtype == DType::UInt64) {
      const Value is_negative =
          emit(id_of<fn::Less>, std::array<Term, 2>{terms[side], Scalar(0)}, type_of(terms[side]).dtype);
      const std::array<Term, 3> choice{is_negative, as_if_beyond(side, -1), emit(function, terms, DType::UInt64)};
      return emit(id_of<fn::Where>, choice, DType::Bool);
    }
  }
  return emit(function, terms, dtype);
}

Value ProgramBuilder::call(FunctionId function, std::span<const Term> terms) {
  const Signature& signature = signature_of(function);
  std::array<OperandType, 3> types{};
  std::ranges::transform(terms, types.begin(), type_of);
  const DType dtype = argument_dtype(signature, std::span(types).first(terms.size()));
  if (!takes(signature, dtype)) throw DTypeError(std::format("{}: not defined for {}", signature.name, dtype));
  return signature.typing == Typing::Comparison ? compare(function, terms, dtype) : emit(function, terms, dtype);
}

Array ProgramBuilder::evaluate(Value value) {
  Array output = allocate(operation_, shape_, value.dtype, inputs_.front()->device);
  if (output.numel() == 0) return output;
  const auto model = std::ranges::find_if(inputs_, [&](const Array* input) {
    return input->shape == shape_ && (is_contiguous(*input) || unexpanded(*input).shape == shape_);
  });
  if (model != inputs_.end() && !is_contiguous(**model)) {
    const Dims order = order_in_memory(**model);
    const Strides strides = contiguous_strides(permute(output, order).shape);
    for (int position = 0; position < order.size(); ++position) output.strides[order[position]] = strides[position];
  }
  run(output, value);
  return output;
}

void ProgramBuilder::store(const Array& target, Value value) {
  if (!inputs_.empty()) check_same_device(operation_, target, *inputs_.front());
  if (broadcast(operation_, target.shape, shape_) != target.shape) {
    throw ShapeError(
        std::format("{}: a result of shape {} does not fit the target's shape {}", operation_, shape_, target.shape));
  }
  check_writable(operation_, target);
  if (target.numel() == 0) return;
  std::list<Array> copies;
  for (const Array*& input : inputs_) {
    if (interferes(target, *input)) input = &copies.emplace_back(clone(unexpanded(*input)));
  }
  run(target, value);
}

void ProgramBuilder::run(const Array& output, Value value) {
  program_.results = {step_as(value.step, output.dtype)};
  std::vector<LoopOperand> operands;
  operands.reserve(1 + inputs_.size());
  operands.emplace_back(output, output.shape);
  for (const Array* input : inputs_) operands.emplace_back(*input, output.shape);
  backend_of(output.device).pointwise(program_, Loop(output.shape, std::move(operands)));
}

}  // namespace wick::detail
