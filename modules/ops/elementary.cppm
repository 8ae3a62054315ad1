// Pointwise transcendental functions, in which integers count as floats, and the parts of complex numbers.
module;

#include "../backend/function_id.h"

export module wick:elementary;

import :typing;
import :pointwise;

export namespace wick {

template <Operand X>
  requires OperandsOf<detail::fn::Sqrt, X>
[[nodiscard]] auto sqrt(const X& x) {
  return detail::call<detail::fn::Sqrt>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Rsqrt, X>
[[nodiscard]] auto rsqrt(const X& x) {
  return detail::call<detail::fn::Rsqrt>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Exp, X>
[[nodiscard]] auto exp(const X& x) {
  return detail::call<detail::fn::Exp>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Expm1, X>
[[nodiscard]] auto expm1(const X& x) {
  return detail::call<detail::fn::Expm1>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Log, X>
[[nodiscard]] auto log(const X& x) {
  return detail::call<detail::fn::Log>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Log1p, X>
[[nodiscard]] auto log1p(const X& x) {
  return detail::call<detail::fn::Log1p>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Log2, X>
[[nodiscard]] auto log2(const X& x) {
  return detail::call<detail::fn::Log2>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Log10, X>
[[nodiscard]] auto log10(const X& x) {
  return detail::call<detail::fn::Log10>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Sin, X>
[[nodiscard]] auto sin(const X& x) {
  return detail::call<detail::fn::Sin>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Cos, X>
[[nodiscard]] auto cos(const X& x) {
  return detail::call<detail::fn::Cos>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Tan, X>
[[nodiscard]] auto tan(const X& x) {
  return detail::call<detail::fn::Tan>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Asin, X>
[[nodiscard]] auto asin(const X& x) {
  return detail::call<detail::fn::Asin>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Acos, X>
[[nodiscard]] auto acos(const X& x) {
  return detail::call<detail::fn::Acos>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Atan, X>
[[nodiscard]] auto atan(const X& x) {
  return detail::call<detail::fn::Atan>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Sinh, X>
[[nodiscard]] auto sinh(const X& x) {
  return detail::call<detail::fn::Sinh>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Cosh, X>
[[nodiscard]] auto cosh(const X& x) {
  return detail::call<detail::fn::Cosh>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Tanh, X>
[[nodiscard]] auto tanh(const X& x) {
  return detail::call<detail::fn::Tanh>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Asinh, X>
[[nodiscard]] auto asinh(const X& x) {
  return detail::call<detail::fn::Asinh>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Acosh, X>
[[nodiscard]] auto acosh(const X& x) {
  return detail::call<detail::fn::Acosh>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Atanh, X>
[[nodiscard]] auto atanh(const X& x) {
  return detail::call<detail::fn::Atanh>(x);
}

template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Atan2, A, B>
[[nodiscard]] auto atan2(const A& y, const B& x) {
  return detail::call<detail::fn::Atan2>(y, x);
}

template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Hypot, A, B>
[[nodiscard]] auto hypot(const A& a, const B& b) {
  return detail::call<detail::fn::Hypot>(a, b);
}

template <Operand X>
  requires OperandsOf<detail::fn::Sigmoid, X>
[[nodiscard]] auto sigmoid(const X& x) {
  return detail::call<detail::fn::Sigmoid>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Erf, X>
[[nodiscard]] auto erf(const X& x) {
  return detail::call<detail::fn::Erf>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Erfinv, X>
[[nodiscard]] auto erfinv(const X& x) {
  return detail::call<detail::fn::Erfinv>(x);
}

/// The logarithm of the absolute value of the gamma function.
template <Operand X>
  requires OperandsOf<detail::fn::Lgamma, X>
[[nodiscard]] auto lgamma(const X& x) {
  return detail::call<detail::fn::Lgamma>(x);
}

/// The parts of complex numbers, as new tensors. A real number has the imaginary part 0.
template <Operand X>
  requires OperandsOf<detail::fn::Real, X>
[[nodiscard]] auto real(const X& x) {
  return detail::call<detail::fn::Real>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Imag, X>
[[nodiscard]] auto imag(const X& x) {
  return detail::call<detail::fn::Imag>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Conj, X>
[[nodiscard]] auto conj(const X& x) {
  return detail::call<detail::fn::Conj>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Angle, X>
[[nodiscard]] auto angle(const X& x) {
  return detail::call<detail::fn::Angle>(x);
}

}  // namespace wick
