// Eager pointwise operations: programs of one call, or of none.
module;

#include <format>
#include <variant>

#include "backend/array.h"
#include "backend/function_id.h"
#include "backend/trace.h"

module wick;

import :program_builder;

namespace wick::detail {

Argument::Argument(const Array& array) : value_(&array) {}
Argument::Argument(const Expression& expression) : value_(&expression) {}
Argument::Argument(const Scalar& scalar) : value_(scalar) {}

Array pointwise(FunctionId function, std::initializer_list<Argument> arguments) {
  const Traced traced(signature_of(function).name);
  ProgramBuilder builder(signature_of(function).name);
  return builder.evaluate(Lowering(builder).add_call(function, arguments));
}

void pointwise_into(const Array& target, FunctionId function, std::initializer_list<Argument> arguments) {
  const std::string_view operation = signature_of(function).name;
  const Traced traced(operation);
  ProgramBuilder builder(operation);
  const Value value = Lowering(builder).add_call(function, arguments);
  if (kind_of(value.dtype) > kind_of(target.dtype)) {
    throw DTypeError(
        std::format("{}: a result of type {} does not fit a target of type {}", operation, value.dtype, target.dtype));
  }
  builder.store(target, value);
}

void assign(const Array& target, const Array& source, const CopyOptions& options) {
  const Traced traced("assign");
  if (source.device != target.device) return assign_across(target, source, options);
  ProgramBuilder builder("assign");
  builder.store(target, builder.input(source));
}

void assign(const Array& target, const Scalar& value) {
  const Traced traced("assign");
  ProgramBuilder builder("assign");
  builder.store(target, builder.constant(value, target.dtype));
}

Array cast(const Array& array, DType dtype) {
  if (array.dtype == dtype) return array;
  const Traced traced("cast");
  ProgramBuilder builder("cast");
  return builder.evaluate(builder.cast(builder.input(array), dtype));
}

}  // namespace wick::detail
