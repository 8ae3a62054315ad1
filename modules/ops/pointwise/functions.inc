// Pointwise functions that divide, choose, round and test.

namespace wick::detail {

/// The lowest and the largest finite value of the dtype, or of its parts.
std::pair<Scalar, Scalar> finite_range(DType dtype);

/// Checks the bounds, and fills in one that is missing.
std::pair<Scalar, Scalar> clamp_bounds(DType dtype, const std::optional<Scalar>& low,
                                       const std::optional<Scalar>& high);

/// 10 to the power |decimals|. Throws ValueError if that overflows in the dtype's arithmetic.
double decimal_scale(DType dtype, int decimals);

}  // namespace wick::detail

export namespace wick {

struct ClampOptions {
  std::optional<Scalar> min{};
  std::optional<Scalar> max{};
};

struct ScaleOptions {
  Scalar value = 1;
};

struct RoundOptions {
  int decimals = 0;  ///< negative for tens, hundreds and so on
};

struct CloseOptions {
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = false;
};

struct NanToNumOptions {
  Scalar nan = false;              ///< zero
  std::optional<Scalar> posinf{};  ///< by default the largest finite value
  std::optional<Scalar> neginf{};  ///< by default the lowest
};

/// Rounds the quotient down. For integers, a divisor of 0 gives 0.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::FloorDivide, A, B>
[[nodiscard]] auto floor_divide(const A& a, const B& b) {
  return detail::call<detail::fn::FloorDivide>(a, b);
}

/// The remainder of a division, with the sign of b. For integers, a divisor of 0 gives 0.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Remainder, A, B>
[[nodiscard]] auto remainder(const A& a, const B& b) {
  return detail::call<detail::fn::Remainder>(a, b);
}

/// The remainder of a division, with the sign of a. For integers, a divisor of 0 gives 0.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Fmod, A, B>
[[nodiscard]] auto fmod(const A& a, const B& b) {
  return detail::call<detail::fn::Fmod>(a, b);
}

/// An integer to a negative power is 0, unless it is 1 or -1.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Pow, A, B>
[[nodiscard]] auto pow(const A& a, const B& b) {
  return detail::call<detail::fn::Pow>(a, b);
}

/// The smaller of each pair, or NaN if either is.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Minimum, A, B>
[[nodiscard]] auto minimum(const A& a, const B& b) {
  return detail::call<detail::fn::Minimum>(a, b);
}

/// The larger of each pair, or NaN if either is.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Maximum, A, B>
[[nodiscard]] auto maximum(const A& a, const B& b) {
  return detail::call<detail::fn::Maximum>(a, b);
}

/// Whether both elements of each pair are nonzero.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::LogicalAnd, A, B>
[[nodiscard]] auto logical_and(const A& a, const B& b) {
  return detail::call<detail::fn::LogicalAnd>(a, b);
}

/// Whether at least one element of each pair is nonzero.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::LogicalOr, A, B>
[[nodiscard]] auto logical_or(const A& a, const B& b) {
  return detail::call<detail::fn::LogicalOr>(a, b);
}

/// Whether exactly one of each pair is zero.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::LogicalXor, A, B>
[[nodiscard]] auto logical_xor(const A& a, const B& b) {
  return detail::call<detail::fn::LogicalXor>(a, b);
}

/// Whether each element is zero.
template <Operand X>
  requires OperandsOf<detail::fn::LogicalNot, X>
[[nodiscard]] auto logical_not(const X& x) {
  return detail::call<detail::fn::LogicalNot>(x);
}

/// a where the condition is true and b elsewhere, once all three are broadcast.
template <Mask A, Operand B, Operand C>
  requires SameDevice<A, B, C> && OperandsOf<detail::fn::Where, A, B, C>
[[nodiscard]] auto where(const A& condition, const B& a, const C& b) {
  return detail::call<detail::fn::Where>(condition, a, b);
}

/// `high` wins where it is below `low`.
template <Operand A, Operand B, Operand C>
  requires SameDevice<A, B, C> && OperandsOf<detail::fn::Clamp, A, B, C>
[[nodiscard]] auto clamp(const A& x, const B& low, const C& high) {
  return detail::call<detail::fn::Clamp>(x, low, high);
}

/// start + weight (end - start).
template <Operand A, Operand B, Operand C>
  requires SameDevice<A, B, C> && OperandsOf<detail::fn::Lerp, A, B, C>
[[nodiscard]] auto lerp(const A& start, const B& end, const C& weight) {
  return detail::call<detail::fn::Lerp>(start, end, weight);
}

/// Keeps the dtype of x, which the bounds must fit.
template <Operand X>
  requires OperandsOf<detail::fn::Clamp, X>
[[nodiscard]] auto clamp(const X& x, const ClampOptions& options) {
  const auto [low, high] = detail::clamp_bounds(x.dtype(), options.min, options.max);
  return detail::call_on<detail::fn::Clamp, X>({x, low, high});
}

/// x + value a b.
template <Operand A, Operand B, Operand C>
  requires SameDevice<A, B, C> && OperandsOf<detail::fn::Addcmul, A, B, C>
[[nodiscard]] auto addcmul(const A& x, const B& a, const C& b, const ScaleOptions& options = {}) {
  return detail::call_on<detail::fn::Addcmul, A, B, C>({x, a, b, options.value});
}

/// x + value a / b.
template <Operand A, Operand B, Operand C>
  requires SameDevice<A, B, C> && OperandsOf<detail::fn::Addcdiv, A, B, C>
[[nodiscard]] auto addcdiv(const A& x, const B& a, const C& b, const ScaleOptions& options = {}) {
  return detail::call_on<detail::fn::Addcdiv, A, B, C>({x, a, b, options.value});
}

/// Whether |a - b| <= atol + rtol |b|. An infinity is close only to itself.
template <Operand A, Operand B>
  requires SameDevice<A, B> && OperandsOf<detail::fn::Isclose, A, B>
[[nodiscard]] auto isclose(const A& a, const B& b, const CloseOptions& options = {}) {
  return detail::call_on<detail::fn::Isclose, A, B>({a, b, options.rtol, options.atol, options.equal_nan});
}

/// Replaces NaN and the two infinities by finite numbers.
template <Operand X>
  requires OperandsOf<detail::fn::NanToNum, X>
[[nodiscard]] auto nan_to_num(const X& x, const NanToNumOptions& options = {}) {
  const auto [least, most] = detail::finite_range(x.dtype());
  return detail::call_on<detail::fn::NanToNum, X>(
      {x, options.nan, options.posinf.value_or(most), options.neginf.value_or(least)});
}

/// The magnitude, which is real for complex numbers. The lowest integer stays as it is.
template <Operand X>
  requires OperandsOf<detail::fn::Abs, X>
[[nodiscard]] auto abs(const X& x) {
  return detail::call<detail::fn::Abs>(x);
}

/// -1, 0 or 1, with 0 for NaN; x / |x| for complex numbers.
template <Operand X>
  requires OperandsOf<detail::fn::Sign, X>
[[nodiscard]] auto sign(const X& x) {
  return detail::call<detail::fn::Sign>(x);
}

/// 1 / x. Integers give float.
template <Operand X>
  requires OperandsOf<detail::fn::Reciprocal, X>
[[nodiscard]] auto reciprocal(const X& x) {
  return detail::call<detail::fn::Reciprocal>(x);
}

/// Rounds down. Integers stay as they are.
template <Operand X>
  requires OperandsOf<detail::fn::Floor, X>
[[nodiscard]] auto floor(const X& x) {
  return detail::call<detail::fn::Floor>(x);
}

/// Rounds up. Integers stay as they are.
template <Operand X>
  requires OperandsOf<detail::fn::Ceil, X>
[[nodiscard]] auto ceil(const X& x) {
  return detail::call<detail::fn::Ceil>(x);
}

/// Halves go to the even neighbour.
template <Operand X>
  requires OperandsOf<detail::fn::Round, X>
[[nodiscard]] auto round(const X& x) {
  return detail::call<detail::fn::Round>(x);
}

/// Rounds to so many decimals, with halves to the even neighbour.
template <Operand X>
  requires OperandsOf<detail::fn::RoundDecimals, X>
[[nodiscard]] auto round(const X& x, const RoundOptions& options) {
  return detail::call_on<detail::fn::RoundDecimals, X>(
      {x, detail::decimal_scale(x.dtype(), options.decimals), options.decimals < 0});
}

/// Rounds towards 0. Integers stay as they are.
template <Operand X>
  requires OperandsOf<detail::fn::Trunc, X>
[[nodiscard]] auto trunc(const X& x) {
  return detail::call<detail::fn::Trunc>(x);
}

/// x - trunc(x).
template <Operand X>
  requires OperandsOf<detail::fn::Frac, X>
[[nodiscard]] auto frac(const X& x) {
  return detail::call<detail::fn::Frac>(x);
}

/// Whether each element, or either of its parts, is NaN.
template <Operand X>
  requires OperandsOf<detail::fn::Isnan, X>
[[nodiscard]] auto isnan(const X& x) {
  return detail::call<detail::fn::Isnan>(x);
}

/// Whether each element, or either of its parts, is infinite.
template <Operand X>
  requires OperandsOf<detail::fn::Isinf, X>
[[nodiscard]] auto isinf(const X& x) {
  return detail::call<detail::fn::Isinf>(x);
}

/// Whether each element is neither infinite nor NaN.
template <Operand X>
  requires OperandsOf<detail::fn::Isfinite, X>
[[nodiscard]] auto isfinite(const X& x) {
  return detail::call<detail::fn::Isfinite>(x);
}

}  // namespace wick
