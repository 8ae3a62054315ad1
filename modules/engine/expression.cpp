// Building expressions, and lowering them to programs.
module;

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "backend/function_id.h"
#include "core/array.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :program_builder;

namespace wick::detail {

/// With no operands it is a tensor, and with one but no function a cast.
struct ExpressionNode {
  Array description;
  std::optional<FunctionId> function{};
  std::vector<std::variant<Expression, Scalar>> operands{};
  int depth = 0;
};

namespace {

// The limits of one pass. They bound the recursion here, a kernel's arguments and the time to compile it.
constexpr int most_operations = 256;
constexpr size_t most_tensors = 32;

void check_operations(int count) {
  if (count <= most_operations) return;
  throw ValueError(
      format_text("eval: an expression may have at most {} operations; eval() a part of it first", most_operations));
}

Expression finish(ExpressionNode node, const Shape& shape, DType dtype) {
  for (const auto& operand : node.operands) {
    if (const auto* expression = std::get_if<Expression>(&operand)) {
      node.depth = std::max(node.depth, expression->node().depth + 1);
      node.description.device = expression->description().device;
    }
  }
  check_operations(node.depth);
  node.description.shape = shape;
  node.description.dtype = dtype;
  return Expression(std::make_shared<const ExpressionNode>(std::move(node)));
}

}  // namespace

Expression::Expression(Array tensor)
    : node_(std::make_shared<const ExpressionNode>(ExpressionNode{std::move(tensor)})) {}

const Array& Expression::description() const { return node_->description; }
bool Expression::is_tensor() const { return node_->operands.empty(); }

Expression defer(FunctionId function, std::initializer_list<Argument> arguments) {
  ExpressionNode node{.description = {}, .function = function};
  node.operands.reserve(arguments.size());
  ProgramBuilder dry_run(signature_of(function).name);
  std::array<Term, most_arguments> terms;
  for (const Argument& argument : arguments) {
    Term& term = terms.at(node.operands.size());
    if (const auto* scalar = std::get_if<Scalar>(&argument.value())) {
      node.operands.emplace_back(*scalar);
      term = *scalar;
      continue;
    }
    const auto* array = std::get_if<const Array*>(&argument.value());
    node.operands.emplace_back(array != nullptr ? Expression(**array) : *std::get<const Expression*>(argument.value()));
    term = dry_run.input(std::get<Expression>(node.operands.back()).description());
  }
  const DType dtype = dry_run.call(function, std::span(terms).first(arguments.size())).dtype;
  return finish(std::move(node), dry_run.shape(), dtype);
}

Expression cast(const Expression& expression, DType dtype) {
  if (expression.description().dtype == dtype) return expression;
  return finish({.description = {}, .operands = {expression}}, expression.description().shape, dtype);
}

// NOLINTNEXTLINE(misc-no-recursion): an expression's depth is limited
Value Lowering::add(const Expression& expression) {
  const ExpressionNode& node = expression.node();
  if (expression.is_tensor()) {
    const Value value = builder_.shared_input(node.description);
    if (builder_.input_count() <= most_tensors) return value;
    throw ValueError(
        format_text("eval: an expression may read at most {} tensors; eval() a part of it first", most_tensors));
  }
  const auto known = std::ranges::find(added_, &node, [](const auto& entry) { return entry.first; });
  if (known != added_.end()) return known->second;
  check_operations(++operations_);

  std::array<Term, most_arguments> terms;
  for (size_t position = 0; position < node.operands.size(); ++position) {
    const auto* operand = std::get_if<Expression>(&node.operands[position]);
    terms.at(position) = operand != nullptr ? Term(add(*operand)) : Term(std::get<Scalar>(node.operands[position]));
  }
  const Value value = node.function ? builder_.call(*node.function, std::span(terms).first(node.operands.size()))
                                    : builder_.cast(std::get<Value>(terms[0]), node.description.dtype);
  added_.emplace_back(&node, value);
  return value;
}

Value Lowering::add_call(FunctionId function, std::initializer_list<Argument> arguments) {
  std::array<Term, most_arguments> terms;
  size_t count = 0;
  for (const Argument& argument : arguments) {
    Term& term = terms.at(count++);
    if (const auto* array = std::get_if<const Array*>(&argument.value())) {
      term = builder_.input(**array);
    } else if (const auto* expression = std::get_if<const Expression*>(&argument.value())) {
      term = add(**expression);
    } else {
      term = std::get<Scalar>(argument.value());
    }
  }
  return builder_.call(function, std::span(terms).first(count));
}

Array evaluate(const Expression& expression) {
  const TraceScope traced("eval");
  ProgramBuilder builder("eval");
  return builder.evaluate(Lowering(builder).add(expression));
}

Array materialise(const Expression& expression) {
  return expression.is_tensor() ? expression.description() : evaluate(expression);
}

void evaluate(std::span<const Expression* const> expressions, std::span<Array> results) {
  const TraceScope traced("eval");
  std::vector<bool> is_done(expressions.size());
  for (size_t first = 0; first < expressions.size(); ++first) {
    if (is_done[first]) continue;
    const Array& model = expressions[first]->description();
    ProgramBuilder builder("eval");
    Lowering lowering(builder);
    std::vector<size_t> members;
    std::vector<Value> values;
    for (size_t index = first; index < expressions.size() && members.size() < most_tensors; ++index) {
      const Array& description = expressions[index]->description();
      if (is_done[index] || description.shape != model.shape || description.device != model.device) continue;
      is_done[index] = true;
      members.push_back(index);
      values.push_back(lowering.add(*expressions[index]));
    }
    std::vector<Array> outputs;
    outputs.reserve(members.size());
    for (const size_t index : members) {
      outputs.push_back(results[index] = builder.allocate_output(expressions[index]->description().dtype));
    }
    builder.run(outputs, values);
  }
}

void assign(const Array& target, const Expression& source) {
  const TraceScope traced("assign");
  if (source.description().device != target.device) {
    assign(target, evaluate(source));
    return;
  }
  ProgramBuilder builder("assign");
  builder.store(target, Lowering(builder).add(source));
}

}  // namespace wick::detail
