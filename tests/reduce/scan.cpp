#include "support/lines.h"

static_assert(std::same_as<decltype(cumsum(Tensor<bool>{})), Tensor<int64_t>>);
static_assert(std::same_as<decltype(cummax(lazy(Tensor<Half>{})).values), Tensor<Half>>);

namespace {

/// The values are small multiples of 1/4, so the totals are exact until they are rounded for the result.
template <class D>
void check_cumsum(const AnyTensor<>& x, int64_t dim) {
  INFO(x.dtype(), x.shape(), x.strides(), " along ", dim);
  const auto sums = cumsum(mirror<D>(x), {dim});
  REQUIRE(sums.shape() == x.shape());
  REQUIRE(sums.is_contiguous());
  Values expected;
  Values found;
  for (const Values& line : lines_of(x, {dim}))
    std::partial_sum(line.begin(), line.end(), std::back_inserter(expected));
  for (const Values& line : lines_of(sums, {dim})) found.insert(found.end(), line.begin(), line.end());
  REQUIRE(found == rounded_to(sums.dtype(), expected));
}

template <class D>
void check_running_extremes(const AnyTensor<>& x, int64_t dim, bool is_largest) {
  INFO(x.dtype(), x.shape(), x.strides(), " along ", dim);
  const auto found = is_largest ? cummax(mirror<D>(x), {dim}) : cummin(mirror<D>(x), {dim});
  std::vector<Values> extremes = lines_of(x, {dim});
  std::vector<Values> places = extremes;
  for (size_t line = 0; line < extremes.size(); ++line) {
    for (size_t index = 0, best = 0; index < extremes[line].size(); ++index) {
      const long double value = extremes[line][index].real();
      const long double record = extremes[line][best].real();
      if (std::isnan(value) || (is_largest ? value >= record : value <= record)) best = index;
      extremes[line][index] = extremes[line][best];
      places[line][index] = static_cast<long double>(best);
    }
  }
  REQUIRE((lines_of(found.values, {dim}) == extremes));
  REQUIRE((lines_of(found.indices, {dim}) == places));
}

}  // namespace

DEVICE_TEST("cumsum for any dimension, strides and dtype") {
  Draw draw(110);
  for (int round = 0; round < 75; ++round) {
    const Shape shape = draw_full_shape(draw, 4, 30000);
    check_cumsum<D>(draw_tensor(draw, shape, all_dtypes[round % all_dtypes.size()]), draw.integer(0, shape.size() - 1));
  }
}

DEVICE_TEST("cumsum of long and skinny lines") {
  Draw draw(111);
  for (const DType dtype : {DType::Float32, DType::Float64, DType::Int8}) {
    for (const Shape& shape : skinny_shapes) {
      const AnyTensor<> x = host_tensor(draw.values(shape.numel(), dtype), shape, dtype);
      for (const int64_t dim : {0, 1}) check_cumsum<D>(x, dim);
      check_cumsum<D>(x.view({-1}), 0);
    }
  }
  // Enough tiles for three levels of them.
  CHECK(equal(cumsum(ones<int64_t>({20000, 33}, D{}), {0}),
              arange<int64_t>(1, 20001, D{}).unsqueeze(1).expand({-1, 33})));
  CHECK(equal(cumsum(ones<float>({5000001}, D{})), arange<float>(1, 5000002, D{})));
}

DEVICE_TEST("cummin and cummax give the last position of each record") {
  Draw draw(112);
  for (int round = 0; round < 39; ++round) {
    const Shape shape = draw_full_shape(draw, 3, 20000);
    check_running_extremes<D>(draw_tensor(draw, shape, ordered_dtypes[round % ordered_dtypes.size()]),
                              draw.integer(0, shape.size() - 1), round % 2 == 0);
  }
  for (const Shape& shape : skinny_shapes) {
    Values elements = draw.fractions(shape.numel(), DType::Float32);
    elements[0] = -inf;
    for (const double special : {inf, not_a_number, not_a_number}) elements[draw.bits() % elements.size()] = special;
    for (const int64_t dim : {0, 1}) check_running_extremes<D>(host_tensor(elements, shape, DType::Float32), dim, true);
  }
}

DEVICE_TEST("cumprod, also through an overflow") {
  for (const DType dtype : dtypes_from(DType::Int8, DType::Complex128))
    CHECK(values(cumprod(cast(tensor<int>({{2, 3, 4}, {5, 0, 7}}, D{}), dtype))) == Values{2, 6, 24, 5, 0, 0});
  CHECK(values(cumprod(tensor<float>({0x1p100F, 0x1p100F, -0x1p-120F}, D{}))) == Values{0x1p100, inf, -0x1p80});
  CHECK(values(cumprod(tensor<double>({0x1p-240, 0x1p-1000, 3, 0x1p1000, 0x1p400}, D{}))) ==
        Values{0x1p-240, 0, 0, 0x3p-240, 0x3p160});
  const auto turns = cumprod(full<std::complex<double>>({30001}, std::complex(0.0, 1.0), D{}));
  CHECK(values(turns[Slice{.start = -4}]) == Values{-1, {0, -1}, 1, {0, 1}});
}

DEVICE_TEST("cumprod of long rows, of which only some leave the range of a double and come back") {
  constexpr int64_t length = 9000;
  const std::vector<std::pair<int64_t, int>> excursions{{0, 1},       {0, 100},   {0, -100},  {4090, 100},
                                                        {4090, -100}, {5000, -1}, {8970, 100}};
  Values factors;
  Values expected;
  for (const auto& [start, step] : excursions) {
    int exponent = 0;
    for (int64_t place = -start; place < length - start; ++place) {
      const int own = place < 0 || place >= 24 ? 0 : (place < 12 ? step : -step);
      exponent += own;
      factors.push_back(std::ldexp(-1.0F, own));
      expected.push_back(std::ldexp((place + start) % 2 == 0 ? -1.0F : 1.0F, exponent));
    }
  }
  CHECK(values(cumprod(host_tensor(factors, {std::ssize(excursions), length}, DType::Float32).to(D{}))) == expected);
}

DEVICE_TEST("scans keep their precision, and repeat bit for bit") {
  CHECK(cumsum(ones<Half>({4096}, D{})).at({-1}) == 4096);
  CHECK(cumsum(full<float>({1 << 22}, 0.1, D{})).at({-1}) == 0.1F * (1 << 22));
  CHECK(values(cumsum(tensor<double>({1e16, 1, -1e16}, D{}))) == Values{1e16, 1e16, 1});
  Generator generator{113};
  const auto x = exp(randn<double>({30000, 50}, generator, D{}) * 20) * randn<double>({50}, generator, D{});
  for (const auto& view : {x, x.view({-1})}) {
    const auto first = cumsum(view, {0});
    for (int round = 0; round < 3; ++round) CHECK(equal(cumsum(view, {0}), first));
  }
}

DEVICE_TEST("scans of expressions, of nothing and of one number") {
  const auto x = tensor<int>({{1, 2}, {3, 4}}, D{});
  CHECK(values(cumsum(lazy(x) * x.select(1, 0).unsqueeze(1))) == Values{1, 3, 9, 21});
  CHECK(cumsum(empty<float>({2, 0}, D{})).shape() == Shape{2, 0});
  CHECK(cummin(x(1, 0)).values.item() == 3);
  CHECK_FAILS(cumsum(x, {.dim = 2}), IndexError, "cumsum: dimension 2 is out of range");
}
