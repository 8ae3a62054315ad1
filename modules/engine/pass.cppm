// What one pass over memory computes, and running it.
module;

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "backend/reduce.h"
#include "core/array.h"

module wick:pass;

import :expression_graph;
import :interface;

namespace wick::detail {

/// Whether they differ at most by leading sizes of 1.
bool have_same_sizes(const Shape& a, const Shape& b);

/// The lines of a reduction: the shapes of its operand and of its result.
struct Lines {
  Shape whole;
  Shape kept;

  static Lines of(const ExpressionNode& reduction) { return {reduction.first_operand().shape(), reduction.shape()}; }

  bool operator==(const Lines& other) const {
    return have_same_sizes(whole, other.whole) && have_same_sizes(kept, other.kept);
  }

  /// Whether a result of this shape has a value for each element, or for each line.
  bool can_give(const Shape& shape) const { return have_same_sizes(shape, whole) || have_same_sizes(shape, kept); }
};

/// Whether one pass holds these expressions: they have no View, are within its limits, and either have one shape and no
/// reduction, or all their reductions have the same lines, which can give each of them.
bool fit_one_pass(std::span<const Expression> roots);

/// Computes roots that fit one pass. An output may overlap a tensor of theirs only by being the very same view.
void run_pass(std::string_view operation, std::span<const Array> outputs, std::span<const Expression> roots);

/// As `run_pass`, with a pass for each reduction and one for the rest.
void run_in_steps(std::string_view operation, std::span<const Array> outputs, std::span<const Expression> roots);

/// A new tensor for the root's value, laid out as the first of its tensors that needs no broadcasting.
Array allocate_for(std::string_view operation, const Expression& root);

}  // namespace wick::detail
