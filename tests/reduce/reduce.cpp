#include "support/lines.h"

static_assert(std::same_as<decltype(sum(Tensor<bool>{})), Tensor<int64_t>>);
static_assert(std::same_as<decltype(sum(Tensor<uint8_t>{})), Tensor<int64_t>>);
static_assert(std::same_as<decltype(sum(Tensor<uint32_t>{})), Tensor<uint64_t>>);
static_assert(std::same_as<decltype(sum(Tensor<Half, Cuda>{})), Tensor<Half, Cuda>>);
static_assert(std::same_as<decltype(mean(Tensor<int>{})), Tensor<double>>);
static_assert(std::same_as<decltype(mean(AnyTensor<>{})), AnyTensor<>>);
static_assert(std::same_as<decltype(amax(lazy(Tensor<int8_t>{}))), Tensor<int8_t>>);
static_assert(std::same_as<decltype(any(AnyTensor<Cuda>{})), Tensor<bool, Cuda>>);

namespace {

/// The values are small multiples of 1/4, so the totals are exact until they are rounded for the result.
template <class D>
void check_against_loop(const AnyTensor<>& x, const Dims& dims) {
  INFO(x.dtype(), x.shape(), x.strides(), " over ", dims);
  const Shape kept = kept_shape(x.shape(), dims);
  Values totals = for_each_line(lines_of(x, dims), total_of);
  const auto sums = sum(mirror<D>(x), {.dims = dims, .keepdim = true});
  REQUIRE(sums.shape() == kept);
  REQUIRE(values(sums) == values(host_tensor(totals, kept, sums.dtype())));
  if (x.numel() == 0) return;
  const int64_t count = x.numel() / kept.numel();
  for (Wide& total : totals) total /= static_cast<long double>(count);
  const auto means = mean(mirror<D>(x), {.dims = dims});
  REQUIRE(distance(values(means), totals) <= 100 * epsilon(means.dtype()));
}

/// The first position of NaN, or else of the extreme.
size_t place_of_extreme(const Values& line, bool is_largest) {
  size_t best = 0;
  for (size_t index = 1; index < line.size() && !std::isnan(line[best].real()); ++index) {
    const long double value = line[index].real();
    if (std::isnan(value) || (is_largest ? value > line[best].real() : value < line[best].real())) best = index;
  }
  return best;
}

template <class D>
void check_extremes(const AnyTensor<>& x, std::optional<int64_t> dim, bool is_largest) {
  INFO(x.dtype(), x.shape(), x.strides(), " along ", dim.value_or(-9));
  const Dims dims = dim ? Dims{*dim} : Dims{};
  const std::vector<Values> lines = lines_of(x, dims);
  const Values expected =
      for_each_line(lines, [&](const Values& line) { return line[place_of_extreme(line, is_largest)]; });
  const auto on_device = mirror<D>(x);
  const auto found = is_largest ? max(on_device, {dim, true}) : min(on_device, {dim, true});
  REQUIRE(found.indices.shape() == kept_shape(x.shape(), dims));
  REQUIRE(values(found.values) == expected);
  const Values places = for_each_line(
      lines, [&](const Values& line) { return Wide(static_cast<long double>(place_of_extreme(line, is_largest))); });
  REQUIRE(values(found.indices) == places);
  REQUIRE(values(is_largest ? argmax(on_device, {dim}) : argmin(on_device, {dim})) == places);
  REQUIRE(values(is_largest ? amax(on_device, {dims}) : amin(on_device, {dims})) == expected);
}

}  // namespace

DEVICE_TEST("sum and mean over any dimensions, strides and dtypes") {
  Draw draw(7);
  for (int round = 0; round < 900; ++round) {
    const Shape shape = draw.shape(4, 40000);
    check_against_loop<D>(draw_tensor(draw, shape, all_dtypes[round % all_dtypes.size()]), draw_dims(draw, shape));
  }
}

DEVICE_TEST("long and skinny reductions") {
  Draw draw(8);
  for (const Shape& shape : {Shape{100001, 3}, Shape{3, 100000}, Shape{9000, 40}, Shape{2, 50000, 4}}) {
    for (const DType dtype : {DType::Float32, DType::Int8, DType::BFloat16}) {
      const auto x = host_tensor(draw.values(shape.numel(), dtype), shape, dtype);
      for (const Dims& dims : {Dims{}, Dims{0}, Dims{1}}) {
        check_against_loop<D>(x, dims);
        check_against_loop<D>(x.flip(0).flip(-1), dims);
      }
    }
  }
}

GPU_TEST("very many short lines, in rows and in columns") {
  Draw draw(9);
  constexpr int64_t many = 1 << 18;
  const auto check = [&](const Shape& shape, int64_t dim, DType dtype) {
    const AnyTensor<> x = host_tensor(draw.values(shape.numel(), dtype), shape, dtype);
    for (const AnyTensor<>& view : {x, x.flip(0).flip(1)}) {
      check_against_loop<Cuda>(view, {dim});
      check_extremes<Cuda>(view, dim, true);
    }
  };
  check({many + 1, 3}, 1, DType::Float32);
  check({many + 1, 4}, 1, DType::Int8);
  check({many, 1}, 1, DType::Float64);
  check({2, many + 4}, 0, DType::BFloat16);
  check({8, many + 1}, 0, DType::Float32);
  check({9, many}, 0, DType::Float32);

  const auto lines = arange<int64_t>(many + 4, Cuda{});
  CHECK(equal(sum(lazy(lines) * tensor<int64_t>({{1}, {2}, {4}}, Cuda{}), {.dims = {0}}), lines * 7));
}

DEVICE_TEST("sums keep their precision") {
  CHECK(mean(ones<Half>({70000}, D{})).item() == 1);
  CHECK(sum(ones<BFloat16>({1000}, D{})).item() == 1000);
  constexpr int count = 1 << 23;
  const auto tenths = full<float>({count, 2}, 0.1, D{});
  constexpr double exact = count * double{0.1F};
  CHECK(distance(values(sum(tenths)), {2 * exact}) < 2 * exact * 4e-6);
  CHECK(distance(values(sum(tenths, {.dims = {0}})), {exact, exact}) < exact * 4e-6);
  CHECK(mean(full<int64_t>({4}, int64_t{1} << 62, D{})).item() == 0x1p62);
  CHECK(sum(full<int32_t>({4}, 1 << 30, D{})).item() == int64_t{1} << 32);
}

DEVICE_TEST("sums repeat bit for bit") {
  Generator generator{9};
  const auto x = randn<float>({3000, 700}, generator, D{});
  for (const Dims& dims : {Dims{}, Dims{0}, Dims{1}}) {
    const auto first = sum(x, {.dims = dims}).to_vector();
    for (int round = 0; round < 3; ++round) CHECK(sum(x, {.dims = dims}).to_vector() == first);
  }
}

DEVICE_TEST("reductions of nothing, of one number and of NaN") {
  const auto none = empty<float>({2, 0}, D{});
  CHECK(values(sum(none, {.dims = {-1}})) == Values{0, 0});
  CHECK(values(mean(none)) == Values{not_a_number});
  CHECK(std::isnan(mean(cast<std::complex<float>>(none)).item().imag()));
  CHECK(sum(none, {.dims = {0}}).shape() == Shape{0});
  CHECK(sum(tensor<int>(5, D{}), {.dims = {0}}).item() == 5);
  CHECK(values(sum(tensor<double>({{1, not_a_number}, {inf, 1}}, D{}), {.dims = {1}})) == Values{not_a_number, inf});
  CHECK_FAILS(sum(none, {.dims = {2}}), IndexError, "sum: dimension 2 is out of range");
  CHECK_FAILS(mean(none, {.dims = {1, -1}}), ValueError, "mean: [1, -1] names dimension 1 twice");
}

DEVICE_TEST("sums and products neither overflow nor cancel on the way") {
  CHECK(sum(tensor<float>({3e38F, 3e38F, -3e38F}, D{})).item() == 3e38F);
  CHECK(mean(full<float>({1000}, 3e38F, D{})).item() == 3e38F);
  CHECK(sum(tensor<float>({1e8F, 1, -1e8F}, D{})).item() == 1);
  CHECK(sum(tensor<double>({1e308, 1e308, -1e308}, D{})).item() == 1e308);
  CHECK(mean(full<double>({1024}, 1e308, D{})).item() == 1e308);
  CHECK(sum(tensor<double>({1e16, 1, -1e16}, D{})).item() == 1);
  CHECK(values(sum(tensor<double>({{1e308, 1e308}, {inf, -inf}}, D{}), {.dims = {1}})) == Values{inf, not_a_number});
  CHECK(sum(full<double>({1000000}, 0.1, D{})).item() == 100000);
  const auto factors = full<float>({2, 500}, 0x1p100F, D{});
  factors[1].assign(0x1p-100F);
  CHECK(prod(factors).item() == 1);
  CHECK(values(prod(factors, {.dims = {1}})) == Values{inf, 0});
  CHECK(prod(tensor<double>({0x1p1000, 0x1p1000, -0x1p-1070, 0x1p-929}, D{})).item() == -2);
  CHECK(prod(tensor<double>({1e300, 1e300, 1e300, 0}, D{})).item() == 0);
}

DEVICE_TEST("prod, all, any and count_nonzero over any dimensions, strides and dtypes") {
  Draw draw(90);
  for (int round = 0; round < 45; ++round) {
    const DType dtype = all_dtypes[round % all_dtypes.size()];
    const Shape shape = draw.shape(3, 3000);
    const Dims dims = draw_dims(draw, shape);
    // Mostly ones, so that every product is exact.
    Values elements(shape.numel(), Wide{1});
    for (int change = 0; change < 12 && !elements.empty(); ++change) {
      const Wide unit = dtype >= DType::Complex64 ? Wide{0, 1} : Wide{dtype >= DType::Float16 ? -1.0L : 1.0L};
      elements[draw.bits() % elements.size()] = unit * static_cast<long double>(change > 0 ? 2 : round % 2);
    }
    const AnyTensor<> x = draw.strided(elements, shape, dtype);
    INFO(dtype, shape, x.strides(), " over ", dims);
    const std::vector<Values> lines = lines_of(x, dims);
    const auto count = [](const Values& line) {
      return Wide(static_cast<long double>(std::ssize(line) - std::ranges::count(line, Wide{})));
    };
    REQUIRE(values(prod(mirror<D>(x), {dims})) == for_each_line(lines, [](const Values& line) {
              return std::accumulate(line.begin(), line.end(), Wide{1}, std::multiplies());
            }));
    if (round % 3 == 0) REQUIRE(values(count_nonzero(mirror<D>(x), {dims})) == for_each_line(lines, count));
    if (round % 3 == 1) {
      REQUIRE(values(all(mirror<D>(x), {dims})) ==
              for_each_line(lines, [&](const Values& line) { return count(line) == Wide(line.size()) ? 1 : 0; }));
    }
    if (round % 3 == 2) {
      REQUIRE(values(any(mirror<D>(x), {dims})) ==
              for_each_line(lines, [&](const Values& line) { return count(line) != Wide{} ? 1 : 0; }));
    }
  }
  const auto none = empty<float>({2, 0}, D{});
  CHECK(values(prod(none, {.dims = {1}})) == Values{1, 1});
  CHECK(all(none).item());
  CHECK(!any(none).item());
  CHECK(any(tensor<double>({0, not_a_number}, D{})).item());
  CHECK(prod(full<int8_t>({9}, -128, D{})).item() == std::numeric_limits<int64_t>::min());
}

DEVICE_TEST("products of long rows, whose parts may leave the range") {
  Draw draw(94);
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    for (const int reach : {1, 20, dtype == DType::Float32 ? 125 : 1020}) {
      for (const int64_t length : {25, 255, 257, 1001, 70001}) {
        CAPTURE(reach);
        CAPTURE(length);
        // Each power of two has its reciprocal in the other half. The 3 shows any bits that an underflow takes.
        Values row(length, Wide{3});
        for (int64_t place = 0; place < length / 2; ++place) {
          const auto exponent = static_cast<int>(draw.integer(0, reach));
          row[place] = -std::ldexp(1.0L, exponent);
          row[length - 1 - place] = -std::ldexp(1.0L, -exponent);
        }
        const auto product = [&] { return values(prod(mirror<D>(host_tensor(row, {length}, dtype)))); };
        REQUIRE(product() == Values{3});
        std::ranges::reverse(row);
        REQUIRE(product() == Values{3});
        for (const double special : {0.0, inf, not_a_number}) {
          row[length / 2] = special;
          REQUIRE(product() == Values{special});
        }
      }
    }
  }
  // Here each 32nd element takes its product among the subnormal numbers, and back.
  const auto x = ones<double>({128}, D{});
  const double full_of_bits = 1 + 0x1p-52;
  x[0].assign(full_of_bits * 0x1p-1000);
  x[32].assign(0x1p-60);
  x[64].assign(0x1p1000);
  x[96].assign(0x1p60);
  CHECK(prod(x).item() == full_of_bits);
}

DEVICE_TEST("all, any and count_nonzero see one element at any place of a row") {
  for (const int64_t length : {23, 24, 63, 64, 65, 200, 1025}) {
    CAPTURE(length);
    // The last row has no true element, and its neighbours in memory are true.
    const auto places = arange<int64_t>(length + 2, D{}) - 1;
    const auto rows = arange<int64_t>(length + 1, D{}).unsqueeze(1);
    const Tensor<bool, D> wider = (rows == places) | (places < 0) | (places == length);
    const Tensor<bool, D> others = !wider;
    const auto marks = wider.narrow(1, 1, length);
    Values expected(length + 1, Wide{1});
    expected.back() = 0;
    CHECK(values(any(marks, {.dim = 1})) == expected);
    CHECK(values(count_nonzero(marks, {.dim = 1})) == expected);
    CHECK(values(any(lazy(rows) == places.narrow(0, 1, length), {.dim = 1})) == expected);
    CHECK(values(!all(others.narrow(1, 1, length), {.dim = 1})) == expected);
  }
  const auto marks = zeros<bool>({300001}, D{});
  CHECK(!any(marks).item());
  marks[300000].assign(true);
  CHECK(any(marks).item());
  CHECK(!all(!marks).item());
  CHECK(count_nonzero(!marks).item() == 300000);
}

DEVICE_TEST("sums of products and of narrow types, in rows of any length and stride") {
  Draw draw(95);
  for (const int64_t length : {23, 24, 31, 33, 1000, 1025, 70001}) {
    const Shape shape{3, length};
    for (const DType dtype : {DType::Float16, DType::BFloat16, DType::Int32})
      check_against_loop<D>(draw.strided(shape, dtype), {1});
    for (const DType dtype : {DType::Float32, DType::Float64, DType::Int32}) {
      const AnyTensor<> a = host_tensor(draw.values(shape.numel(), dtype), shape, dtype);
      const auto check = [&](const auto& product, const AnyTensor<>& b) {
        INFO(dtype, shape, " by ", b.shape(), b.strides());
        Values terms = values(a);
        std::ranges::transform(terms, broadcast_values(b, shape), terms.begin(), std::multiplies());
        const Values totals = for_each_line(lines_of(host_tensor(terms, shape, DType::Float64), {1}), total_of);
        REQUIRE(values(sum(product, {.dim = 1})) == rounded_to(dtype, totals));
      };
      const auto x = lazy(mirror<D>(a));
      check(x * x, a);
      check(x * 3, host_tensor({3}, {}, dtype));
      for (const Shape& other : {shape, Shape{length}, Shape{3, 1}}) {
        const AnyTensor<> b = draw.strided(other, dtype);
        check(mirror<D>(b) * x, b);
      }
    }
  }
}

DEVICE_TEST("extremes and their first positions for any dimension, strides and dtype") {
  Draw draw(91);
  for (int round = 0; round < 52; ++round) {
    const Shape shape = draw_full_shape(draw, 3, 20000);
    const AnyTensor<> x = draw_tensor(draw, shape, ordered_dtypes[round % ordered_dtypes.size()]);
    const int64_t dim = draw.integer(-1, shape.size() - 1);
    check_extremes<D>(x, dim < 0 ? std::nullopt : std::optional(dim), round % 2 == 0);
  }
}

DEVICE_TEST("extremes of long, skinny and misaligned lines") {
  Draw draw(92);
  for (const Shape& shape : skinny_shapes) {
    Values elements = draw.fractions(shape.numel(), DType::Float32);
    for (const double special : {inf, inf, -inf, not_a_number, not_a_number})
      elements[draw.bits() % elements.size()] = special;
    const AnyTensor<> x = host_tensor(elements, shape, DType::Float32);
    for (const std::optional<int64_t> dim : {std::optional<int64_t>(), {0}, {1}}) {
      check_extremes<D>(x, dim, true);
      check_extremes<D>(x.flip(0).slice(1, {.start = 1}), dim, true);
    }
  }
  for (const int64_t place : {0, 1, 2, 3, 96, 97, 98, 99}) {
    const auto x = zeros<float>({101}, D{}).narrow(0, 1, 100);
    x[place].assign(1);
    x[99].assign(1);
    CHECK(argmax(x).item() == place);
  }
}

DEVICE_TEST("extremes of negative numbers, infinities, ties, NaN and nothing") {
  CHECK(max(tensor<int>({-5, -2, -9}, D{})).values.item() == -2);
  CHECK(amax(tensor<float>({-5, -2, -9}, D{})).item() == -2);
  CHECK(min(tensor<float>({inf, inf}, D{})).values.item() == inf);
  CHECK(argmax(tensor<float>({-inf, -inf}, D{})).item() == 0);
  CHECK(argmax(tensor<float>({1, 4, 4}, D{})).item() == 1);
  const auto [value, index] = max(tensor<float>({1, not_a_number, 4}, D{}));
  CHECK(std::isnan(value.item()));
  CHECK(index.item() == 1);
  CHECK(argmin(tensor<float>({1, not_a_number, -4}, D{})).item() == 1);
  CHECK(amax(tensor<uint64_t>({1, ~uint64_t{0}}, D{})).item() == ~uint64_t{0});
  CHECK(amax(tensor<uint32_t>({1, ~0U}, D{})).item() == ~0U);
  CHECK(argmax(tensor<float>(3, D{}), {.dim = 0}).item() == 0);
  CHECK(amax(empty<float>({0, 3}, D{}), {.dims = {1}}).shape() == Shape{0});
  CHECK_FAILS(argmax(empty<float>({0, 3}, D{})), ShapeError,
              "argmax: there is nothing to choose from in the shape [0, 3]");
  CHECK_FAILS(amin(AnyTensor<D>(zeros<std::complex<float>>({1}, D{}))), DTypeError,
              "amin: the elements must be Ordered");
}

DEVICE_TEST("reductions of expressions with broadcast, transposed and mixed operands") {
  Draw draw(93);
  for (int round = 0; round < 60; ++round) {
    const Shape shape = round < 10 ? skinny_shapes[round / 2] : draw.shape(3, 30000);
    const Dims dims = round < 10 ? Dims{round % 2} : draw_dims(draw, shape);
    const AnyTensor<> a = draw.strided(round % 3 == 0 ? draw.narrower(shape) : shape, DType::Float32);
    const AnyTensor<> b =
        draw.strided(round % 3 == 1 ? draw.narrower(shape) : shape, round % 4 == 0 ? DType::Int8 : DType::Float32);
    INFO(a.shape(), a.strides(), b.shape(), b.strides(), " over ", dims);
    Values squares = broadcast_values(a, shape);
    std::ranges::transform(squares, broadcast_values(b, shape), squares.begin(),
                           [](Wide x, Wide y) { return (x - y) * (x - y); });
    const auto gap = lazy(mirror<D>(a)) - mirror<D>(b);
    REQUIRE(values(sum(gap * gap, {dims})) ==
            rounded_to(DType::Float32,
                       for_each_line(lines_of(host_tensor(squares, shape, DType::Float64), dims), total_of)));
  }
  // As a tensor, this would take 4 GiB.
  const auto steps = arange<float>(32768, D{});
  CHECK(count_nonzero(lazy(steps) < steps.unsqueeze(1)).item() == 32768 * 32767 / 2);
}

DEVICE_TEST("equal and allclose") {
  const auto x = tensor<float>({1, 2, 3}, D{});
  CHECK(equal(x, cast<int>(x)));
  CHECK(equal(lazy(x) * 2, x + x));
  CHECK(!equal(x, x.flip(0)));
  CHECK(!equal(x, x.unsqueeze(0)));
  CHECK(equal(x.narrow(0, 0, 0), x.narrow(0, 1, 0)));
  CHECK(allclose(x, x.unsqueeze(0) * 1.000001));
  CHECK(!allclose(x, x + 0.001));
  CHECK(allclose(x, x + 0.001, {.atol = 0.002}));
  const auto nans = x * not_a_number;
  CHECK(!equal(nans, nans));
  CHECK(allclose(nans, nans, {.equal_nan = true}));
  CHECK_FAILS(allclose(x, x.narrow(0, 0, 2)), ShapeError, "allclose: cannot broadcast");
}

GPU_TEST("reductions, scans and indices past 2^31 elements") {
  constexpr int64_t last = (int64_t{1} << 31) + 1;
  const auto x = zeros<uint8_t>({last + 1}, Cuda{});
  x[last].assign(1);
  CHECK(argmax(x).item() == last);
  CHECK(nonzero(x).item() == last);
  CHECK(take(x, tensor<int64_t>({last}, Cuda{})).item() == 1);
  CHECK(argmax(index_select(x.view({2, -1}), 0, tensor<int64_t>({1, 0}, Cuda{}))).item() == last / 2);
  CHECK(argmax(cat({x.narrow(0, 0, 5), x})).item() == last + 5);
  x.assign(1);
  CHECK(sum(x).item() == last + 1);
  CHECK(cumsum(x).at({last}) == last + 1);
}
