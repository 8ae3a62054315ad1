// Operators, element by element, with broadcasting and promotion.

export namespace wick {

/// Negates each element. Integers wrap.
template <Operand X>
  requires OperandsOf<detail::fn::Negate, X>
[[nodiscard]] auto operator-(const X& x) {
  return detail::call<detail::fn::Negate>(x);
}

/// Inverts each bit. For bools it is `!`.
template <Operand X>
  requires OperandsOf<detail::fn::BitwiseNot, X>
[[nodiscard]] auto operator~(const X& x) {
  return detail::call<detail::fn::BitwiseNot>(x);
}

/// Whether each element is zero.
template <Operand X>
  requires OperandsOf<detail::fn::LogicalNot, X>
[[nodiscard]] auto operator!(const X& x) {
  return detail::call<detail::fn::LogicalNot>(x);
}

/// Adds, with broadcasting and promotion. Integers wrap.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Add, A, B>
[[nodiscard]] auto operator+(const A& a, const B& b) {
  return detail::call<detail::fn::Add>(a, b);
}

/// Subtracts, with broadcasting and promotion. Integers wrap.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Subtract, A, B>
[[nodiscard]] auto operator-(const A& a, const B& b) {
  return detail::call<detail::fn::Subtract>(a, b);
}

/// Multiplies element by element; the matrix product is `matmul`. Integers wrap.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Multiply, A, B>
[[nodiscard]] auto operator*(const A& a, const B& b) {
  return detail::call<detail::fn::Multiply>(a, b);
}

/// True division: integers give float.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Divide, A, B>
[[nodiscard]] auto operator/(const A& a, const B& b) {
  return detail::call<detail::fn::Divide>(a, b);
}

/// `remainder`, as in Python: the result has the sign of b.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Remainder, A, B>
[[nodiscard]] auto operator%(const A& a, const B& b) {
  return detail::call<detail::fn::Remainder>(a, b);
}

/// Bitwise and, of integers or bools.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::BitwiseAnd, A, B>
[[nodiscard]] auto operator&(const A& a, const B& b) {
  return detail::call<detail::fn::BitwiseAnd>(a, b);
}

/// Bitwise or, of integers or bools.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::BitwiseOr, A, B>
[[nodiscard]] auto operator|(const A& a, const B& b) {
  return detail::call<detail::fn::BitwiseOr>(a, b);
}

/// Bitwise exclusive or, of integers or bools.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::BitwiseXor, A, B>
[[nodiscard]] auto operator^(const A& a, const B& b) {
  return detail::call<detail::fn::BitwiseXor>(a, b);
}

/// A negative count, or one of the width or more, shifts everything out.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::LeftShift, A, B>
[[nodiscard]] auto operator<<(const A& a, const B& b) {
  return detail::call<detail::fn::LeftShift>(a, b);
}

/// Keeps the sign. A negative count, or one of the width or more, shifts everything out.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::RightShift, A, B>
[[nodiscard]] auto operator>>(const A& a, const B& b) {
  return detail::call<detail::fn::RightShift>(a, b);
}

/// Bools, one for each element; `equal` gives a single one. NaN equals nothing.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Equal, A, B>
[[nodiscard]] auto operator==(const A& a, const B& b) {
  return detail::call<detail::fn::Equal>(a, b);
}

/// Bools, one for each element. NaN differs from everything.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::NotEqual, A, B>
[[nodiscard]] auto operator!=(const A& a, const B& b) {
  return detail::call<detail::fn::NotEqual>(a, b);
}

/// Compares exactly, also across types. False if either is NaN.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Less, A, B>
[[nodiscard]] auto operator<(const A& a, const B& b) {
  return detail::call<detail::fn::Less>(a, b);
}

/// Compares exactly, also across types. False if either is NaN.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::LessEqual, A, B>
[[nodiscard]] auto operator<=(const A& a, const B& b) {
  return detail::call<detail::fn::LessEqual>(a, b);
}

/// Compares exactly, also across types. False if either is NaN.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Greater, A, B>
[[nodiscard]] auto operator>(const A& a, const B& b) {
  return detail::call<detail::fn::Greater>(a, b);
}

/// Compares exactly, also across types. False if either is NaN.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::GreaterEqual, A, B>
[[nodiscard]] auto operator>=(const A& a, const B& b) {
  return detail::call<detail::fn::GreaterEqual>(a, b);
}

/// `logical_and`. Both sides are always evaluated.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::LogicalAnd, A, B>
[[nodiscard]] auto operator&&(const A& a, const B& b) {
  return detail::call<detail::fn::LogicalAnd>(a, b);
}

/// `logical_or`. Both sides are always evaluated.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::LogicalOr, A, B>
[[nodiscard]] auto operator||(const A& a, const B& b) {
  return detail::call<detail::fn::LogicalOr>(a, b);
}

// These write through the target, which may be a temporary view: `x[0] += 1`.

/// Writes `target + b` into the target, whose shape and dtype stay.
template <TensorLike Target, Operand B>
  requires SameDevice<Target, B> && UpdateOperands<detail::fn::Add, Target, B>
Target operator+=(const Target& target, const B& b) {
  return detail::update<detail::fn::Add>(target, b);
}

/// Writes `target - b` into the target, whose shape and dtype stay.
template <TensorLike Target, Operand B>
  requires SameDevice<Target, B> && UpdateOperands<detail::fn::Subtract, Target, B>
Target operator-=(const Target& target, const B& b) {
  return detail::update<detail::fn::Subtract>(target, b);
}

/// Writes `target * b` into the target, whose shape and dtype stay.
template <TensorLike Target, Operand B>
  requires SameDevice<Target, B> && UpdateOperands<detail::fn::Multiply, Target, B>
Target operator*=(const Target& target, const B& b) {
  return detail::update<detail::fn::Multiply>(target, b);
}

/// Writes `target / b` into the target, whose shape and dtype stay.
template <TensorLike Target, Operand B>
  requires SameDevice<Target, B> && UpdateOperands<detail::fn::Divide, Target, B>
Target operator/=(const Target& target, const B& b) {
  return detail::update<detail::fn::Divide>(target, b);
}

/// Writes `target % b` into the target, whose shape and dtype stay.
template <TensorLike Target, Operand B>
  requires SameDevice<Target, B> && UpdateOperands<detail::fn::Remainder, Target, B>
Target operator%=(const Target& target, const B& b) {
  return detail::update<detail::fn::Remainder>(target, b);
}

/// Writes `target & b` into the target, whose shape and dtype stay.
template <TensorLike Target, Operand B>
  requires SameDevice<Target, B> && UpdateOperands<detail::fn::BitwiseAnd, Target, B>
Target operator&=(const Target& target, const B& b) {
  return detail::update<detail::fn::BitwiseAnd>(target, b);
}

/// Writes `target | b` into the target, whose shape and dtype stay.
template <TensorLike Target, Operand B>
  requires SameDevice<Target, B> && UpdateOperands<detail::fn::BitwiseOr, Target, B>
Target operator|=(const Target& target, const B& b) {
  return detail::update<detail::fn::BitwiseOr>(target, b);
}

/// Writes `target ^ b` into the target, whose shape and dtype stay.
template <TensorLike Target, Operand B>
  requires SameDevice<Target, B> && UpdateOperands<detail::fn::BitwiseXor, Target, B>
Target operator^=(const Target& target, const B& b) {
  return detail::update<detail::fn::BitwiseXor>(target, b);
}

/// Writes `target << b` into the target, whose shape and dtype stay.
template <TensorLike Target, Operand B>
  requires SameDevice<Target, B> && UpdateOperands<detail::fn::LeftShift, Target, B>
Target operator<<=(const Target& target, const B& b) {
  return detail::update<detail::fn::LeftShift>(target, b);
}

/// Writes `target >> b` into the target, whose shape and dtype stay.
template <TensorLike Target, Operand B>
  requires SameDevice<Target, B> && UpdateOperands<detail::fn::RightShift, Target, B>
Target operator>>=(const Target& target, const B& b) {
  return detail::update<detail::fn::RightShift>(target, b);
}

}  // namespace wick
