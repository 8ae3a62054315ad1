// Eager pointwise operations: programs of one call.
module;

#include <variant>

#include "backend/function_id.h"
#include "core/array.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :program_builder;

namespace wick::detail {

Argument::Argument(const Array& array) : value_(&array) {}
Argument::Argument(const Expression& expression) : value_(&expression) {}
Argument::Argument(const Scalar& scalar) : value_(scalar) {}

Array pointwise(FunctionId function, std::initializer_list<Argument> arguments) {
  const TraceScope traced(signature_of(function).name);
  ProgramBuilder builder(signature_of(function).name);
  return builder.evaluate(Lowering(builder).add_call(function, arguments));
}

void pointwise_into(const Array& target, FunctionId function, std::initializer_list<Argument> arguments) {
  const std::string_view operation = signature_of(function).name;
  const TraceScope traced(operation);
  ProgramBuilder builder(operation);
  const Value value = Lowering(builder).add_call(function, arguments);
  if (kind_of(value.dtype) > kind_of(target.dtype)) {
    throw DTypeError(
        format_text("{}: a result of type {} does not fit a target of type {}", operation, value.dtype, target.dtype));
  }
  builder.store(target, value);
}

}  // namespace wick::detail
