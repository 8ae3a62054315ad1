// Chooses the order in which einsum multiplies its operands, two at a time.
module;

#include <algorithm>
#include <bit>
#include <bitset>
#include <cmath>
#include <span>
#include <tuple>
#include <vector>

#include "core/error.h"
#include "core/format_text.h"

module wick;

import :contraction;

namespace wick::detail {
namespace {

/// The search takes 3^n steps.
constexpr size_t most_operands_to_search = 8;

class Costs {
 public:
  Costs(const Equation& equation, std::span<const LabelSet> operands) : equation_(equation), operands_(operands) {
    LabelSet all;
    for (const LabelSet& labels : operands) all |= labels;
    for (int label = 0; label < label_count; ++label) {
      if (all[label]) used_.push_back(label);
    }
  }

  size_t count() const { return operands_.size(); }

  /// The labels of these operands that the result or another operand still needs.
  LabelSet kept(OperandSet set) const {
    LabelSet inside;
    LabelSet outside = set_of(equation_.output);
    for (size_t index = 0; index < count(); ++index) (set >> index & 1 ? inside : outside) |= operands_[index];
    return inside & outside;
  }

  double elements(const LabelSet& labels) const {
    double product = 1;
    for (const int label : used_) product *= labels[label] ? static_cast<double>(equation_.sizes.at(label)) : 1;
    return product;
  }

 private:
  const Equation& equation_;
  std::span<const LabelSet> operands_;
  std::vector<int> used_;
};

bool fits_tensor(const LabelSet& labels) { return labels.count() <= Shape::max_size; }

/// Finds the best split of each set of operands from those of its subsets.
std::vector<Contraction> cheapest_order(const Costs& costs) {
  struct Best {
    LabelSet kept;
    double cost = 0;
    OperandSet left = 0;
  };
  std::vector<Best> best(size_t{1} << costs.count());
  for (OperandSet set = 1; set < best.size(); ++set) {
    Best& own = best[set];
    own.kept = costs.kept(set);
    for (OperandSet left = (set - 1) & set; left > 0; left = (left - 1) & set) {
      const OperandSet right = set ^ left;
      if (left > right) continue;
      const double cost = best[left].cost + best[right].cost + costs.elements(best[left].kept | best[right].kept);
      if (own.left == 0 || cost < own.cost) std::tie(own.cost, own.left) = std::tuple(cost, left);
    }
    if (!fits_tensor(own.kept)) own.cost = INFINITY;
  }
  std::vector<Contraction> steps;
  for (std::vector<OperandSet> open{best.size() - 1}; !open.empty();) {
    const OperandSet set = open.back();
    open.pop_back();
    if (std::has_single_bit(set)) continue;
    steps.push_back({best[set].left, set ^ best[set].left, best[set].kept});
    open.insert(open.end(), {steps.back().left, steps.back().right});
  }
  std::ranges::reverse(steps);
  return steps;
}

/// Each step takes the pair that shares a label and leaves the fewest elements in all.
std::vector<Contraction> greedy_order(const Costs& costs) {
  struct Factor {
    OperandSet set;
    LabelSet kept;
  };
  std::vector<Factor> factors;
  factors.reserve(costs.count());
  for (size_t index = 0; index < costs.count(); ++index)
    factors.push_back({OperandSet{1} << index, costs.kept(OperandSet{1} << index)});
  std::vector<Contraction> steps;
  while (factors.size() > 1) {
    Contraction chosen{};
    std::tuple<bool, bool, double> least{};
    for (const Factor& left : factors) {
      for (const Factor& right : std::span(&left + 1, &factors.back() + 1)) {
        const LabelSet kept = costs.kept(left.set | right.set);
        const std::tuple rank(!fits_tensor(kept), (left.kept & right.kept).none(),
                              costs.elements(kept) - costs.elements(left.kept) - costs.elements(right.kept));
        if (chosen.left == 0 || rank < least)
          std::tie(least, chosen) = std::tuple(rank, Contraction{left.set, right.set, kept});
      }
    }
    std::erase_if(factors,
                  [&](const Factor& factor) { return factor.set == chosen.left || factor.set == chosen.right; });
    factors.push_back({chosen.left | chosen.right, chosen.kept});
    steps.push_back(chosen);
  }
  return steps;
}

}  // namespace

std::vector<Contraction> order_contractions(const Equation& equation, std::span<const LabelSet> operands) {
  const Costs costs(equation, operands);
  std::vector<Contraction> steps =
      costs.count() <= most_operands_to_search ? cheapest_order(costs) : greedy_order(costs);
  if (!std::ranges::all_of(steps, fits_tensor, &Contraction::kept))
    throw ShapeError(format_text("einsum: a product on the way would have more than {} dimensions", Shape::max_size));
  return steps;
}

}  // namespace wick::detail
