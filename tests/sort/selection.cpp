#include <map>
//
#include "support/ordering.h"

namespace {

template <class D>
void check_topk(const AnyTensor<>& x, int64_t k, const TopkOptions& options) {
  INFO(x.dtype(), x.shape(), x.strides(), " along ", options.dim, ", k = ", k, options.largest ? " largest" : "");
  stable_window(x, options.dim, options.largest, 0, k).check(topk(mirror<D>(x), k, options));
}

Chosen::Columns middle_or_first_nan(const Chosen::Row& row) {
  const auto nan = std::ranges::find_if(row, [](long double value) { return std::isnan(value); });
  return {nan != row.end() ? nan - row.begin() : stable_order(row)[(row.size() - 1) / 2]};
}

template <class D>
void check_single(const AnyTensor<>& x, int64_t k, int64_t dim) {
  INFO(x.dtype(), x.shape(), x.strides(), " along ", dim, ", k = ", k);
  const AnyTensor<D> input = mirror<D>(x);
  stable_window(x, dim, false, k - 1, 1).check(kthvalue(input, k, {.dim = dim, .keepdim = true}));
  Chosen(x, dim, middle_or_first_nan).check(median(input, {.dim = dim, .keepdim = true}));
}

Chosen::Columns first_of_most_frequent(const Chosen::Row& row) {
  std::map<long double, std::vector<int64_t>, decltype(&is_below)> columns_of(&is_below);
  for (size_t column = 0; column < row.size(); ++column)
    columns_of[row[column]].push_back(static_cast<int64_t>(column));
  return {
      std::ranges::max_element(columns_of, {}, [](const auto& entry) { return entry.second.size(); })->second.front()};
}

}  // namespace

DEVICE_TEST("topk of short rows, on both sides of each change of method") {
  Draw draw(30);
  for (const int64_t length : {2, 31, 256, 257, 384, 512, 513, 1024, 1025, 4096, 4097}) {
    for (const int64_t k : {1L, 2L, 12L, 13L, 32L, 33L, length / 4, length / 4 + 1, length - 1}) {
      for (int round = 0; round < 4 && k <= length; ++round) {
        const Shape shape{draw.integer(1, 6), length};
        check_topk<D>(spread_values(draw, shape, draw.one_of(ordered_dtypes), draw.one_of(all_spreads)), k,
                      {.largest = round % 2 == 0});
      }
    }
  }
}

DEVICE_TEST("topk of long rows, on both sides of each change of method") {
  Draw draw(31);
  for (const int64_t length : {8192, 8193, 16384, 16385, 50000}) {
    for (const int64_t k : {1L, 5L, 64L, 65L, 128L, 129L, 256L, 257L, 4096L, 4097L, length - 1}) {
      for (const DType dtype : key_dtypes) {
        check_topk<D>(spread_values(draw, {draw.integer(1, 2), length}, dtype, draw.one_of(all_spreads)), k,
                      {.largest = draw.integer(0, 1) == 0});
      }
    }
  }
}

DEVICE_TEST("selecting from every spread of values") {
  Draw draw(32);
  for (const int64_t length : {300, 3000, 20000}) {
    for (const DType dtype : key_dtypes) {
      for (const Spread spread : all_spreads) {
        CAPTURE(static_cast<int>(spread));
        const AnyTensor<> x = spread_values(draw, {2, length}, dtype, spread);
        for (const int64_t k : {8, 300}) check_topk<D>(x, k, {.largest = draw.integer(0, 1) == 0});
        check_single<D>(x, draw.one_of<int64_t>({2, draw.integer(1, length), length}), -1);
      }
    }
  }
}

GPU_TEST("large selections agree with the CPU") {
  Generator generator{33};
  for (const Shape& shape : {Shape{1, 20000001}, Shape{2200, 5000}, Shape{1100, 17000}}) {
    const auto smooth = randn<float>(shape, generator, Cuda{});
    for (const auto& x : {smooth, floor(smooth)}) {
      const auto check_same = [&](const auto& operation) {
        const auto on_gpu = operation(x);
        const auto on_cpu = operation(x.to(Cpu{}));
        CHECK(values(on_gpu.values) == values(on_cpu.values));
        CHECK(values(on_gpu.indices) == values(on_cpu.indices));
      };
      for (const int64_t k : {1, 20, 100, 300}) check_same([&](const auto& input) { return topk(input, k); });
      check_same([](const auto& input) { return median(input, {.dim = 1}); });
    }
  }
}

GPU_TEST("selecting from more than 2^31 elements") {
  const int64_t count = (int64_t{1} << 31) + 2;
  const auto x = zeros<uint8_t>({count}, Cuda{});
  x[count - 1].assign(1);
  CHECK(topk(x, 1).indices.item() == count - 1);
  CHECK(values(topk(x, 200).indices.narrow(0, 0, 3)) == Values{count - 1, 0, 1});
  CHECK(kthvalue(x, count - 1).indices.item() == count - 2);
}

DEVICE_TEST("selecting along any dimension with any strides") {
  Draw draw(34);
  for (int round = 0; round < 200; ++round) {
    const auto [x, dim] = any_rows(draw, 5000);
    const int64_t length = length_along(x, dim);
    check_topk<D>(x, draw.integer(x.ndim() > 0 ? 0 : 1, length), {.dim = dim, .largest = round % 2 == 0});
    if (length == 0) continue;
    check_single<D>(x, draw.integer(1, length), dim);
    Chosen(x, dim, first_of_most_frequent).check(mode(mirror<D>(x), {.dim = dim, .keepdim = true}));
  }
}

DEVICE_TEST("topk's known answers and errors") {
  const auto special = tensor<float>({1, not_a_number, inf, 3}, D{});
  CHECK(values(topk(special, 2).indices) == Values{1, 2});
  CHECK(values(topk(special, 2, {.largest = false}).indices) == Values{0, 3});
  const auto tied = tensor<int>({7, 9, 7, 9, 7}, D{});
  CHECK(values(topk(tied, 3).indices) == Values{1, 3, 0});
  CHECK(topk(tied, 0).values.shape() == Shape{0});
  CHECK_FAILS(topk(tied, 6), ValueError, "topk: k is 6, but must be from 0 to the size of dimension 0, which is 5");
  CHECK_FAILS(topk(tied, -1), ValueError, "k is -1");
  CHECK(values(topk(tensor<Half>({-3, -0.5, -2, 1}, D{}), 2).values) == Values{1, -0.5});
  CHECK(values(topk(arange<float>(300, D{}), 257).values) == values(arange<int>(299, 42, -1)));
}

DEVICE_TEST("the shapes and errors of median, kthvalue and mode") {
  const auto x = tensor<float>({{4, 1, 4}, {2, 9, 7}}, D{});
  CHECK(values(median(x, {.dim = 0}).values) == Values{2, 1, 4});
  CHECK(median(x, {.dim = 1}).indices.shape() == Shape{2});
  CHECK(median(x).values.shape() == Shape{});
  CHECK(median(x).indices.item() == 0);
  CHECK(median(x, {.keepdim = true}).values.shape() == Shape{1, 1});
  CHECK(values(kthvalue(x, 3).indices) == Values{2, 1});
  CHECK(values(mode(x).values) == Values{4, 2});
  CHECK(median(empty<float>({0, 3}, D{}), {.dim = 1}).values.shape() == Shape{0});
  CHECK_FAILS(kthvalue(x, 0), ValueError, "kthvalue: k is 0, but must be from 1");
  CHECK_FAILS(mode(empty<int>({2, 0}, D{})), ShapeError, "mode: there is nothing to choose from in the shape [2, 0]");
}

DEVICE_TEST("quantiles follow their definition") {
  Draw draw(35);
  for (int round = 0; round < 60; ++round) {
    const DType dtype = draw.one_of(ordered_dtypes);
    const Shape shape{draw.integer(1, 3), draw.integer(1, 40), draw.integer(1, 3)};
    const AnyTensor<> x = draw.strided(shape, dtype);
    // Sixteenths of small quarters are exact in double, and so leave one rounding.
    const double q = static_cast<double>(draw.integer(0, 16)) / 16;
    const double position = q * static_cast<double>(shape[1] - 1);
    const auto at = [&](double whole) {
      return values(kthvalue(x, static_cast<int64_t>(whole) + 1, {.dim = 1}).values);
    };
    const auto between = [&](long double weight) {
      Values mixed = at(std::floor(position));
      const Values high = at(std::ceil(position));
      for (size_t row = 0; row < mixed.size(); ++row) mixed[row] += weight * (high[row] - mixed[row]);
      return values(host_tensor(mixed, {mixed.size()}, dtype >= DType::Float16 ? dtype : DType::Float64));
    };
    const auto by = [&](Interpolation interpolation) {
      return values(quantile(mirror<D>(x), q, {.dim = 1, .interpolation = interpolation}));
    };
    INFO(dtype, shape, " at ", q);
    CHECK(by(Interpolation::Linear) == between(position - std::floor(position)));
    CHECK(by(Interpolation::Midpoint) == between(0.5));
    CHECK(by(Interpolation::Lower) == at(std::floor(position)));
    CHECK(by(Interpolation::Higher) == at(std::ceil(position)));
    CHECK(by(Interpolation::Nearest) == at(std::nearbyint(position)));
  }
}

DEVICE_TEST("quantiles' shapes, special values and errors") {
  const auto x = tensor<int>({{10, 0, 20}, {1, 2, 4}}, D{});
  const Tensor<double, D> several = quantile(x, {0.25, 0.5, 1}, {.dim = 1});
  CHECK(several.shape() == Shape{3, 2});
  CHECK(values(several) == Values{5, 1.5, 10, 2, 20, 4});
  CHECK(quantile(x, tensor<float>({0.5}, D{}), {.keepdim = true}).shape() == Shape{1, 1, 1});
  CHECK(quantile(x, 0.5).item() == 3);
  CHECK(values(quantile(tensor<float>({1, not_a_number, 2}, D{}), 0)) == Values{not_a_number});
  CHECK(values(quantile(tensor<float>({-inf, 1, inf, inf}, D{}), {0, 0.2, 0.5, 0.9})) == Values{-inf, -inf, inf, inf});
  CHECK(quantile(tensor<double>({-1.5e308, 1.5e308}, D{}), 0.5).item() == 0);
  CHECK_FAILS(quantile(x, 1.5), ValueError, "quantile: q is 1.5, but must be from 0 to 1");
  CHECK_FAILS(quantile(x, {0.5, not_a_number}), ValueError, "q is nan");
  CHECK_FAILS(quantile(x, x), ShapeError, "q must have one dimension or none");
}

GPU_TEST("quantiles have the same bits on both devices") {
  Draw draw(36);
  for (const DType dtype : ordered_dtypes) {
    for (const Spread spread : all_spreads) {
      const AnyTensor<> x = spread_values(draw, {50, 7}, dtype, spread);
      CHECK((host_bytes(quantile(x.to(Cuda{}), {0.1, 0.7}, {.dim = 1}).to(Cpu{})) ==
             host_bytes(quantile(x, {0.1, 0.7}, {.dim = 1}))));
    }
  }
}
