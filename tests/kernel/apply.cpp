#include "support/testing.h"

/// The same statements as a string for the GPU and as a callable for the CPU.
#define CODE(parameters, ...) code_for<D>(#__VA_ARGS__, [] parameters { __VA_ARGS__; })

namespace {

template <class D, class Callable>
auto code_for(const char* text, Callable callable) {
  if constexpr (std::same_as<D, Cuda>) {
    return text;
  } else {
    return callable;
  }
}

template <class T, class D>
void check_element_type() {
  INFO(dtype_of<T>);
  const auto x = tensor<T>({0, 1, 1}, D{});
  apply2(x, tensor<T>({1, 1, 0}, D{}), CODE((auto& x, auto& y), x = x == y ? x - y : x + y));
  CHECK(values(x) == Values{1, 0, 1});
}

}  // namespace

DEVICE_TEST("apply takes every element type") {
  [&]<int... index>(std::integer_sequence<int, index...>) {
    (check_element_type<element_of<static_cast<DType>(index)>, D>(), ...);
  }(std::make_integer_sequence<int, 15>{});
}

DEVICE_TEST("apply over any strides, with broadcasting") {
  Draw draw(23);
  for (int round = 0; round < 200; ++round) {
    const Shape shape = draw.shape(4, 70000);
    const auto a = draw.strided(shape, DType::Float32);
    const auto b = draw.strided(round % 2 == 0 ? shape : draw.narrower(shape), DType::Float16);
    const auto c = draw.strided(shape, DType::Int16);
    INFO(shape, a.strides(), b.shape(), b.strides(), c.strides());
    Values expected_x = values(a);
    Values expected_z = values(c);
    const Values bs = broadcast_values(b, shape);
    for (size_t index = 0; index < bs.size(); ++index) {
      expected_x[index] = expected_x[index] * bs[index] + expected_z[index];
      if (bs[index].real() > 0) expected_z[index] = 7;
    }
    const auto first = get<float>(mirror<D>(a));
    const auto third = get<int16_t>(mirror<D>(c));
    apply3(first, get<Half>(mirror<D>(b)), third,
           CODE((float& x, float& y, int16_t& z), x = x * y + z; if (y > 0) z = 7));
    REQUIRE(values(first) == expected_x);
    REQUIRE(values(third) == expected_z);
  }
}

DEVICE_TEST("apply sees half types as float, and runs once for each element") {
  const auto halves = tensor<BFloat16>({256, 3}, D{});
  apply1(halves, CODE((float& x), x = (x + 1) - x + sizeof(x)));
  CHECK(values(halves) == Values{5, 5});
  // This would never end for a zero, such as might stand in past the last element.
  const auto starts = tensor<int>({1, 6, 27}, D{});
  apply1(starts, CODE((int& x), int steps = 0; for (; x != 1; ++steps) x = x % 2 == 0 ? x / 2 : 3 * x + 1; x = steps));
  CHECK(values(starts) == Values{0, 8, 111});
}

DEVICE_TEST("apply reads overlapping operands as they were") {
  const auto line = arange<int>(5000, D{});
  apply2(line[Slice{.start = 1}], line[Slice{.stop = -1}], CODE((int& x, int& y), x -= y));
  CHECK(sum(line).item() == 4999);
  const auto pairs = tensor<int>({{1, 2}, {3, 4}}, D{});
  apply2(pairs.select(1, 0), pairs.select(1, 1), CODE((int& x, int& y), const int old = x; x = y; y = old));
  CHECK(values(pairs) == Values{2, 1, 4, 3});
  apply2(pairs, pairs, CODE((int& x, int& y), x = 10; x += y));
  CHECK(values(pairs) == Values{12, 11, 14, 13});
}

DEVICE_TEST("apply refuses to assign an operand that repeats, and then writes nothing") {
  const auto grid = zeros<float>({2, 3}, D{});
  const auto row = zeros<float>({3}, D{});
  CHECK_FAILS(apply2(grid, row, CODE((float& x, float& y), x = 1; y = 1)), ValueError, "apply2: cannot write to y");
  CHECK_FAILS(apply1(row.expand({2, 3}), CODE((float& x), x = 1)), ValueError, "apply1: cannot write to x");
  CHECK_FAILS(apply2(row, grid, CODE((float& x, float& y), x = y)), ShapeError,
              "y has the shape [2, 3], which does not broadcast to x's [3]");
  CHECK(sum(grid + row).item() == 0);
  apply2(row.expand({2, 3}), grid, CODE((float& x, float& y), y = x + 1));
  CHECK(sum(grid).item() == 6);
}

HOST_TEST("a mutable callable runs on one thread, and exceptions pass through") {
  const auto x = zeros<int64_t>({300000});
  apply1(x, [next = int64_t{0}](int64_t& element) mutable { element = next++; });
  CHECK(sum(sorted(x) == arange<int64_t>(300000)).item() == 300000);
  CHECK_THROWS_AS(apply1(x,
                         [](int64_t element) {
                           if (element == 200000) throw std::out_of_range("mine");
                         }),
                  std::out_of_range);
}

GPU_TEST("named scalars keep their types") {
  const AnyTensor<Cuda> x = ones<double>({3}, Cuda{});
  for (const int count : {1, 2}) {
    apply1(x, "x = x * alpha + count / 2 + sizeof(alpha)  // a last comment", {{"alpha", 0.5F}, {"count", count}});
  }
  CHECK(values(x) == Values(3, Wide{7.25}));
  const auto z = tensor<std::complex<float>>({std::complex(3.0, 4.0)}, Cuda{});
  apply1(z, "x = conj(x) * turn + abs(x); if (x.imag() < INFINITY) return; x = 0",
         {{"turn", std::complex(0.0F, 1.0F)}});
  CHECK(values(z) == Values{Wide(9, 3)});
  CHECK_FAILS(apply1(x, "", {{"a) {} //", 1}}), ValueError, "is not an identifier");
  CHECK_FAILS(apply1(x, "", {{"x", 1}}), ValueError, "'x' is already taken");
  CHECK_FAILS(apply1(x, "", {{"a", 1}, {"a", 2}}), ValueError, "'a' is already taken");
}

GPU_TEST("bad statements throw with their own line numbers, and the next call works") {
  const auto x = ones<float>({3}, Cuda{});
  CHECK_FAILS(apply1(x, "x = 1;\nx = oops;"), CompileError, "apply1(2): error: identifier \"oops\" is undefined");
  CHECK_FAILS(apply1(empty<float>({0}, Cuda{}), "x ="), CompileError, "error");
  apply1(x, "");
  apply1(x, "x = x < 0 ? 0 : x + 1");
  CHECK(values(x) == Values{2, 2, 2});
}
