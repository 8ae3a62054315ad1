// Pointwise transcendental functions, in which integers count as floats, and the parts of complex numbers.

export namespace wick {

/// The principal square root: NaN for a negative real number.
template <Operand X>
  requires OperandsOf<detail::fn::Sqrt, X>
[[nodiscard]] auto sqrt(const X& x) {
  return detail::call<detail::fn::Sqrt>(x);
}

/// 1 / sqrt(x).
template <Operand X>
  requires OperandsOf<detail::fn::Rsqrt, X>
[[nodiscard]] auto rsqrt(const X& x) {
  return detail::call<detail::fn::Rsqrt>(x);
}

/// e to the power x.
template <Operand X>
  requires OperandsOf<detail::fn::Exp, X>
[[nodiscard]] auto exp(const X& x) {
  return detail::call<detail::fn::Exp>(x);
}

/// exp(x) - 1, accurate also near 0.
template <Operand X>
  requires OperandsOf<detail::fn::Expm1, X>
[[nodiscard]] auto expm1(const X& x) {
  return detail::call<detail::fn::Expm1>(x);
}

/// The natural logarithm: -infinity for 0, and NaN for a negative real number.
template <Operand X>
  requires OperandsOf<detail::fn::Log, X>
[[nodiscard]] auto log(const X& x) {
  return detail::call<detail::fn::Log>(x);
}

/// log(1 + x), accurate also near 0.
template <Operand X>
  requires OperandsOf<detail::fn::Log1p, X>
[[nodiscard]] auto log1p(const X& x) {
  return detail::call<detail::fn::Log1p>(x);
}

/// The logarithm to the base 2.
template <Operand X>
  requires OperandsOf<detail::fn::Log2, X>
[[nodiscard]] auto log2(const X& x) {
  return detail::call<detail::fn::Log2>(x);
}

/// The logarithm to the base 10.
template <Operand X>
  requires OperandsOf<detail::fn::Log10, X>
[[nodiscard]] auto log10(const X& x) {
  return detail::call<detail::fn::Log10>(x);
}

/// The sine of radians.
template <Operand X>
  requires OperandsOf<detail::fn::Sin, X>
[[nodiscard]] auto sin(const X& x) {
  return detail::call<detail::fn::Sin>(x);
}

/// The cosine of radians.
template <Operand X>
  requires OperandsOf<detail::fn::Cos, X>
[[nodiscard]] auto cos(const X& x) {
  return detail::call<detail::fn::Cos>(x);
}

/// The tangent of radians.
template <Operand X>
  requires OperandsOf<detail::fn::Tan, X>
[[nodiscard]] auto tan(const X& x) {
  return detail::call<detail::fn::Tan>(x);
}

/// The inverse sine, from -pi/2 to pi/2: NaN for a real number beyond 1.
template <Operand X>
  requires OperandsOf<detail::fn::Asin, X>
[[nodiscard]] auto asin(const X& x) {
  return detail::call<detail::fn::Asin>(x);
}

/// The inverse cosine, from 0 to pi: NaN for a real number beyond 1.
template <Operand X>
  requires OperandsOf<detail::fn::Acos, X>
[[nodiscard]] auto acos(const X& x) {
  return detail::call<detail::fn::Acos>(x);
}

/// The inverse tangent, from -pi/2 to pi/2.
template <Operand X>
  requires OperandsOf<detail::fn::Atan, X>
[[nodiscard]] auto atan(const X& x) {
  return detail::call<detail::fn::Atan>(x);
}

/// The hyperbolic sine.
template <Operand X>
  requires OperandsOf<detail::fn::Sinh, X>
[[nodiscard]] auto sinh(const X& x) {
  return detail::call<detail::fn::Sinh>(x);
}

/// The hyperbolic cosine.
template <Operand X>
  requires OperandsOf<detail::fn::Cosh, X>
[[nodiscard]] auto cosh(const X& x) {
  return detail::call<detail::fn::Cosh>(x);
}

/// The hyperbolic tangent.
template <Operand X>
  requires OperandsOf<detail::fn::Tanh, X>
[[nodiscard]] auto tanh(const X& x) {
  return detail::call<detail::fn::Tanh>(x);
}

/// The inverse hyperbolic sine.
template <Operand X>
  requires OperandsOf<detail::fn::Asinh, X>
[[nodiscard]] auto asinh(const X& x) {
  return detail::call<detail::fn::Asinh>(x);
}

/// The inverse hyperbolic cosine: NaN for a real number below 1.
template <Operand X>
  requires OperandsOf<detail::fn::Acosh, X>
[[nodiscard]] auto acosh(const X& x) {
  return detail::call<detail::fn::Acosh>(x);
}

/// The inverse hyperbolic tangent: NaN for a real number beyond 1.
template <Operand X>
  requires OperandsOf<detail::fn::Atanh, X>
[[nodiscard]] auto atanh(const X& x) {
  return detail::call<detail::fn::Atanh>(x);
}

/// The angle of the point (x, y), from -pi to pi.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Atan2, A, B>
[[nodiscard]] auto atan2(const A& y, const B& x) {
  return detail::call<detail::fn::Atan2>(y, x);
}

/// sqrt(a^2 + b^2), with no overflow on the way.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Hypot, A, B>
[[nodiscard]] auto hypot(const A& a, const B& b) {
  return detail::call<detail::fn::Hypot>(a, b);
}

/// 1 / (1 + exp(-x)).
template <Operand X>
  requires OperandsOf<detail::fn::Sigmoid, X>
[[nodiscard]] auto sigmoid(const X& x) {
  return detail::call<detail::fn::Sigmoid>(x);
}

/// 0 in place of each negative number. NaN stays.
template <Operand X>
  requires OperandsOf<detail::fn::Relu, X>
[[nodiscard]] auto relu(const X& x) {
  return detail::call<detail::fn::Relu>(x);
}

/// x times the standard normal distribution function of x, with no approximation by tanh.
template <Operand X>
  requires OperandsOf<detail::fn::Gelu, X>
[[nodiscard]] auto gelu(const X& x) {
  return detail::call<detail::fn::Gelu>(x);
}

/// x * sigmoid(x).
template <Operand X>
  requires OperandsOf<detail::fn::Silu, X>
[[nodiscard]] auto silu(const X& x) {
  return detail::call<detail::fn::Silu>(x);
}

/// The error function.
template <Operand X>
  requires OperandsOf<detail::fn::Erf, X>
[[nodiscard]] auto erf(const X& x) {
  return detail::call<detail::fn::Erf>(x);
}

/// The inverse of `erf`: infinite at -1 and 1, and NaN outside [-1, 1].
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

/// The real parts, as a new tensor.
template <Operand X>
  requires OperandsOf<detail::fn::Real, X>
[[nodiscard]] auto real(const X& x) {
  return detail::call<detail::fn::Real>(x);
}

/// The imaginary parts, as a new tensor. A real number has 0.
template <Operand X>
  requires OperandsOf<detail::fn::Imag, X>
[[nodiscard]] auto imag(const X& x) {
  return detail::call<detail::fn::Imag>(x);
}

/// The complex conjugate. A real number is its own.
template <Operand X>
  requires OperandsOf<detail::fn::Conj, X>
[[nodiscard]] auto conj(const X& x) {
  return detail::call<detail::fn::Conj>(x);
}

/// The argument, from -pi to pi. A negative real number has pi.
template <Operand X>
  requires OperandsOf<detail::fn::Angle, X>
[[nodiscard]] auto angle(const X& x) {
  return detail::call<detail::fn::Angle>(x);
}

}  // namespace wick
