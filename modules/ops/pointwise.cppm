// Arithmetic and comparisons, element by element, with broadcasting and promotion.
module;

#include <initializer_list>
#include <variant>

#include "../backend/array.h"
#include "../backend/function_id.h"

export module wick:pointwise;

import :types;
import :scalar;
import :tensor;
import :any_tensor;
import :typing;

namespace wick::detail {

/// An operand with its type erased. It refers to the array, which must outlive it.
class Argument {
 public:
  Argument(const Array& array);
  Argument(const Scalar& scalar);
  template <Number T>
  Argument(T number) : Argument(Scalar(number)) {}
  template <TensorLike X>
  Argument(const X& tensor) : Argument(tensor.erased()) {}

  const std::variant<const Array*, Scalar>& value() const { return value_; }

 private:
  std::variant<const Array*, Scalar> value_;
};

Array pointwise(FunctionId function, std::initializer_list<Argument> arguments);
void pointwise_into(const Array& target, FunctionId function, std::initializer_list<Argument> arguments);

template <class Function, class... Xs>
Array compute(const Xs&... operands) {
  return pointwise(id_of<Function>, {Argument(operands)...});
}

template <class Function, class... Xs>
void compute_into(const Array& target, const Xs&... operands) {
  pointwise_into(target, id_of<Function>, {Argument(operands)...});
}

template <class Function, class... Xs>
auto call(const Xs&... operands) {
  return typename Call<Function, Xs...>::Result(compute<Function>(operands...));
}

template <class Function, class Target, class B>
Target update(const Target& target, const B& operand) {
  compute_into<Function>(target.erased(), target, operand);
  return target;
}

}  // namespace wick::detail

export namespace wick {

template <TensorLike X>
  requires DefinedFor<detail::fn::Negate, X>
auto operator-(const X& x) {
  return detail::call<detail::fn::Negate>(x);
}

template <Operand A, Operand B>
  requires BinaryOperands<detail::fn::Add, A, B>
auto operator+(const A& a, const B& b) {
  return detail::call<detail::fn::Add>(a, b);
}

template <Operand A, Operand B>
  requires BinaryOperands<detail::fn::Subtract, A, B>
auto operator-(const A& a, const B& b) {
  return detail::call<detail::fn::Subtract>(a, b);
}

template <Operand A, Operand B>
  requires BinaryOperands<detail::fn::Multiply, A, B>
auto operator*(const A& a, const B& b) {
  return detail::call<detail::fn::Multiply>(a, b);
}

/// True division: integers give float.
template <Operand A, Operand B>
  requires BinaryOperands<detail::fn::Divide, A, B>
auto operator/(const A& a, const B& b) {
  return detail::call<detail::fn::Divide>(a, b);
}

template <Operand A, Operand B>
  requires BinaryOperands<detail::fn::Equal, A, B>
auto operator==(const A& a, const B& b) {
  return detail::call<detail::fn::Equal>(a, b);
}

template <Operand A, Operand B>
  requires BinaryOperands<detail::fn::NotEqual, A, B>
auto operator!=(const A& a, const B& b) {
  return detail::call<detail::fn::NotEqual>(a, b);
}

template <Operand A, Operand B>
  requires BinaryOperands<detail::fn::Less, A, B>
auto operator<(const A& a, const B& b) {
  return detail::call<detail::fn::Less>(a, b);
}

template <Operand A, Operand B>
  requires BinaryOperands<detail::fn::LessEqual, A, B>
auto operator<=(const A& a, const B& b) {
  return detail::call<detail::fn::LessEqual>(a, b);
}

template <Operand A, Operand B>
  requires BinaryOperands<detail::fn::Greater, A, B>
auto operator>(const A& a, const B& b) {
  return detail::call<detail::fn::Greater>(a, b);
}

template <Operand A, Operand B>
  requires BinaryOperands<detail::fn::GreaterEqual, A, B>
auto operator>=(const A& a, const B& b) {
  return detail::call<detail::fn::GreaterEqual>(a, b);
}

// These write through the target, which may be a temporary view: `x[0] += 1`.

template <TensorLike Target, Operand B>
  requires UpdateOperands<detail::fn::Add, Target, B>
Target operator+=(const Target& target, const B& b) {
  return detail::update<detail::fn::Add>(target, b);
}

template <TensorLike Target, Operand B>
  requires UpdateOperands<detail::fn::Subtract, Target, B>
Target operator-=(const Target& target, const B& b) {
  return detail::update<detail::fn::Subtract>(target, b);
}

template <TensorLike Target, Operand B>
  requires UpdateOperands<detail::fn::Multiply, Target, B>
Target operator*=(const Target& target, const B& b) {
  return detail::update<detail::fn::Multiply>(target, b);
}

template <TensorLike Target, Operand B>
  requires UpdateOperands<detail::fn::Divide, Target, B>
Target operator/=(const Target& target, const B& b) {
  return detail::update<detail::fn::Divide>(target, b);
}

}  // namespace wick
