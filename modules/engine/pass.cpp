module;

#include <algorithm>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "backend/reduce.h"
#include "backend/run.h"

module wick;

import :pass;
import :program_builder;

namespace wick::detail {
namespace {

constexpr int most_reductions = 16;

/// The dimensions of `whole` in which `kept` has the size 1, or which it lacks.
DimSet reduced_dims(const Shape& whole, const Shape& kept) {
  DimSet dims;
  for (int back = 1; back <= whole.size(); ++back) dims[whole.size() - back] = back > kept.size() || kept[-back] == 1;
  return dims;
}

bool is_small_and_pointwise(const Expression& x) {
  const TreeSize& size = x.node().size;
  return size.is_pointwise && size.operations <= most_operations && size.tensors <= most_tensors;
}

}  // namespace

bool have_same_sizes(const Shape& a, const Shape& b) {
  const auto size = [](const Shape& shape, int back) { return back <= shape.size() ? shape[-back] : 1; };
  for (int back = 1; back <= std::max(a.size(), b.size()); ++back) {
    if (size(a, back) != size(b, back)) return false;
  }
  return true;
}

bool fit_one_pass(std::span<const Expression> roots) {
  if (roots.size() == 1 && is_small_and_pointwise(roots.front())) return true;
  int operations = 0;
  int reductions = 0;
  std::vector<const Array*> tensors;
  std::optional<Lines> lines;
  for (const Expression* part : post_order(roots)) {
    const ExpressionNode& node = part->node();
    if (std::holds_alternative<View>(node.action)) return false;
    if (!part->is_tensor()) {
      ++operations;
    } else if (std::ranges::none_of(tensors,
                                    [&](const Array* known) { return is_same_view(*known, node.description); })) {
      tensors.push_back(&node.description);
    }
    if (node.reduces()) {
      if (reductions++ > 0 && lines != Lines::of(node)) return false;
      lines = Lines::of(node);
    }
    if (operations > most_operations || reductions > most_reductions || tensors.size() > most_tensors) return false;
  }
  return roots.size() <= most_tensors && std::ranges::all_of(roots, [&](const Expression& root) {
           const Array& first = roots.front().description();
           return root.description().device == first.device &&
                  (lines ? lines->can_give(root.shape()) : root.shape() == first.shape);
         });
}

void run_reduction(std::string_view operation, ReducerId reducer, const Expression& x, std::span<const Array> outputs,
                   const Epilogue& epilogue, Decomposition in_two_passes) {
  if (outputs.front().numel() == 0) return;
  const ReducerTraits& traits = traits_of(reducer);
  ProgramBuilder builder(operation);
  const Value value = builder.cast(Lowering(builder).add(x), traits.value_dtype(x.dtype()));
  const ReduceProblem problem = builder.reduce_problem(
      {&value, 1}, reduced_dims(builder.shape(), outputs.front().shape), traits.gives_positions, outputs);
  backend::run(outputs.front().device, backend::Reduce{reducer, problem, epilogue, in_two_passes});
}

void run_pass(std::string_view operation, std::span<const Array> outputs, std::span<const Expression> roots) {
  if (outputs.front().numel() == 0) return;
  ProgramBuilder builder(operation);
  Lowering lowering(builder);
  // Reductions come first, so that what they do not need takes no registers while they run.
  std::vector reductions = post_order(roots);
  std::erase_if(reductions, [](const Expression* part) { return !part->node().reduces(); });
  for (const Expression* reduction : reductions) lowering.add(*reduction);
  std::vector<Value> values;
  values.reserve(roots.size());
  for (const Expression& root : roots) values.push_back(lowering.add(root));
  if (reductions.empty()) return builder.run(outputs, values);

  const ExpressionNode& first = reductions.front()->node();
  if (roots.size() == 1 && &roots.front().node() == &first && outputs.front().dtype == first.description.dtype) {
    const auto& [reducer, epilogue] = std::get<Accumulate>(first.action);
    return run_reduction(operation, reducer, first.first_operand(), outputs, epilogue);
  }
  for (size_t index = 0; index < roots.size(); ++index)
    values[index] = builder.stored_as(values[index], outputs[index].dtype);
  const ReduceProblem problem =
      builder.reduce_problem(values, reduced_dims(builder.shape(), first.shape()), false, outputs);
  backend::run(outputs.front().device, backend::FusedReduce{problem, [&] { run_in_steps(operation, outputs, roots); }});
}

Array allocate_for(std::string_view operation, const Expression& root) {
  std::vector<const Array*> tensors;
  for (const Expression* part : post_order({&root, 1})) {
    if (part->is_tensor()) tensors.push_back(&part->description());
  }
  return allocate_like(operation, root.shape(), root.dtype(), tensors);
}

}  // namespace wick::detail
