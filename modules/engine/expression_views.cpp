// Views of expressions, and short reductions as pointwise work on such views. A view of pointwise work is the same work
// on views of its tensors.
module;

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <variant>
#include <vector>

#include "backend/function_id.h"
#include "backend/reduce.h"

module wick;

import :expression_graph;
import :program_builder;

namespace wick::detail {
namespace {

constexpr int64_t longest_unrolled_line = 8;
constexpr int64_t most_coordinates = 4;

/// Builds a graph anew from its tensors up. `make(expression, made)` may ask `made` for any of its operands.
template <class Make>
Expression rewrite(const Expression& root, const Make& make) {
  std::unordered_map<const ExpressionNode*, Expression> made;
  const auto made_of = [&](const Expression& old) { return made.at(&old.node()); };
  for (const Expression* old : post_order({&root, 1})) made.emplace(&old->node(), make(*old, made_of));
  return made_of(root);
}

/// Of pointwise work. Each tensor is first broadcast to x's shape.
Expression view_of_tensors(const Expression& x, const Shape& shape, const View& view) {
  return rewrite(x, [&](const Expression& old, const auto& made) {
    return old.is_tensor() ? Expression(view(expand(old.description(), x.shape()))) : rebuilt(old.node(), shape, made);
  });
}

/// An array with x's shape, on which a view makes its checks. It has no elements of its own.
Array stand_in(const Expression& x) {
  Array array = x.description();
  array.strides = Strides::filled(array.ndim(), 0);
  return array;
}

Expression view_after_evaluation(const Expression& x, const Shape& shape, View view) {
  return Expression(std::make_shared<ExpressionNode>(std::move(view), ExpressionNode::Operands{x}, shape, x.dtype()));
}

Expression without_reductions(const Expression& x) { return x.node().size.is_pointwise ? x : unrolled(x); }

Expression view_of(const Expression& x, View view) {
  const Shape shape = view(stand_in(x)).shape;
  return is_unrollable(x) ? view_of_tensors(without_reductions(x), shape, view)
                          : view_after_evaluation(x, shape, std::move(view));
}

template <class Function>
Expression chain(std::span<const Expression> terms) {
  Expression total = terms.front();
  for (const Expression& term : terms.subspan(1)) total = deferred<Function>(total, term);
  return total;
}

Expression divided(const Expression& total, double divisor) {
  return divisor == 1 ? total : deferred<fn::Divide>(total, divisor);
}

/// As reducers::Sum<double> does it.
Expression sum_of_doubles(std::span<const Expression> terms, double divisor) {
  constexpr double shrinking = reducers::Sum<double>::shrinking;
  Expression sum = terms.front();
  Expression shrunken = deferred<fn::Multiply>(sum, shrinking);
  std::vector<Expression> errors;
  for (const Expression& term : terms.subspan(1)) {
    errors.push_back(deferred<fn::ErrorOfSum>(sum, term));
    sum = deferred<fn::Add>(sum, term);
    shrunken = deferred<fn::Add>(shrunken, deferred<fn::Multiply>(term, shrinking));
  }
  errors.push_back(sum);
  sum = chain<fn::Add>(errors);
  return deferred<fn::Where>(deferred<fn::Isfinite>(sum), divided(sum, divisor),
                             deferred<fn::Multiply>(divided(shrunken, divisor), 1 / shrinking));
}

bool is_square_or_size(const Expression& x) {
  const auto* function = std::get_if<FunctionId>(&x.node().action);
  if (function == nullptr || *function == id_of<fn::Abs>) return function != nullptr;
  const ExpressionNode::Operands& operands = x.node().operands;
  if (*function == id_of<fn::Pow>) return is_two(std::get_if<Scalar>(&operands[1]));
  const auto node_of = [&](size_t position) {
    const auto* operand = std::get_if<Expression>(&operands[position]);
    return operand != nullptr ? &operand->node() : nullptr;
  };
  return *function == id_of<fn::Multiply> && node_of(0) == node_of(1);
}

/// Whether it sums a few terms that are never negative, as a distance does. They cannot cancel, nor overflow before
/// their sum does, so they need no wider total.
bool is_distance(const ExpressionNode& reduction) {
  const auto& [reducer, epilogue] = std::get<Accumulate>(reduction.action);
  return reducer == reducer_id<reducers::Sum> && epilogue.divisor == 1 &&
         unrolled_terms(reduction) <= most_coordinates && is_square_or_size(reduction.first_operand());
}

/// `values` is the reduction's operand as pointwise work.
Expression unroll(const ExpressionNode& reduction, const Expression& values) {
  const auto& [reducer, epilogue] = std::get<Accumulate>(reduction.action);
  const bool sums_floats =
      reducer == reducer_id<reducers::Sum> && values.dtype() == DType::Float32 && !is_distance(reduction);
  const Shape& kept = reduction.shape();
  std::vector<Expression> terms;
  for (int64_t position = 0; position < unrolled_terms(reduction); ++position) {
    const Expression term = view_of_tensors(values, kept, [&](Array array) {
      for (int64_t dim = 0, rest = position; dim < kept.size(); ++dim) {
        const int64_t size = array.shape[dim];
        if (size == kept[dim]) continue;
        array = narrow(std::move(array), dim, rest % size, 1);
        rest /= size;
      }
      return array;
    });
    terms.push_back(sums_floats ? cast(term, DType::Float64) : term);
  }
  if (reducer == reducer_id<reducers::Largest>) return chain<fn::Maximum>(terms);
  if (reducer == reducer_id<reducers::Smallest>) return chain<fn::Minimum>(terms);
  return values.dtype() == DType::Float64 && !is_distance(reduction) ? sum_of_doubles(terms, epilogue.divisor)
                                                                     : divided(chain<fn::Add>(terms), epilogue.divisor);
}

}  // namespace

std::optional<int> unrolled_terms(const ExpressionNode& reduction) {
  const ReducerId reducer = std::get<Accumulate>(reduction.action).reducer;
  const Expression& values = reduction.first_operand();
  const bool has_formula = reducer == reducer_id<reducers::Largest> || reducer == reducer_id<reducers::Smallest> ||
                           (reducer == reducer_id<reducers::Sum> && kind_of(values.dtype()) != Kind::Complex);
  const int64_t lines = reduction.shape().numel();
  if (!has_formula || lines == 0 || values.shape().numel() / lines > longest_unrolled_line) return std::nullopt;
  return values.shape().numel() / lines;
}

Expression unrolled(const Expression& x) {
  return rewrite(x, [](const Expression& old, const auto& made) {
    if (old.is_tensor()) return old;
    const ExpressionNode& node = old.node();
    return node.reduces() ? cast(unroll(node, made(node.first_operand())), old.dtype())
                          : rebuilt(node, old.shape(), made);
  });
}

Expression unsqueeze(const Expression& x, int64_t dim) {
  return view_of(x, [=](const Array& array) { return unsqueeze(array, dim); });
}

Expression squeeze(const Expression& x, int64_t dim) {
  return view_of(x, [=](const Array& array) { return squeeze(array, dim); });
}

Expression transpose(const Expression& x, int64_t dim0, int64_t dim1) {
  return view_of(x, [=](const Array& array) { return transpose(array, dim0, dim1); });
}

Expression slice(const Expression& x, int64_t dim, const Slice& range) {
  return view_of(x, [=](const Array& array) { return slice(array, dim, range); });
}

Expression subscript(const Expression& x, std::span<const Subscript> subscripts) {
  const std::vector kept(subscripts.begin(), subscripts.end());
  return view_of(x, [kept](const Array& array) { return subscript(array, kept); });
}

Expression reshape(const Expression& x, const Shape& requested) {
  const Shape shape = reshape(stand_in(x), requested).shape;
  const View view = [shape](const Array& array) { return reshape(array, shape); };
  if (!is_unrollable(x)) return view_after_evaluation(x, shape, view);
  const Expression pointwise = without_reductions(x);
  for (const Expression* part : post_order({&pointwise, 1})) {
    if (part->is_tensor() && !try_view("reshape", expand(part->description(), x.shape()), shape))
      return view_after_evaluation(x, shape, view);
  }
  return view_of_tensors(pointwise, shape, view);
}

}  // namespace wick::detail
