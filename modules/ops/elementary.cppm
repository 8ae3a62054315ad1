// Pointwise transcendental functions, in which integers count as floats, and the parts of complex numbers.
module;

#include "../backend/function_id.h"

export module wick:elementary;

import :typing;
import :pointwise;

export namespace wick {

template <Operand X>
  requires OperandsOf<detail::fn::Sqrt, X>
auto sqrt(const X& x) {
  return detail::call<detail::fn::Sqrt>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Rsqrt, X>
auto rsqrt(const X& x) {
  return detail::call<detail::fn::Rsqrt>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Exp, X>
auto exp(const X& x) {
  return detail::call<detail::fn::Exp>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Expm1, X>
auto expm1(const X& x) {
  return detail::call<detail::fn::Expm1>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Log, X>
auto log(const X& x) {
  return detail::call<detail::fn::Log>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Log1p, X>
auto log1p(const X& x) {
  return detail::call<detail::fn::Log1p>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Log2, X>
auto log2(const X& x) {
  return detail::call<detail::fn::Log2>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Log10, X>
auto log10(const X& x) {
  return detail::call<detail::fn::Log10>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Sin, X>
auto sin(const X& x) {
  return detail::call<detail::fn::Sin>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Cos, X>
auto cos(const X& x) {
  return detail::call<detail::fn::Cos>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Tan, X>
auto tan(const X& x) {
  return detail::call<detail::fn::Tan>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Asin, X>
auto asin(const X& x) {
  return detail::call<detail::fn::Asin>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Acos, X>
auto acos(const X& x) {
  return detail::call<detail::fn::Acos>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Atan, X>
auto atan(const X& x) {
  return detail::call<detail::fn::Atan>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Sinh, X>
auto sinh(const X& x) {
  return detail::call<detail::fn::Sinh>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Cosh, X>
auto cosh(const X& x) {
  return detail::call<detail::fn::Cosh>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Tanh, X>
auto tanh(const X& x) {
  return detail::call<detail::fn::Tanh>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Asinh, X>
auto asinh(const X& x) {
  return detail::call<detail::fn::Asinh>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Acosh, X>
auto acosh(const X& x) {
  return detail::call<detail::fn::Acosh>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Atanh, X>
auto atanh(const X& x) {
  return detail::call<detail::fn::Atanh>(x);
}

template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Atan2, A, B>
auto atan2(const A& y, const B& x) {
  return detail::call<detail::fn::Atan2>(y, x);
}

template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Hypot, A, B>
auto hypot(const A& a, const B& b) {
  return detail::call<detail::fn::Hypot>(a, b);
}

template <Operand X>
  requires OperandsOf<detail::fn::Sigmoid, X>
auto sigmoid(const X& x) {
  return detail::call<detail::fn::Sigmoid>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Erf, X>
auto erf(const X& x) {
  return detail::call<detail::fn::Erf>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Erfinv, X>
auto erfinv(const X& x) {
  return detail::call<detail::fn::Erfinv>(x);
}

/// The logarithm of the absolute value of the gamma function.
template <Operand X>
  requires OperandsOf<detail::fn::Lgamma, X>
auto lgamma(const X& x) {
  return detail::call<detail::fn::Lgamma>(x);
}

/// The parts of complex numbers, as new tensors. A real number has the imaginary part 0.
template <Operand X>
  requires OperandsOf<detail::fn::Real, X>
auto real(const X& x) {
  return detail::call<detail::fn::Real>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Imag, X>
auto imag(const X& x) {
  return detail::call<detail::fn::Imag>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Conj, X>
auto conj(const X& x) {
  return detail::call<detail::fn::Conj>(x);
}

template <Operand X>
  requires OperandsOf<detail::fn::Angle, X>
auto angle(const X& x) {
  return detail::call<detail::fn::Angle>(x);
}

}  // namespace wick
