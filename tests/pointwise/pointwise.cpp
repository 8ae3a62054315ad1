#include <functional>

#include "support/testing.h"

namespace {

template <class A, class B>
using Sum = decltype(std::declval<A>() + std::declval<B>());

static_assert(std::same_as<Sum<Tensor<int8_t>, Tensor<uint8_t>>, Tensor<int16_t>>);
static_assert(std::same_as<Sum<Tensor<int64_t, Cuda>, Tensor<Half, Cuda>>, Tensor<Half, Cuda>>);
static_assert(std::same_as<Sum<Tensor<uint8_t>, int64_t>, Tensor<uint8_t>>);
static_assert(std::same_as<Sum<double, Tensor<Half>>, Tensor<Half>>);
static_assert(std::same_as<Sum<Tensor<int64_t>, double>, Tensor<float>>);
static_assert(std::same_as<Sum<Tensor<bool>, int>, Tensor<int64_t>>);
static_assert(std::same_as<Sum<Tensor<float>, std::complex<double>>, Tensor<std::complex<float>>>);
static_assert(std::same_as<Sum<Tensor<double>, std::complex<float>>, Tensor<std::complex<double>>>);
static_assert(std::same_as<Sum<Tensor<int>, AnyTensor<>>, AnyTensor<>>);
static_assert(std::same_as<decltype(Tensor<int>{} / Tensor<int>{}), Tensor<float>>);
static_assert(std::same_as<decltype(AnyTensor<Cuda>{} < 1), Tensor<bool, Cuda>>);

/// What an exact result becomes in `dtype`, if that is a bool or an integer.
Wide wrapped(Wide exact, DType dtype) {
  if (dtype >= DType::Float16) return exact;
  if (dtype == DType::Bool) return exact == Wide{0} ? 0 : 1;
  const long double period = std::ldexp(1.0L, static_cast<int>(8 * size_of(dtype)));
  const long double least = dtype >= DType::UInt8 ? 0 : -period / 2;
  long double value = std::fmod(exact.real(), period);
  if (value < least) value += period;
  return value - least >= period ? value - period : value;
}

/// Compares `apply` on tensors with `apply` on each pair of exact values.
template <class D, class Operator>
void check_against_loop(const AnyTensor<>& a, const AnyTensor<>& b, const Operator& apply) {
  INFO(a.dtype(), a.shape(), a.strides(), " with ", b.dtype(), b.shape(), b.strides());
  const AnyTensor<D> result = apply(mirror<D>(a), mirror<D>(b));
  REQUIRE(result.shape() == broadcast_shapes(a.shape(), b.shape()));
  const Values lefts = broadcast_values(a, result.shape());
  const Values rights = broadcast_values(b, result.shape());
  const Values actual = values(result);
  // Complex products and quotients take several roundings, and the rest one.
  const double tolerance = epsilon(result.dtype()) * (result.dtype() >= DType::Complex64 ? 3 : 0.5);
  int64_t wrong = 0;
  for (size_t index = 0; index < actual.size(); ++index) {
    Wide exact = apply(lefts[index].real(), rights[index].real());
    if constexpr (requires { apply(Wide{}, Wide{}); }) {
      if (lefts[index].imag() != 0 || rights[index].imag() != 0) exact = apply(lefts[index], rights[index]);
    }
    const Wide expected = wrapped(exact, result.dtype());
    const bool is_right = std::isfinite(std::abs(expected))
                              ? std::abs(actual[index] - expected) <= tolerance * 1.001 * std::abs(expected)
                              : !std::isfinite(std::abs(actual[index]));
    wrong += is_right ? 0 : 1;
  }
  REQUIRE(wrong == 0);
}

}  // namespace

DEVICE_TEST("arithmetic on every dtype") {
  Draw draw(4);
  for (const DType dtype : all_dtypes) {
    const auto a = host_tensor(draw.values(9000, dtype), {9000}, dtype);
    const auto b = host_tensor(draw.values(9000, dtype), {9000}, dtype);
    check_against_loop<D>(a, b, std::plus{});
    check_against_loop<D>(a, b, std::multiplies{});
    check_against_loop<D>(a, b, std::divides{});
    if (dtype == DType::Bool) continue;
    check_against_loop<D>(a, b, std::minus{});
    check_against_loop<D>(a, b, [](const auto& x, const auto&) { return -x; });
  }
}

DEVICE_TEST("comparisons on every dtype") {
  Draw draw(5);
  for (const DType dtype : all_dtypes) {
    const auto a = host_tensor(draw.values(90, dtype), {90, 1}, dtype);
    const auto b = a.transpose(0, 1);
    check_against_loop<D>(a, b, std::equal_to{});
    check_against_loop<D>(a, b, std::not_equal_to{});
    if (dtype >= DType::Complex64) continue;
    check_against_loop<D>(a, b, std::less{});
    check_against_loop<D>(a, b, std::less_equal{});
    check_against_loop<D>(a, b, std::greater{});
    check_against_loop<D>(a, b, std::greater_equal{});
  }
}

DEVICE_TEST("broadcasting over any strides and mixed dtypes") {
  const std::vector<std::pair<DType, DType>> pairs{
      {DType::Float32, DType::Float32}, {DType::UInt8, DType::UInt8},  {DType::Float16, DType::Float16},
      {DType::Float64, DType::Float64}, {DType::Int8, DType::Float64}, {DType::Complex128, DType::Float32},
      {DType::Bool, DType::Int16}};
  Draw draw(6);
  for (int round = 0; round < 700; ++round) {
    const auto [left, right] = pairs[round % pairs.size()];
    const Shape shape = draw.shape(5, 30000);
    const AnyTensor<> a = draw.strided(draw.narrower(shape), left);
    check_against_loop<D>(a, draw.strided(draw.narrower(shape), right), std::minus{});
  }
}

DEVICE_TEST("large results of broadcast operands alone") {
  constexpr int rows = 4099;
  for (const int columns : {4100, 4101}) {
    const auto table = arange<int>(rows, D{}).unsqueeze(1) * columns + arange<int>(columns, D{});
    CHECK(equal(table.view({-1}), arange<int>(rows * columns, D{})));
    const auto fused = eval(lazy(arange<int>(rows, D{}).unsqueeze(1)) * columns + arange<int16_t>(columns, D{}));
    CHECK(equal(fused, table));
    const auto padded = zeros<int>({rows * columns + 8}, D{});
    padded.narrow(0, 4, rows * columns).assign(3);
    CHECK(sum(padded).item() == 3 * rows * columns);
    CHECK(values(padded[Slice{.start = -5}]) == Values{3, 0, 0, 0, 0});
  }
}

DEVICE_TEST("scalars on either side") {
  for (const DType dtype : dtypes_from(DType::Int8, DType::Complex128)) {
    INFO(dtype);
    const auto x = host_tensor({1, 2, 4}, {3}, dtype).to(D{});
    CHECK((x + 1).dtype() == dtype);
    CHECK(values(x - 1) == Values{0, 1, 3});
    CHECK(values(8 - x) == Values{7, 6, 4});
    CHECK(values(3 * x) == Values{3, 6, 12});
    CHECK(values(2 / x) == Values{2, 1, 0.5});
  }
  const auto halves = arange<Half>(10, D{})[Slice{.start = 1}];
  CHECK(values(halves + 1) == Values{2, 3, 4, 5, 6, 7, 8, 9, 10});
  CHECK(values(tensor<Half>({0.125}, D{}) * 131072) == Values{16384});
  CHECK(values(tensor<int>({3}, D{}) * std::complex(0.0, 1.0)) == Values{Wide(0, 3)});
  CHECK((tensor<double>(1, D{}) * 0.1).item() == 0.1);
}

DEVICE_TEST("an integer scalar that does not fit") {
  const auto bytes = tensor<uint8_t>({0, 200}, D{});
  CHECK(values(bytes < 256) == Values{1, 1});
  CHECK(values(bytes > -1) == Values{1, 1});
  CHECK(values(456 == bytes) == Values{0, 0});
  CHECK(values(-1 >= bytes) == Values{0, 0});
  CHECK(values(bytes / 400) == Values{0, 0.5});
  CHECK(values(tensor<int64_t>({-1}, D{}) < std::numeric_limits<uint64_t>::max()) == Values{1});
  CHECK(values(tensor<Half>({inf, 0.1}, D{}) > 70000) == Values{1, 0});
  CHECK(values(tensor<Half>({inf, 0.1}, D{}) == 0.1) == Values{0, 1});
  CHECK_FAILS(bytes + 256, ValueError, "add: the scalar 256 does not fit in uint8");
  CHECK_FAILS(bytes *= -1, ValueError, "multiply: the scalar -1 does not fit in uint8");
}

DEVICE_TEST("extreme values") {
  constexpr int64_t most = std::numeric_limits<int64_t>::max();
  CHECK((tensor<int64_t>(most, D{}) + 1).item() == -most - 1);
  CHECK((-tensor<int64_t>(-most - 1, D{})).item() == -most - 1);
  CHECK((tensor<uint16_t>(65535, D{}) * 65535).item() == 1);
  const auto signed_ones = tensor<int64_t>({-1, most, most}, D{});
  const auto unsigned_ones = tensor<uint64_t>({~uint64_t{0}, uint64_t{most} + 1, most}, D{});
  CHECK(values(signed_ones < unsigned_ones) == Values{1, 1, 0});
  CHECK(values(unsigned_ones == signed_ones) == Values{0, 0, 1});
  const auto special = tensor<float>({not_a_number, inf, -0.0}, D{});
  CHECK(values(special == special) == Values{0, 1, 1});
  CHECK(values(1 / special) == Values{not_a_number, 0, -inf});
  const auto huge = tensor<std::complex<float>>(std::complex(1e30, 1e30), D{});
  CHECK(values(huge / huge) == Values{1});
  CHECK((tensor<float>(0x1p-140, D{}) * 0.5).item() == 0x1p-141F);
}

DEVICE_TEST("compound assignment writes through views") {
  const auto x = tensor<float>({{1, 2}, {3, 4}}, D{});
  x[0] += 1;
  x.select(1, 1) *= tensor<int>({2, 3}, D{});
  x -= tensor<double>({1, 0}, D{});
  x /= 2;
  CHECK(values(x) == Values{0.5, 3, 1, 6});
  CHECK_FAILS(x[0] += x, ShapeError, "add: a result of shape [2, 2] does not fit the target's shape [2]");
  CHECK_FAILS(AnyTensor<D>(cast<int>(x)) /= 2, DTypeError,
              "divide: a result of type float32 does not fit a target of type int32");
}

DEVICE_TEST("a result is laid out as its first whole operand") {
  const auto x = ones<float>({2, 3, 4}, D{}).permute({2, 0, 1});
  CHECK((x + 1).strides() == x.strides());
  CHECK((ones<float>({3}, D{}) + x).strides() == x.strides());
  CHECK((x.clone() + x).is_contiguous());
  CHECK((x.clone().flip(2) + 1).is_contiguous());
}

DEVICE_TEST("pointwise errors name the operation, the values and the rule") {
  CHECK_THROWS_WITH_AS((void)(zeros<float>({3, 4}, D{}) + zeros<float>({5, 4}, D{})),
                       "add: cannot broadcast [3, 4] with [5, 4]: sizes 3 and 5 differ in dimension 0", ShapeError);
  CHECK_FAILS(AnyTensor<D>(zeros<std::complex<float>>({0}, D{})) < 1, DTypeError, "less: not defined for complex64");
  CHECK_FAILS(-AnyTensor<D>(zeros<bool>({1}, D{})), DTypeError, "negate: not defined for bool");
}
