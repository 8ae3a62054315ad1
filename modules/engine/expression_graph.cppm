// The nodes of an expression, and what the engine's files do with them.
module;

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "backend/function_id.h"
#include "backend/reduce.h"
#include "core/array.h"

module wick:expression_graph;

import :interface;

namespace wick::detail {

// What a node does with its operands.
struct Read {};
struct Convert {};
/// Reduces the dimensions in which the node has the size 1.
struct Accumulate {
  ReducerId reducer;
  Epilogue epilogue;
};
/// Is taken of the operand once that is in memory.
using View = std::function<Array(const Array&)>;

// The limits of one pass. They bound the recursion of lowering, a kernel's arguments and the time to compile it.
inline constexpr int most_operations = 256;
inline constexpr int most_tensors = 32;

/// Counts over an expression as a tree, in which a shared node counts each time. They stop at `very_many`.
struct TreeSize {
  static constexpr int very_many = 1 << 20;

  int operations = 0;  ///< with its reductions unrolled; `very_many` if one cannot be, or if it has a View
  int tensors = 1;
  bool is_pointwise = true;
};

struct ExpressionNode {
  using Action = std::variant<Read, Convert, FunctionId, Accumulate, View>;
  using Operands = std::vector<std::variant<Expression, Scalar>>;

  Array description;
  Action action;
  Operands operands;
  TreeSize size;

  ExpressionNode(Array tensor) : description(std::move(tensor)) {}
  ExpressionNode(Action to_do, Operands given, const Shape& shape, DType dtype);
  ExpressionNode(const ExpressionNode&) = delete;
  ExpressionNode& operator=(const ExpressionNode&) = default;
  ~ExpressionNode();

  const Shape& shape() const { return description.shape; }
  const Expression& first_operand() const { return std::get<Expression>(operands.front()); }
  bool reduces() const { return std::holds_alternative<Accumulate>(action); }

  /// Counts from the operands' sizes.
  void measure();

  template <class Visitor>
  void for_each_operand(const Visitor& visitor) const {
    for (const auto& operand : operands) {
      if (const auto* expression = std::get_if<Expression>(&operand)) visitor(*expression);
    }
  }
};

/// Each node once, after its operands. The pointers last while no node changes.
std::vector<const Expression*> post_order(std::span<const Expression> roots);

/// A new node like `node`, of this shape, whose operands are `replace(operand)`.
Expression rebuilt(const ExpressionNode& node, const Shape& shape, FunctionRef<Expression(const Expression&)> replace);

/// `x` has elements in each line, and `kept` is its shape with the size 1 in the dimensions to reduce.
Expression reduced(ReducerId reducer, const Expression& x, const Shape& kept, DType dtype,
                   const Epilogue& epilogue = {});

/// How many terms `unrolled` would have, or nothing if it does not take this reduction.
std::optional<int> unrolled_terms(const ExpressionNode& reduction);

/// Whether views go through to its tensors. For that its reductions, which must be short, are unrolled.
inline bool is_unrollable(const Expression& x) { return x.node().size.operations <= 4 * most_operations; }

/// The same value as pointwise work alone, in nodes of its own. It must be unrollable.
Expression unrolled(const Expression& x);

/// The same value as what one pointwise pass holds. The rest is computed now.
Expression as_pointwise(const Expression& x);

/// Computes the roots into new outputs of their shapes.
void evaluate_into(std::string_view operation, std::span<const Array> outputs, std::span<const Expression> roots);

/// Writes a reducer's results for a pointwise `x` to outputs that keep the reduced dimensions.
void run_reduction(std::string_view operation, ReducerId reducer, const Expression& x, std::span<const Array> outputs,
                   const Epilogue& epilogue, Decomposition in_two_passes = {});

}  // namespace wick::detail
