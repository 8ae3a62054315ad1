// Turns pointwise calls and reductions into a Program, and runs it.
module;

#include <array>
#include <bitset>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "backend/function_id.h"
#include "backend/reduce.h"
#include "core/array.h"

module wick:program_builder;

import :interface;

namespace wick::detail {

/// A step, and the dtype that the user sees. A Half or BFloat16 value may be held in a float step until it is stored.
struct Value {
  StepIndex step;
  DType dtype;
};

using DimSet = std::bitset<Shape::max_size>;
using Term = std::variant<Value, Scalar>;

OperandType type_of(const Term& term);

/// Whether there is a scalar, and it is the exponent of a square.
bool is_two(const Scalar* scalar);

bool is_same_view(const Array& a, const Array& b);

/// Laid out as the first of the tensors that needs no broadcasting to the shape, and on their device.
Array allocate_like(std::string_view operation, const Shape& shape, DType dtype, std::span<const Array* const> tensors);

/// Checks and promotes each call as it is added. `operation` names it in messages.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(std::string_view operation);

  /// The array must outlive this builder.
  Value input(const Array& array);

  /// As `input`, but a view that is already an input is read only once.
  Value shared_input(const Array& array);
  Value constant(const Scalar& scalar, DType dtype);
  Value cast(Value value, DType dtype);
  Value call(FunctionId function, std::span<const Term> terms);

  /// Along the lines that `reduce_problem` is given. The values are of a type that the reducer lists.
  Value reduce(ReducerId reducer, Value values, const Epilogue& epilogue, DType dtype);

  /// In a step of that very dtype.
  Value stored_as(Value value, DType dtype) { return {step_as(value.step, dtype), dtype}; }

  const Shape& shape() const { return shape_; }

  /// Computes the values into outputs that overlap no input. Smaller outputs get the leading elements.
  void run(std::span<const Array> outputs, std::span<const Value> values);
  Array evaluate(Value value);

  /// Computes the value into `target`, as if from copies of the inputs.
  void store(const Array& target, Value value);

  /// The values as lines along some dimensions: `in_order`, or else as they lie in memory. This ends the building.
  ReduceProblem reduce_problem(std::span<const Value> values, const DimSet& along, bool in_order,
                               std::span<const Array> outputs);

 private:
  StepIndex add(const Step& step);
  StepIndex step_as(StepIndex step, DType dtype);
  StepIndex argument(const Term& term, DType dtype, const Signature& signature);
  Value emit(FunctionId function, std::span<const Term> terms, DType dtype);
  template <class Function, class... Terms>
  Value emit(DType dtype, const Terms&... terms) {
    return emit(id_of<Function>, std::array{Term(terms)...}, dtype);
  }

  // These work on the operands' true values, also where `dtype` does not hold them.
  Value compare(FunctionId function, std::span<const Term> terms, DType dtype);
  Value difference(const Term& a, const Term& b, DType dtype);
  Value closeness(std::span<const Term> terms, DType dtype);

  /// A part that a double holds, and the rest of a long integer.
  std::pair<Term, std::optional<Term>> split(const Term& term);

  std::string_view operation_;
  Program program_;
  std::vector<const Array*> inputs_;
  Shape shape_;
};

/// Adds expressions that fit one pass to a builder, with each node once.
class Lowering {
 public:
  explicit Lowering(ProgramBuilder& builder) : builder_(builder) {}

  Value add(const Expression& expression);

 private:
  ProgramBuilder& builder_;
  std::vector<std::pair<const ExpressionNode*, Value>> added_;
};

}  // namespace wick::detail
