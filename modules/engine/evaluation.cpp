// Evaluates any expression, by splitting it into passes.
//
// The graph is copied from its tensors up. Whenever a node of the copy would not fit one pass, some of what lies below
// it is unrolled, or computed and replaced by the result. That is done in place, so all its readers share the result,
// and the last of them releases it.
module;

#include <algorithm>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "backend/function_id.h"
#include "backend/reduce.h"
#include "core/trace.h"

module wick;

import :pass;
import :program_builder;

// NOLINTBEGIN(misc-no-recursion): what is split off is smaller, and is split again only where unrolling has grown it
namespace wick::detail {
namespace {

using Expressions = std::vector<Expression>;

void evaluate_in_groups(std::string_view operation, std::span<Array> outputs, std::span<const Expression> roots);

/// Only for nodes of a copy, which nothing else holds.
ExpressionNode& editable(const Expression& copy) { return const_cast<ExpressionNode&>(copy.node()); }

void replace(const Expression& copy, const Expression& value) { editable(copy) = value.node(); }

/// Copies the graph, and calls `finish` on each new node after its operands.
Expressions copy_graph(std::span<const Expression> roots, FunctionRef<void(const Expression&)> finish) {
  struct Copy {
    std::optional<Expression> expression;
    int readers = 0;
  };
  const std::vector order = post_order(roots);
  std::unordered_map<const ExpressionNode*, Copy> copies;
  const auto count_reader = [&](const Expression& read) { ++copies[&read.node()].readers; };
  for (const Expression* part : order) part->node().for_each_operand(count_reader);
  std::ranges::for_each(roots, count_reader);
  const auto take = [&](const Expression& original) {
    if (original.is_tensor()) return original;
    Copy& copy = copies.at(&original.node());
    const Expression taken = copy.expression.value();
    if (--copy.readers == 0) copy.expression.reset();
    return taken;
  };
  for (const Expression* part : order) {
    if (!part->is_tensor())
      finish(copies.at(&part->node()).expression.emplace(rebuilt(part->node(), part->shape(), take)));
  }
  Expressions results;
  results.reserve(roots.size());
  for (const Expression& root : roots) results.push_back(take(root));
  return results;
}

/// Turns nodes of a copy into tensors.
void compute_now(std::string_view operation, Expressions parts) {
  std::erase_if(parts, [](const Expression& part) { return part.is_tensor(); });
  std::vector<Array> results(parts.size());
  evaluate_in_groups(operation, results, parts);
  for (size_t index = 0; index < parts.size(); ++index) replace(parts[index], results[index]);
}

/// The last nodes below `top` that have one value for each line and follow from a `source`, which may be among them.
template <class IsSource>
Expressions last_of_lines(const Expression& top, const Lines& lines, const IsSource& is_source) {
  std::unordered_set<const ExpressionNode*> following;
  std::unordered_set<const ExpressionNode*> taken;
  Expressions last;
  for (const Expression* part : post_order({&top, 1})) {
    const ExpressionNode& node = part->node();
    bool follows = is_source(*part);
    node.for_each_operand([&](const Expression& operand) { follows |= following.contains(&operand.node()); });
    if (follows && &node != &top.node() && have_same_sizes(node.shape(), lines.kept)) {
      following.insert(&node);
      continue;
    }
    node.for_each_operand([&](const Expression& operand) {
      if (following.contains(&operand.node()) && taken.insert(&operand.node()).second) last.push_back(operand);
    });
  }
  return last;
}

/// The longest lines below `top`, or its own, that a pass for it can have.
std::optional<Lines> best_lines(const Expression& top) {
  if (top.node().reduces()) return Lines::of(top.node());
  std::optional<Lines> best;
  for (const Expression* part : post_order({&top, 1})) {
    if (!part->node().reduces()) continue;
    const Lines lines = Lines::of(part->node());
    if (lines.can_give(top.shape()) && (!best || lines.whole.numel() >= best->whole.numel())) best = lines;
  }
  return best;
}

/// Removes the reductions below `top` that have other lines than `own`.
void keep_only(std::string_view operation, const Expression& top, const std::optional<Lines>& own) {
  while (true) {
    const std::vector order = post_order({&top, 1});
    const auto found = std::find_if(order.rbegin(), order.rend(), [&](const Expression* part) {
      return part->node().reduces() && own != Lines::of(part->node());
    });
    if (found == order.rend()) return;
    const Expression other = **found;
    const Lines lines = Lines::of(other.node());
    // Unrolled, a result that is broadcast would be computed many times.
    if (is_unrollable(other) && have_same_sizes(lines.kept, own ? own->whole : top.shape())) {
      replace(other, unrolled(other));
    } else if (&other.node() == &top.node()) {
      compute_now(operation, {top});
    } else {
      compute_now(operation, last_of_lines(top, lines, [&](const Expression& part) {
                    return part.node().reduces() && Lines::of(part.node()) == lines;
                  }));
    }
  }
}

/// Computes operands of `top`, the largest first, until it is within the limits of a pass.
void shrink(std::string_view operation, const Expression& top) {
  while (!fit_one_pass({&top, 1})) {
    const Expression* largest = nullptr;
    size_t most_nodes = 0;
    top.node().for_each_operand([&](const Expression& operand) {
      const size_t nodes = post_order({&operand, 1}).size();
      if (nodes > most_nodes) largest = &operand;
      most_nodes = std::max(most_nodes, nodes);
    });
    compute_now(operation, {*largest});
  }
  if (!top.is_tensor()) editable(top).measure();
}

/// Copies of the roots, each of which fits one pass.
Expressions split(std::string_view operation, std::span<const Expression> roots) {
  return copy_graph(roots, [&](const Expression& top) {
    if (const auto* view = std::get_if<View>(&top.node().action)) {
      compute_now(operation, {top.node().first_operand()});
      replace(top, (*view)(top.node().first_operand().description()));
    } else if (!fit_one_pass({&top, 1})) {
      keep_only(operation, top, best_lines(top));
      shrink(operation, top);
    }
  });
}

/// Whether it is a tensor that was computed for this root alone, and holds little other memory.
bool can_be_result(const Expression& copy) {
  const Array& array = copy.description();
  return copy.is_tensor() && array.memory.use_count() == 1 && is_contiguous(array) &&
         array.memory->size() <= 2 * array.numel() * array.element_size();
}

/// Allocates each output that has no memory yet.
void run_group(std::string_view operation, std::span<Array> outputs, std::span<const Expression> roots) {
  for (size_t index = 0; index < roots.size(); ++index) {
    if (!outputs[index].memory) outputs[index] = allocate_for(operation, roots[index]);
  }
  run_pass(operation, outputs, roots);
}

void evaluate_in_groups(std::string_view operation, std::span<Array> outputs, std::span<const Expression> roots) {
  if (roots.empty()) return;
  if (fit_one_pass(roots)) return run_group(operation, outputs, roots);
  const Expressions copies = split(operation, roots);
  std::vector<bool> is_done(roots.size());
  for (size_t first = 0; first < roots.size(); ++first) {
    if (is_done[first]) continue;
    if (!outputs[first].memory && !roots[first].is_tensor() && can_be_result(copies[first])) {
      outputs[first] = copies[first].description();
      continue;
    }
    if (!fit_one_pass({&copies[first], 1})) {
      evaluate_in_groups(operation, outputs.subspan(first, 1), {&copies[first], 1});
      continue;
    }
    Expressions group;
    std::vector<Array> results;
    std::vector<size_t> members;
    for (size_t index = first; index < roots.size(); ++index) {
      group.push_back(copies[index]);
      if (is_done[index] || !fit_one_pass(group)) {
        group.pop_back();
        continue;
      }
      is_done[index] = true;
      members.push_back(index);
      results.push_back(outputs[index]);
    }
    run_group(operation, results, group);
    for (size_t member = 0; member < members.size(); ++member) outputs[members[member]] = results[member];
  }
}

bool calls(const Expression& x, FunctionId function) {
  const auto* called = std::get_if<FunctionId>(&x.node().action);
  return called != nullptr && *called == function;
}

bool accumulates(const Expression& x, ReducerId reducer) {
  const auto* action = std::get_if<Accumulate>(&x.node().action);
  return action != nullptr && action->reducer == reducer && action->epilogue.divisor == 1 &&
         x.dtype() == x.node().first_operand().dtype();
}

/// Whether `total` is the sum of exp(x - largest), where `largest` is that of x.
bool sums_weights(const Expression& total, const Expression& largest) {
  if (!accumulates(largest, reducer_id<reducers::Largest>) || !accumulates(total, reducer_id<reducers::Sum>))
    return false;
  const Expression& weights = total.node().first_operand();
  if (!calls(weights, id_of<fn::Exp>) || !calls(weights.node().first_operand(), id_of<fn::Subtract>)) return false;
  const auto is_operand = [&](size_t position, const Expression& wanted) {
    const auto* operand = std::get_if<Expression>(&weights.node().first_operand().node().operands[position]);
    return operand != nullptr && &operand->node() == &wanted.node();
  };
  return total.dtype() == largest.dtype() && is_operand(0, largest.node().first_operand()) && is_operand(1, largest);
}

/// Finds both in one read, as an online softmax does.
void compute_weights(std::string_view operation, const Expression& total, const Expression& largest) {
  const Expression x = largest.node().first_operand();
  const auto make = [&] { return allocate(operation, largest.shape(), x.dtype(), x.description().device); };
  const std::array found{make(), make()};
  const auto in_two_passes = [&] {
    run_reduction(operation, reducer_id<reducers::Largest>, x, {found.data(), 1}, {});
    const Array shift = evaluate(deferred<fn::Where>(deferred<fn::Isfinite>(found[0]), found[0], 0));
    run_reduction(operation, reducer_id<reducers::Sum>, deferred<fn::Exp>(deferred<fn::Subtract>(x, shift)),
                  {&found[1], 1}, {});
  };
  run_reduction(operation, reducer_id<reducers::SumExp>, x, found, {}, in_two_passes);
  // Only that sum shows a NaN, and it takes infinity less itself for 0.
  replace(largest, deferred<fn::Where>(deferred<fn::Isnan>(found[1]), found[1], found[0]));
  replace(total, deferred<fn::Add>(found[1], deferred<fn::Subtract>(found[0], found[0])));
}

}  // namespace

void run_in_steps(std::string_view operation, std::span<const Array> outputs, std::span<const Expression> roots) {
  Expressions reductions;
  const Expressions copies = copy_graph(roots, [&](const Expression& part) {
    if (part.node().reduces()) reductions.push_back(part);
  });
  const Lines lines = Lines::of(reductions.front().node());
  // What is the same along a line is computed once for it.
  const auto compute_lines_below = [&](const Expression& top) {
    if (have_same_sizes(top.shape(), lines.kept) && !top.node().reduces()) return;
    compute_now(operation, last_of_lines(top, lines, [&](const Expression& part) {
                  return std::ranges::any_of(reductions,
                                             [&](const Expression& done) { return &done.node() == &part.node(); });
                }));
  };
  for (const Expression& reduction : reductions) {
    if (!reduction.node().reduces()) continue;
    compute_lines_below(reduction);
    shrink(operation, reduction);
    const auto total =
        std::ranges::find_if(reductions, [&](const Expression& each) { return sums_weights(each, reduction); });
    total != reductions.end() ? compute_weights(operation, *total, reduction) : compute_now(operation, {reduction});
  }
  std::ranges::for_each(copies, compute_lines_below);
  evaluate_into(operation, outputs, copies);
}

void evaluate_into(std::string_view operation, std::span<const Array> outputs, std::span<const Expression> roots) {
  std::vector<Array> targets(outputs.begin(), outputs.end());
  evaluate_in_groups(operation, targets, roots);
}

Expression as_pointwise(const Expression& x) {
  if (x.node().size.is_pointwise && fit_one_pass({&x, 1})) return x;
  const Expression copy = split("eval", {&x, 1}).front();
  keep_only("eval", copy, std::nullopt);
  shrink("eval", copy);
  return copy;
}

Array evaluate(const Expression& expression) {
  const TraceScope traced("eval");
  if (expression.node().size.is_pointwise && fit_one_pass({&expression, 1})) {
    ProgramBuilder builder("eval");
    return builder.evaluate(Lowering(builder).add(expression));
  }
  Array result;
  evaluate_in_groups("eval", {&result, 1}, {&expression, 1});
  return result;
}

Array materialise(const Expression& expression) {
  return expression.is_tensor() ? expression.description() : evaluate(expression);
}

void evaluate(std::span<const Expression> expressions, std::span<Array> results) {
  const TraceScope traced("eval");
  evaluate_in_groups("eval", results, expressions);
}

void assign(std::string_view operation, const Array& target, const Expression& source) {
  if (source.node().size.is_pointwise || target.numel() == 0 || !have_same_sizes(target.shape, source.shape()) ||
      target.ndim() < source.shape().size()) {
    const Expression pointwise = as_pointwise(source);
    ProgramBuilder builder(operation);
    return builder.store(target, Lowering(builder).add(pointwise));
  }
  check_same_device(operation, target, source.description());
  check_writable(operation, target, "a view");
  const bool is_read_later = std::ranges::any_of(post_order({&source, 1}), [&](const Expression* part) {
    const Array& input = part->description();
    return part->is_tensor() && input.numel() > 0 && may_overlap(target, input) && !is_same_view(target, input);
  });
  is_read_later ? assign(operation, target, evaluate(source)) : evaluate_into(operation, {&target, 1}, {&source, 1});
}

void assign(const Array& target, const Expression& source) {
  const TraceScope traced("assign");
  source.description().device == target.device ? assign("assign", target, source) : assign(target, evaluate(source));
}

}  // namespace wick::detail
// NOLINTEND(misc-no-recursion)
