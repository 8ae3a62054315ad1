#include "support/testing.h"

static_assert(std::same_as<decltype(lazy(Tensor<int>{}) * 0.5), Expr<float>>);
static_assert(std::same_as<decltype(Tensor<Half, Cuda>{} < lazy(Tensor<Half, Cuda>{})), Expr<bool, Cuda>>);
static_assert(std::same_as<decltype(lazy(Tensor<int>{}) + AnyTensor<>{}), AnyExpr<>>);
static_assert(std::same_as<decltype(eval(lazy(AnyTensor<>{}))), AnyTensor<>>);
static_assert(std::is_convertible_v<Expr<int>, Tensor<int>> && std::is_convertible_v<Expr<int>, AnyTensor<>>);
static_assert(!std::is_convertible_v<Expr<int>, Tensor<float>> && !std::is_convertible_v<AnyExpr<>, Tensor<float>>);

DEVICE_TEST("a fused expression over any strides, broadcasts and dtypes") {
  Draw draw(22);
  for (int round = 0; round < 200; ++round) {
    const Shape shape = draw.shape(4, 30000);
    const auto a = draw.strided(shape, round % 2 == 0 ? DType::Float32 : DType::Float16);
    const auto b = draw.strided(draw.narrower(shape), DType::Int8);
    const auto c = draw.strided(draw.narrower(shape), DType::Float32);
    INFO(shape, a.strides(), b.shape(), b.strides(), c.shape(), c.strides());
    const auto product = lazy(mirror<D>(a)) * mirror<D>(b);
    const auto [chosen, is_large] =
        eval(where(product > mirror<D>(c), product, mirror<D>(c) * 2) - 1, abs(product) > 100);

    const Values as = values(a);
    const Values bs = broadcast_values(b, shape);
    const Values cs = broadcast_values(c, shape);
    Values expected_chosen;
    Values expected_large;
    for (size_t index = 0; index < as.size(); ++index) {
      const long double exact = as[index].real() * bs[index].real();  // a product of halves is not rounded to Half
      expected_chosen.emplace_back((exact > cs[index].real() ? exact : 2 * cs[index].real()) - 1);
      expected_large.emplace_back(std::abs(exact) > 100);
    }
    REQUIRE(chosen.dtype() == DType::Float32);
    REQUIRE(values(chosen) == expected_chosen);
    REQUIRE(values(is_large) == expected_large);
  }
}

DEVICE_TEST("an expression owns its operands, and reads them when it is evaluated") {
  const auto x = tensor<float>({1, 2}, D{});
  const auto later = lazy(x) * tensor<float>({10, 100}, D{}) + 1;
  CHECK(later.shape() == Shape{2});
  x += 1;
  const Tensor<float, D> first = later;
  CHECK(values(first) == Values{21, 301});
  CHECK(sum(later).item() == 322);
  CHECK(mean(later, {.dims = {0}}).item() == 161);
  CHECK(values(eval(cast<uint8_t>(later) / 2)) == Values{10.5, 127.5});
  CHECK(eval(lazy(x)).data() != x.data());
  CHECK(values(zeros<int>({2}).assign(later)) == Values{21, 301});
}

DEVICE_TEST("several expressions of different shapes") {
  const auto row = lazy(tensor<int>({1, 2}, D{})) * 2;
  const auto [grid, same, again, none] =
      eval(row + tensor<int>({{10}, {20}}, D{}), row, row, lazy(empty<Half>({0}, D{})));
  CHECK(values(grid) == Values{12, 14, 22, 24});
  CHECK(values(same) == Values{2, 4});
  CHECK(values(again) == Values{2, 4});
  CHECK(same.data() != again.data());
  CHECK(none.numel() == 0);
}

DEVICE_TEST("expressions are assigned in place, also over their own operands") {
  const auto x = arange<double>(10000, D{}).view({100, 100});
  const double* storage = x.data();
  x.assign(lazy(x) * 2 - x.transpose(0, 1));
  x -= lazy(x[0]) + x;
  CHECK(x.data() == storage);
  Values expected;
  for (int index = 0; index < 10000; ++index) expected.emplace_back(98 * (index % 100));
  CHECK(values(x) == expected);
  CHECK_FAILS(x[0].assign(lazy(x) + 1), ShapeError, "does not fit the target's shape");
}

DEVICE_TEST("a shared subexpression is computed once") {
  // As a tree this would have 2^60 nodes.
  auto doubled = lazy(tensor<double>({1, -3}, D{}));
  for (int level = 0; level < 60; ++level) doubled = doubled + doubled;
  CHECK(values(eval(doubled)) == Values{0x1p60, -0x3p60});
}

DEVICE_TEST("an expression is checked as it is built") {
  const auto x = lazy(zeros<uint8_t>({3}, D{}));
  CHECK_FAILS(x + zeros<float>({2}, D{}), ShapeError, "add: cannot broadcast [3] with [2]");
  CHECK_FAILS(x * 300, ValueError, "multiply: the scalar 300 does not fit in uint8");
  CHECK_FAILS(erf(lazy(AnyTensor<D>(zeros<std::complex<float>>({1}, D{})))), DTypeError,
              "erf: not defined for complex64");
}

DEVICE_TEST("an expression past the limits of one pass is split") {
  const auto rows = arange<double>(200, D{}).view({100, 2});
  auto chain = lazy(rows[0]);
  for (int row = 1; row < 100; ++row) chain = chain + rows[row];
  CHECK(values(eval(chain)) == Values{9900, 10000});
  for (int operation = 0; operation < 700; ++operation) chain = chain + 1;
  const auto [total, negated] = eval(chain, -lazy(rows[0]));
  CHECK(values(total) == Values{10600, 10700});
  CHECK(values(negated) == Values{0, -1});
  CHECK(sum(chain).item() == 21300);
}

HOST_TEST("a very long chain is evaluated and released with little stack") {
  auto chain = lazy(tensor<int>({0, 1}));
  for (int operation = 0; operation < 50000; ++operation) chain = chain + 1;
  CHECK(values(eval(chain)) == Values{50000, 50001});
}
