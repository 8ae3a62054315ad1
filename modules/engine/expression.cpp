// Building expressions, and walking them.
module;

#include <algorithm>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <unordered_set>
#include <variant>
#include <vector>

#include "backend/function_id.h"
#include "backend/reduce.h"
#include "core/array.h"

module wick;

import :expression_graph;
import :program_builder;

namespace wick::detail {

ExpressionNode::ExpressionNode(Action to_do, Operands given, const Shape& shape, DType dtype)
    : description{.shape = shape, .dtype = dtype}, action(std::move(to_do)), operands(std::move(given)) {
  for_each_operand([&](const Expression& operand) { description.device = operand.description().device; });
  measure();
}

ExpressionNode::~ExpressionNode() {
  if (size.operations <= most_operations) return;
  // A long chain is released in a loop, as recursion would overflow the stack.
  constinit thread_local std::vector<Operands>* pending = nullptr;
  if (pending != nullptr) {
    pending->push_back(std::move(operands));
    return;
  }
  std::vector<Operands> lists;
  pending = &lists;
  for (operands.clear(); !lists.empty(); operands.clear()) {
    operands = std::move(lists.back());
    lists.pop_back();
  }
  pending = nullptr;
}

void ExpressionNode::measure() {
  size = {.operations = 1, .tensors = 0};
  for_each_operand([&](const Expression& operand) {
    size.operations += operand.node().size.operations;
    size.tensors += operand.node().size.tensors;
    size.is_pointwise &= operand.node().size.is_pointwise;
  });
  if (reduces() || std::holds_alternative<View>(action)) {
    const std::optional<int> terms = reduces() ? unrolled_terms(*this) : std::nullopt;
    size.operations = terms ? *terms * (size.operations + 4) : TreeSize::very_many;
    size.is_pointwise = false;
  }
  size.operations = std::min(size.operations, TreeSize::very_many);
  size.tensors = std::min(size.tensors, TreeSize::very_many);
}

Expression::Expression(Array tensor) : node_(std::make_shared<ExpressionNode>(std::move(tensor))) {}

const Array& Expression::description() const { return node_->description; }
bool Expression::is_tensor() const { return node_->operands.empty(); }

Expression defer(FunctionId function, std::initializer_list<Argument> arguments) {
  ExpressionNode::Operands operands;
  operands.reserve(arguments.size());
  ProgramBuilder dry_run(signature_of(function).name);
  std::array<Term, most_arguments> terms;
  for (const Argument& argument : arguments) {
    Term& term = terms.at(operands.size());
    if (const auto* scalar = std::get_if<Scalar>(&argument.value())) {
      operands.emplace_back(*scalar);
      term = *scalar;
      continue;
    }
    const auto* array = std::get_if<const Array*>(&argument.value());
    operands.emplace_back(array != nullptr ? Expression(**array) : *std::get<const Expression*>(argument.value()));
    term = dry_run.input(std::get<Expression>(operands.back()).description());
  }
  const DType dtype = dry_run.call(function, std::span(terms).first(arguments.size())).dtype;
  return Expression(std::make_shared<ExpressionNode>(function, std::move(operands), dry_run.shape(), dtype));
}

Expression cast(const Expression& expression, DType dtype) {
  if (expression.dtype() == dtype) return expression;
  return Expression(
      std::make_shared<ExpressionNode>(Convert{}, ExpressionNode::Operands{expression}, expression.shape(), dtype));
}

Expression reduced(ReducerId reducer, const Expression& x, const Shape& kept, DType dtype, const Epilogue& epilogue) {
  const ExpressionNode::Operands values{cast(x, traits_of(reducer).value_dtype(x.dtype()))};
  return Expression(std::make_shared<ExpressionNode>(Accumulate{reducer, epilogue}, values, kept, dtype));
}

Expression rebuilt(const ExpressionNode& node, const Shape& shape, FunctionRef<Expression(const Expression&)> replace) {
  ExpressionNode::Operands operands = node.operands;
  for (auto& operand : operands) {
    if (auto* expression = std::get_if<Expression>(&operand)) *expression = replace(*expression);
  }
  return Expression(std::make_shared<ExpressionNode>(node.action, std::move(operands), shape, node.description.dtype));
}

std::vector<const Expression*> post_order(std::span<const Expression> roots) {
  struct Visit {
    const Expression* expression;
    size_t next_operand = 0;
  };
  // Most graphs are small, and their walk then allocates only its result.
  std::array<std::byte, 4096> room;
  std::pmr::monotonic_buffer_resource arena(room.data(), room.size());
  std::pmr::vector<Visit> path(&arena);
  std::pmr::unordered_set<const ExpressionNode*> seen(&arena);
  std::vector<const Expression*> order;
  order.reserve(16);
  const auto enter = [&](const Expression* expression) {
    if (expression != nullptr && seen.insert(&expression->node()).second) path.push_back({expression});
  };
  for (const Expression& root : roots) {
    for (enter(&root); !path.empty();) {
      Visit& visit = path.back();
      const ExpressionNode::Operands& operands = visit.expression->node().operands;
      if (visit.next_operand < operands.size()) {
        enter(std::get_if<Expression>(&operands[visit.next_operand++]));
      } else {
        order.push_back(visit.expression);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace wick::detail
