#include "support/testing.h"

static_assert(std::same_as<decltype(abs(Tensor<std::complex<float>>{})), Tensor<float>>);
static_assert(std::same_as<decltype(floor(Tensor<int8_t>{})), Tensor<int8_t>>);
static_assert(std::same_as<decltype(isnan(AnyTensor<>{})), Tensor<bool>>);
static_assert(std::same_as<decltype(where(Tensor<bool>{}, 1, 0.5)), Tensor<float>>);
static_assert(std::same_as<decltype(clamp(Tensor<int>{}, 0.5, 2)), Tensor<float>>);
static_assert(std::same_as<decltype(clamp(Tensor<int>{}, {.min = 0})), Tensor<int>>);
static_assert(std::same_as<decltype(AnyTensor<>{} << 1), AnyTensor<>>);

namespace {

__extension__ using Exact = __int128;

Exact floor_quotient(Exact a, Exact b) { return b == 0 ? 0 : (a - (a % b + b) % b) / b; }

/// Each function on each pair of a type's awkward values, against arithmetic in 128 bits.
template <class T, class D>
void check_integer_functions() {
  INFO(dtype_of<T>);
  constexpr int width = 8 * sizeof(T);
  constexpr T least = std::numeric_limits<T>::min();
  constexpr T most = std::numeric_limits<T>::max();
  std::vector<T> edges{least, least + 1, most - 1, most, width - 1, width};
  for (int value = -7; value <= 7; ++value) edges.push_back(static_cast<T>(value));
  const AnyTensor<D> right = tensor<T>(edges, D{});
  const AnyTensor<D> left = right.unsqueeze(1);
  const auto check = [&](const char* name, const AnyTensor<D>& result, Exact (*reference)(Exact, Exact)) {
    INFO(std::string(name));
    Values expected;
    for (const T a : edges) {
      for (const T b : edges) expected.emplace_back(static_cast<T>(reference(a, b)));
    }
    CHECK(result.dtype() == dtype_of<T>);
    CHECK(values(result.expand({edges.size(), edges.size()})) == expected);
  };
  check("floor_divide", floor_divide(left, right), floor_quotient);
  check("remainder", left % right, [](Exact a, Exact b) { return b == 0 ? 0 : a - floor_quotient(a, b) * b; });
  check("fmod", fmod(left, right), [](Exact a, Exact b) { return b == 0 ? 0 : a % b; });
  check("<<", left << right, [](Exact a, Exact b) { return b < 0 || b >= width ? 0 : a << b; });
  check(">>", left >> right, [](Exact a, Exact b) { return a >> (b < 0 || b >= width ? 100 : b); });
  check("& | ^ ~", eval((lazy(left) & right) | (~lazy(left) ^ right)),
        [](Exact a, Exact b) { return (a & b) | (~a ^ b); });
  check("minimum", minimum(left, right), [](Exact a, Exact b) { return std::min(a, b); });
  check("maximum", maximum(left, right), [](Exact a, Exact b) { return std::max(a, b); });
  check("abs", abs(left), [](Exact a, Exact) { return a < 0 ? -a : a; });
  check("sign", sign(left), [](Exact a, Exact) { return std::clamp<Exact>(a, -1, 1); });
}

}  // namespace

DEVICE_TEST("signed integer functions are defined for all values") {
  check_integer_functions<int8_t, D>();
  check_integer_functions<int16_t, D>();
  check_integer_functions<int32_t, D>();
  check_integer_functions<int64_t, D>();
}

DEVICE_TEST("unsigned integer functions are defined for all values") {
  check_integer_functions<uint8_t, D>();
  check_integer_functions<uint16_t, D>();
  check_integer_functions<uint32_t, D>();
  check_integer_functions<uint64_t, D>();
}

DEVICE_TEST("integer powers, and the lowest value over -1") {
  CHECK(values(pow(tensor<int>({2, 1, -1, -1, 0}, D{}), tensor<int>({-1, -5, -3, -4, -1}, D{}))) ==
        Values{0, 1, -1, 1, 0});
  CHECK(values(pow(tensor<int>({0, -3, 2, 3}, D{}), tensor<int>({0, 3, 31, 21}, D{}))) ==
        Values{1, -27, -0x1p31, 1870418611});
  CHECK(values(pow(2, tensor<uint8_t>({7, 255}, D{}))) == Values{128, 0});
  const auto lowest = tensor<int32_t>(std::numeric_limits<int32_t>::min(), D{});
  CHECK(floor_divide(lowest, -1).item() == lowest.item());
  CHECK(remainder(lowest, -1).item() == 0);
}

DEVICE_TEST("floor_divide, remainder and fmod of floats are Python's and C's") {
  const auto a = tensor<double>({7.5, -7.5, 7.5, 1, -1, 1, inf}, D{});
  const auto b = tensor<double>({2, 2, -2, 0.1, inf, 0, 2}, D{});
  CHECK(values(floor_divide(a, b)) == Values{3, -4, -4, 9, -1, inf, not_a_number});
  CHECK(values(remainder(a, b)) == Values{1.5, 0.5, -0.5, 0.09999999999999995, inf, not_a_number, not_a_number});
  CHECK(values(fmod(a, b)) == Values{1.5, -1.5, 1.5, 0.09999999999999995, -1, not_a_number, not_a_number});
  CHECK(values(1 / remainder(tensor<float>({4, -4}, D{}), tensor<float>({-2, 2}, D{}))) == Values{-inf, inf});
}

DEVICE_TEST("rounding") {
  for (const DType dtype : {DType::Float16, DType::Float32, DType::Float64}) {
    const auto x = host_tensor({-2.5, -0.25, 0.5, 1.5, 2.75, inf}, {6}, dtype).to(D{});
    CHECK(values(floor(x)) == Values{-3, -1, 0, 1, 2, inf});
    CHECK(values(ceil(x)) == Values{-2, 0, 1, 2, 3, inf});
    CHECK(values(round(x)) == Values{-2, 0, 0, 2, 3, inf});
    CHECK(values(trunc(x)) == Values{-2, 0, 0, 1, 2, inf});
    CHECK(values(frac(x)) == Values{-0.5, -0.25, 0.5, 0.5, 0.75, not_a_number});
  }
  CHECK(round(tensor<int64_t>((int64_t{1} << 62) + 1, D{})).item() == (int64_t{1} << 62) + 1);
  const auto x = tensor<double>({1234.567, 1e307}, D{});
  CHECK(values(round(x, {.decimals = 2})) == Values{1234.57, 1e307});
  CHECK(values(round(x, {.decimals = -2})) == Values{1200, 1e307});
  CHECK_FAILS(round(cast<float>(x), {.decimals = 39}), ValueError, "decimals must be from -38 to 38");
}

DEVICE_TEST("logic and selection") {
  const auto p = tensor<bool>({false, false, true, true}, D{});
  const auto q = tensor<float>({0, not_a_number, -0.0, 0.25}, D{});
  CHECK(values(logical_and(p, q)) == Values{0, 0, 0, 1});
  CHECK(values(p || q) == Values{0, 1, 1, 1});
  CHECK(values(logical_xor(p, q)) == Values{0, 1, 1, 0});
  CHECK(values(!q) == Values{1, 0, 1, 0});
  CHECK(values(~p) == Values{1, 1, 0, 0});
  CHECK(values(p && 256) == Values{0, 0, 1, 1});
  CHECK(values(where(p, q, -1)) == Values{-1, -1, 0, 0.25});
  CHECK(values(where(p[Slice{1, 3}].unsqueeze(1), tensor<int8_t>({1, 2}, D{}), tensor<Half>(0.5, D{}))) ==
        Values{0.5, 0.5, 1, 2});
  auto flags = tensor<uint8_t>({1, 6}, D{});
  flags <<= 1;
  flags |= 1;
  flags %= 5;
  CHECK(values(flags) == Values{3, 3});
  CHECK_FAILS(where(AnyTensor<D>(q), 1, 0), DTypeError, "where: the condition must be bool, got float32");
  CHECK_FAILS(AnyTensor<D>(q) & 1, DTypeError, "bitwise_and: not defined for float32");
}

DEVICE_TEST("minimum, maximum and clamp pass NaN on") {
  const auto x = tensor<float>({-inf, -1, not_a_number, 3}, D{});
  CHECK(values(minimum(x, 0)) == Values{-inf, -1, not_a_number, 0});
  CHECK(values(maximum(0, x)) == Values{0, 0, not_a_number, 3});
  CHECK(values(clamp(x, -2, 2)) == Values{-2, -1, not_a_number, 2});
  CHECK(values(clamp(x, 5, 4)) == Values{4, 4, not_a_number, 4});
  CHECK(values(clamp(x, not_a_number, 4)) == Values(4, Wide{not_a_number}));
  CHECK(values(clamp(x, {.max = 0.5})) == Values{-inf, -1, not_a_number, 0.5});
  CHECK(values(sign(x)) == Values{-1, -1, 0, 1});
  const auto integers = tensor<int64_t>({-5, std::numeric_limits<int64_t>::max()}, D{});
  CHECK(values(clamp(integers, {.min = 0.0})) == Values{0, 0x1p63L - 1});
  CHECK_FAILS(clamp(integers, {.min = 0.5}), ValueError, "clamp: the scalar 0.5 does not fit in int64");
  CHECK_FAILS(clamp(x, {}), ValueError, "give min, max or both");
}

DEVICE_TEST("lerp, addcmul and addcdiv") {
  const auto a = tensor<float>({1e8, 2}, D{});
  const auto b = tensor<float>({1, 4}, D{});
  CHECK(values(lerp(a, b, 1)) == values(b));
  CHECK(values(lerp(a, b, tensor<float>({0, 0.25}, D{}))) == Values{1e8, 2.5});
  CHECK(values(addcmul(b, b, 3)) == Values{4, 16});
  CHECK(values(addcmul(cast<int>(b), cast<int>(b), cast<int>(b), {.value = -2})) == Values{-1, -28});
  CHECK(values(addcdiv(b, 2, b, {.value = 0.5})) == Values{2, 4.25});
  CHECK_FAILS(addcmul(cast<int>(b), 1, 1, {.value = 0.5}), ValueError, "addcmul: the scalar 0.5 does not fit in int32");
}

DEVICE_TEST("tests for special values, and their replacement") {
  const auto x = tensor<Half>({1, inf, -inf, not_a_number}, D{});
  CHECK(values(isnan(x)) == Values{0, 0, 0, 1});
  CHECK(values(isinf(x)) == Values{0, 1, 1, 0});
  CHECK(values(isfinite(x)) == Values{1, 0, 0, 0});
  CHECK(values(nan_to_num(x)) == Values{1, 65504, -65504, 0});
  CHECK(values(nan_to_num(x, {.nan = 2, .posinf = 3})) == Values{1, 3, -65504, 2});
  CHECK(values(nan_to_num(tensor<uint64_t>({7}, D{}))) == Values{7});
  const auto z = tensor<std::complex<float>>({std::complex(1.0, -inf), std::complex(not_a_number, 2.0)}, D{});
  CHECK(values(isinf(z)) == Values{1, 0});
  CHECK(values(nan_to_num(z, {.neginf = -9})) == Values{Wide(1, -9), Wide(0, 2)});

  CHECK(values(isclose(x, x)) == Values{1, 1, 1, 0});
  CHECK(values(isclose(x, x, {.equal_nan = true})) == Values{1, 1, 1, 1});
  CHECK(values(isclose(x, inf)) == Values{0, 1, 0, 0});
  CHECK(values(isclose(tensor<double>({100.0009, 100.0011}, D{}), 100)) == Values{1, 0});
  CHECK(values(isclose(tensor<int>({(1 << 30) + 1, 1 << 30}, D{}), 1 << 30, {.rtol = 0, .atol = 0.5})) == Values{0, 1});
}

DEVICE_TEST("the parts of numbers") {
  const auto z = tensor<std::complex<double>>({std::complex(3.0, -4.0), 0, std::complex(0.0, 2e300)}, D{});
  CHECK(values(real(z)) == Values{3, 0, 0});
  CHECK(values(imag(z)) == Values{-4, 0, 2e300});
  CHECK(values(conj(z)) == Values{Wide(3, 4), 0, Wide(0, -2e300)});
  CHECK(distance(values(abs(z) / tensor<double>({5, 1, 2e300}, D{})), {1, 0, 1}) < 1e-15);
  CHECK(distance(values(sign(z)), {Wide(0.6, -0.8), 0, Wide(0, 1)}) < 1e-15);
  CHECK(distance(values(angle(z)), {-0.9272952180016122, 0, 1.5707963267948966}) < 1e-15);
  const auto x = tensor<int>({-2, 0}, D{});
  CHECK(values(imag(x)) == Values{0, 0});
  CHECK(values(conj(x)) == Values{-2, 0});
  CHECK(values(angle(x)) == Values{3.14159265F, 0});
  CHECK(values(reciprocal(x)) == Values{-0.5, inf});
}
