module;

#include <algorithm>
#include <span>
#include <variant>
#include <vector>

#include "backend/function_id.h"

module wick;

import :expression_graph;
import :program_builder;

namespace wick::detail {

// NOLINTNEXTLINE(misc-no-recursion): a pass has a limited depth
Value Lowering::add(const Expression& expression) {
  const ExpressionNode& node = expression.node();
  if (expression.is_tensor()) return builder_.shared_input(node.description);
  const auto known = std::ranges::find(added_, &node, [](const auto& entry) { return entry.first; });
  if (known != added_.end()) return known->second;

  std::array<Term, most_arguments> terms;
  for (size_t position = 0; position < node.operands.size(); ++position) {
    const auto* operand = std::get_if<Expression>(&node.operands[position]);
    terms.at(position) = operand != nullptr ? Term(add(*operand)) : Term(std::get<Scalar>(node.operands[position]));
  }
  Value value{};
  if (const auto* function = std::get_if<FunctionId>(&node.action)) {
    value = builder_.call(*function, std::span(terms).first(node.operands.size()));
  } else if (const auto* action = std::get_if<Accumulate>(&node.action)) {
    value = builder_.reduce(action->reducer, std::get<Value>(terms[0]), action->epilogue, node.description.dtype);
  } else {
    value = builder_.cast(std::get<Value>(terms[0]), node.description.dtype);
  }
  added_.emplace_back(&node, value);
  return value;
}

}  // namespace wick::detail
