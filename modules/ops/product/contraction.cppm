// The steps of einsum that touch no element: reading its equation, and choosing the order of its products.
module;

#include <bitset>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/array.h"

module wick:contraction;

import :interface;

namespace wick::detail {

/// A label is a letter's code, or from `first_of_ellipsis` on one of the dimensions that "..." stands for.
inline constexpr int first_of_ellipsis = 'z' + 1;
inline constexpr int label_count = first_of_ellipsis + Shape::max_size;
using Labels = Dims;
using LabelSet = std::bitset<label_count>;

LabelSet set_of(const Labels& labels);

struct Equation {
  std::vector<Labels> inputs;  ///< a label for each dimension
  Labels output;
  std::array<int64_t, label_count> sizes{};  ///< to which the operands' broadcast

  /// Checks the text, and the operands against it.
  Equation(std::string_view text, std::span<const Array> operands);

  Shape shape_of(const Labels& labels) const;
};

/// Each bit stands for an operand.
using OperandSet = uint64_t;
inline constexpr size_t most_operands = 64;

/// One product. Each of its factors is an operand, or the result of an earlier step.
struct Contraction {
  OperandSet left;
  OperandSet right;
  LabelSet kept;
};

/// The products that take the fewest multiplications, or for many operands a greedy choice.
std::vector<Contraction> order_contractions(const Equation& equation, std::span<const LabelSet> operands);

}  // namespace wick::detail
