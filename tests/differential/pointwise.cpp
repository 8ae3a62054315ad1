#include "call.h"

namespace {

/// Either operand may be a number.
template <class D, class Function>
void binary(Call<D>& c, const Function& function) {
  if (!c.has_tensor(0)) return c.with_number(0, [&](auto number) { c.give(function(number, c[1])); });
  if (!c.has_tensor(1)) return c.with_number(1, [&](auto number) { c.give(function(c[0], number)); });
  c.give(function(c[0], c[1]));
}

void apply_larger(const Tensor<float>& a, const Tensor<float>& b, Call<Cpu>& c) {
  apply2(a, b, [](float& x, float y) { x = y > x ? y : x; });
  c.give(a);
}

void apply_larger(const Tensor<float, Cuda>& a, const Tensor<float, Cuda>& b, Call<Cuda>& c) {
  apply2(a, b, "x = y > x ? y : x");
  c.give(a);
}

}  // namespace

template <Device D>
Operations<D> pointwise_operations() {
  using C = Call<D>&;
  return {
      {"abs", [](C c) { c.give(abs(c[0])); }},
      {"sign", [](C c) { c.give(sign(c[0])); }},
      {"reciprocal", [](C c) { c.give(reciprocal(c[0])); }},
      {"floor", [](C c) { c.give(floor(c[0])); }},
      {"ceil", [](C c) { c.give(ceil(c[0])); }},
      {"round", [](C c) { c.give(round(c[0])); }},
      {"trunc", [](C c) { c.give(trunc(c[0])); }},
      {"frac", [](C c) { c.give(frac(c[0])); }},
      {"isnan", [](C c) { c.give(isnan(c[0])); }},
      {"isinf", [](C c) { c.give(isinf(c[0])); }},
      {"isfinite", [](C c) { c.give(isfinite(c[0])); }},
      {"sqrt", [](C c) { c.give(sqrt(c[0])); }},
      {"rsqrt", [](C c) { c.give(rsqrt(c[0])); }},
      {"exp", [](C c) { c.give(exp(c[0])); }},
      {"expm1", [](C c) { c.give(expm1(c[0])); }},
      {"log", [](C c) { c.give(log(c[0])); }},
      {"log1p", [](C c) { c.give(log1p(c[0])); }},
      {"log2", [](C c) { c.give(log2(c[0])); }},
      {"log10", [](C c) { c.give(log10(c[0])); }},
      {"sin", [](C c) { c.give(sin(c[0])); }},
      {"cos", [](C c) { c.give(cos(c[0])); }},
      {"tan", [](C c) { c.give(tan(c[0])); }},
      {"asin", [](C c) { c.give(asin(c[0])); }},
      {"acos", [](C c) { c.give(acos(c[0])); }},
      {"atan", [](C c) { c.give(atan(c[0])); }},
      {"sinh", [](C c) { c.give(sinh(c[0])); }},
      {"cosh", [](C c) { c.give(cosh(c[0])); }},
      {"tanh", [](C c) { c.give(tanh(c[0])); }},
      {"asinh", [](C c) { c.give(asinh(c[0])); }},
      {"acosh", [](C c) { c.give(acosh(c[0])); }},
      {"atanh", [](C c) { c.give(atanh(c[0])); }},
      {"relu", [](C c) { c.give(relu(c[0])); }},
      {"gelu", [](C c) { c.give(gelu(c[0])); }},
      {"silu", [](C c) { c.give(silu(c[0])); }},
      {"sigmoid", [](C c) { c.give(sigmoid(c[0])); }},
      {"erf", [](C c) { c.give(erf(c[0])); }},
      {"erfinv", [](C c) { c.give(erfinv(c[0])); }},
      {"lgamma", [](C c) { c.give(lgamma(c[0])); }},
      {"real", [](C c) { c.give(real(c[0])); }},
      {"imag", [](C c) { c.give(imag(c[0])); }},
      {"conj", [](C c) { c.give(conj(c[0])); }},
      {"angle", [](C c) { c.give(angle(c[0])); }},
      {"logical_not", [](C c) { c.give(logical_not(c[0])); }},
      {"negate", [](C c) { c.give(-c[0]); }},
      {"bitwise_not", [](C c) { c.give(~c[0]); }},
      {"add", [](C c) { binary(c, [](const auto& a, const auto& b) { return a + b; }); }},
      {"subtract", [](C c) { binary(c, [](const auto& a, const auto& b) { return a - b; }); }},
      {"multiply", [](C c) { binary(c, [](const auto& a, const auto& b) { return a * b; }); }},
      {"divide", [](C c) { binary(c, [](const auto& a, const auto& b) { return a / b; }); }},
      {"bitwise_and", [](C c) { binary(c, [](const auto& a, const auto& b) { return a & b; }); }},
      {"bitwise_or", [](C c) { binary(c, [](const auto& a, const auto& b) { return a | b; }); }},
      {"bitwise_xor", [](C c) { binary(c, [](const auto& a, const auto& b) { return a ^ b; }); }},
      {"left_shift", [](C c) { binary(c, [](const auto& a, const auto& b) { return a << b; }); }},
      {"right_shift", [](C c) { binary(c, [](const auto& a, const auto& b) { return a >> b; }); }},
      {"eq", [](C c) { binary(c, [](const auto& a, const auto& b) { return a == b; }); }},
      {"ne", [](C c) { binary(c, [](const auto& a, const auto& b) { return a != b; }); }},
      {"lt", [](C c) { binary(c, [](const auto& a, const auto& b) { return a < b; }); }},
      {"le", [](C c) { binary(c, [](const auto& a, const auto& b) { return a <= b; }); }},
      {"gt", [](C c) { binary(c, [](const auto& a, const auto& b) { return a > b; }); }},
      {"ge", [](C c) { binary(c, [](const auto& a, const auto& b) { return a >= b; }); }},
      {"floor_divide", [](C c) { binary(c, [](const auto& a, const auto& b) { return floor_divide(a, b); }); }},
      {"remainder", [](C c) { binary(c, [](const auto& a, const auto& b) { return remainder(a, b); }); }},
      {"fmod", [](C c) { binary(c, [](const auto& a, const auto& b) { return fmod(a, b); }); }},
      {"pow", [](C c) { binary(c, [](const auto& a, const auto& b) { return pow(a, b); }); }},
      {"minimum", [](C c) { binary(c, [](const auto& a, const auto& b) { return minimum(a, b); }); }},
      {"maximum", [](C c) { binary(c, [](const auto& a, const auto& b) { return maximum(a, b); }); }},
      {"logical_and", [](C c) { binary(c, [](const auto& a, const auto& b) { return logical_and(a, b); }); }},
      {"logical_or", [](C c) { binary(c, [](const auto& a, const auto& b) { return logical_or(a, b); }); }},
      {"logical_xor", [](C c) { binary(c, [](const auto& a, const auto& b) { return logical_xor(a, b); }); }},
      {"atan2", [](C c) { binary(c, [](const auto& a, const auto& b) { return atan2(a, b); }); }},
      {"hypot", [](C c) { binary(c, [](const auto& a, const auto& b) { return hypot(a, b); }); }},
      {"where", [](C c) { c.give(where(c[0], c[1], c[2])); }},
      {"clamp", [](C c) { c.give(clamp(c[0], c[1], c[2])); }},
      {"clamp_max", [](C c) { c.give(clamp(c[0], {.max = c.scalar(1)})); }},
      {"lerp", [](C c) { c.give(lerp(c[0], c[1], c[2])); }},
      {"addcmul", [](C c) { c.give(addcmul(c[0], c[1], c[2], {.value = 2})); }},
      {"addcdiv", [](C c) { c.give(addcdiv(c[0], c[1], c[2], {.value = 2})); }},
      {"isclose", [](C c) { c.give(isclose(c[0], c[1], {.rtol = 0.25, .atol = 0.5, .equal_nan = c.flag(2)})); }},
      {"nan_to_num", [](C c) { c.give(nan_to_num(c[0])); }},
      {"round_decimals", [](C c) { c.give(round(c[0], {.decimals = static_cast<int>(c.integer(1))})); }},
      {"cast", [](C c) { c.give(cast(c[0], c[1].dtype())); }},
      {"assign", [](C c) { c.give(c[0].assign(c[1])); }},
      {"add_in_place", [](C c) { c.give(c[0] += c[1]); }},
      {"add_own_reverse", [](C c) { c.give(c[0] += c[0].flip(c.integer(1))); }},
      {"eval", [](C c) { c.give(eval(maximum(lazy(c[0]) * c[1], c[2]) + c[0])); }},
      {"apply2", [](C c) { apply_larger(cast<float>(c[0]), cast<float>(c[1]), c); }},
  };
}

template Operations<Cpu> pointwise_operations();
template Operations<Cuda> pointwise_operations();
