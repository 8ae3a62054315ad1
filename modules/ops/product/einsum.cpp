// einsum as views, sums and products of two factors.
module;

#include <algorithm>
#include <bitset>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "backend/reduce.h"
#include "core/array.h"
#include "core/trace.h"

module wick;

import :contraction;
import :matmul;

namespace wick::detail {
namespace {

constexpr std::string_view operation = "einsum";

int position_of(const Labels& labels, int64_t label) {
  return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
}

Labels only(const Labels& labels, const LabelSet& wanted) {
  Labels chosen;
  for (const int64_t label : labels) {
    if (wanted[label]) chosen.push_back(label);
  }
  return chosen;
}

Labels operator+(Labels first, const Labels& second) {
  for (const int64_t label : second) first.push_back(label);
  return first;
}

/// An array with a label of its own for each dimension.
struct Term {
  Array values;
  Labels labels;

  /// A view of the operand's diagonal for each repeated label, without the dimensions of size 1, which broadcast.
  static Term of(const Array& operand, const Labels& given) {
    Term term{operand, {}};
    term.values.shape = term.values.strides = {};
    for (int dim = 0; dim < given.size(); ++dim) {
      if (operand.shape[dim] == 1) continue;
      const int position = position_of(term.labels, given[dim]);
      if (position == term.labels.size()) {
        term.labels.push_back(given[dim]);
        term.values.shape.push_back(operand.shape[dim]);
        term.values.strides.push_back(0);
      }
      term.values.strides[position] += operand.strides[dim];
    }
    return term;
  }

  LabelSet set() const { return set_of(labels); }

  /// A view with these dimensions, which include its own. The others have the size 1.
  Array arranged(const Labels& wanted) const {
    Array view = values;
    view.shape = view.strides = Shape::filled(wanted.size(), 1);
    for (int dim = 0; dim < labels.size(); ++dim) {
      view.shape[position_of(wanted, labels[dim])] = values.shape[dim];
      view.strides[position_of(wanted, labels[dim])] = values.strides[dim];
    }
    return view;
  }

  /// From the slowest in memory to the fastest, so that they merge without a copy if they can.
  Labels in_memory(const LabelSet& wanted) const {
    Labels ordered = order_in_memory(values);
    for (int64_t& dim : ordered) dim = labels[dim];
    return only(ordered, wanted);
  }
};

class Contractor {
 public:
  Contractor(const Equation& equation, DType dtype) : equation_(equation), dtype_(dtype) {}

  /// Sums over the other labels.
  Term reduced(const Term& term, const LabelSet& kept) const {
    if ((term.set() & ~kept).none()) return term;
    const DType total = sum_dtype(computed_dtype(dtype_));
    const Array sums =
        reduce(operation, reducer_id<reducers::Sum>, term.values, {dims_outside(term.labels, kept)}, total);
    return {cast(sums, computed_dtype(dtype_)), only(term.labels, kept)};
  }

  /// Each label that is not kept is in both factors.
  Term product(const Term& x, const Term& y, const LabelSet& kept, DType dtype) const {
    const LabelSet shared = x.set() & y.set();
    if ((shared & ~kept).none() || x.set() == y.set()) {
      const Labels all = in_output_order(x.labels + only(y.labels, ~shared));
      return {sum_of_products(operation, x.arranged(all), y.arranged(all), dims_outside(all, kept), dtype),
              only(all, kept)};
    }
    // The factor whose labels come first in the result gives the rows.
    const Labels free = in_output_order(only(x.labels, ~shared) + only(y.labels, ~shared));
    return x.set()[free[0]] ? matrix_product(x, y, kept, dtype) : matrix_product(y, x, kept, dtype);
  }

 private:
  static Dims dims_outside(const Labels& labels, const LabelSet& kept) {
    Dims dims = only(labels, ~kept);
    for (int64_t& dim : dims) dim = position_of(labels, dim);
    return dims;
  }

  /// Those that the result lacks come last.
  Labels in_output_order(Labels labels) const {
    std::ranges::stable_sort(labels, {}, [&](int64_t label) { return position_of(equation_.output, label); });
    return labels;
  }

  Term matrix_product(const Term& x, const Term& y, const LabelSet& kept, DType dtype) const {
    const Labels batch = in_output_order(only(x.labels, y.set() & kept));
    const Labels rows = x.in_memory(~y.set());
    const Labels inner = (x.values.numel() >= y.values.numel() ? x : y).in_memory(~kept);
    const Labels columns = y.in_memory(~x.set());
    const auto matrices = [&](const Term& term, const Labels& down, const Labels& across) {
      return reshape(
          term.arranged(batch + down + across),
          with_matrix(equation_.shape_of(batch), equation_.shape_of(down).numel(), equation_.shape_of(across).numel()));
    };
    const Labels labels = batch + rows + columns;
    const Array product = matmul(operation, matrices(x, rows, inner), matrices(y, inner, columns), dtype, {});
    return {view(product, equation_.shape_of(labels)), labels};
  }

  const Equation& equation_;
  DType dtype_;
};

}  // namespace

Array einsum(std::string_view equation, const Arrays& operands) {
  const TraceScope traced(operation);
  const Equation parsed(equation, operands.items);
  DType dtype = DType::Bool;
  for (const Array& operand : operands.items) {
    check_same_device(operation, operands.at(0), operand);
    dtype = promote(dtype, operand.dtype);
  }
  const Shape shape = parsed.shape_of(parsed.output);
  if (std::ranges::count(parsed.sizes, 0) > 0) return full(operation, shape, 0, dtype, operands.at(0).device);
  check_shape(operation, shape, dtype);

  std::vector<Term> terms;
  LabelSet seen;
  LabelSet needed = set_of(parsed.output);
  for (size_t index = 0; index < operands.size(); ++index) {
    const LabelSet own = terms.emplace_back(Term::of(operands.at(index), parsed.inputs[index])).set();
    needed |= seen & own;
    seen |= own;
  }
  const Contractor contractor(parsed, dtype);
  std::map<OperandSet, Term> factors;
  std::vector<LabelSet> labels;
  for (const Term& term : terms) {
    const OperandSet own = OperandSet{1} << labels.size();
    factors[own] = contractor.reduced({converted(term.values, dtype), term.labels}, needed);
    labels.push_back(factors[own].set());
  }
  // Half types are rounded only at the end.
  for (const auto& [left, right, kept] : order_contractions(parsed, labels)) {
    const DType result = factors.size() == 2 ? dtype : computed_dtype(dtype);
    factors[left | right] =
        contractor.product(factors.extract(left).mapped(), factors.extract(right).mapped(), kept, result);
  }
  const Array arranged = factors.begin()->second.arranged(parsed.output);
  if (arranged.dtype == dtype && is_contiguous(arranged) && arranged.memory != operands.at(0).memory)
    return view(arranged, shape);
  Array result = allocate(operation, shape, dtype, arranged.device);
  assign(result, arranged);
  return result;
}

}  // namespace wick::detail
