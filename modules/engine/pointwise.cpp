// Eager pointwise operations: programs of one call.
module;

#include <algorithm>
#include <span>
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

namespace {

bool has_expression(std::initializer_list<Argument> arguments) {
  return std::ranges::any_of(
      arguments, [](const Argument& argument) { return std::holds_alternative<const Expression*>(argument.value()); });
}

/// Of arrays and numbers.
Value add_call(ProgramBuilder& builder, FunctionId function, std::initializer_list<Argument> arguments) {
  std::array<Term, most_arguments> terms;
  size_t count = 0;
  for (const Argument& argument : arguments) {
    const auto* array = std::get_if<const Array*>(&argument.value());
    terms.at(count++) = array != nullptr ? Term(builder.input(**array)) : Term(std::get<Scalar>(argument.value()));
  }
  return builder.call(function, std::span(terms).first(count));
}

void check_kind(std::string_view operation, const Array& target, DType result) {
  if (kind_of(result) <= kind_of(target.dtype)) return;
  throw DTypeError(
      format_text("{}: a result of type {} does not fit a target of type {}", operation, result, target.dtype));
}

}  // namespace

Array pointwise(FunctionId function, std::initializer_list<Argument> arguments) {
  const TraceScope traced(signature_of(function).name);
  if (has_expression(arguments)) return evaluate(defer(function, arguments));
  ProgramBuilder builder(signature_of(function).name);
  return builder.evaluate(add_call(builder, function, arguments));
}

void pointwise_into(const Array& target, FunctionId function, std::initializer_list<Argument> arguments) {
  const std::string_view operation = signature_of(function).name;
  const TraceScope traced(operation);
  if (has_expression(arguments)) {
    const Expression source = defer(function, arguments);
    check_kind(operation, target, source.dtype());
    return assign(operation, target, source);
  }
  ProgramBuilder builder(operation);
  const Value value = add_call(builder, function, arguments);
  check_kind(operation, target, value.dtype);
  builder.store(target, value);
}

}  // namespace wick::detail
