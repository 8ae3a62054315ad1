#include <span>

#include "support/signal.h"

namespace {

/// The defining sum, for any one output.
class PlainFilter {
 public:
  PlainFilter(const AnyTensor<>& x, const AnyTensor<>& kernel, ConvolveMode mode)
      : x_(values(x)),
        taps_(values(kernel)),
        input_(x.shape()),
        kernel_(kernel.shape()),
        shape_(input_),
        skipped_(kernel_) {
    for (int dim = -kernel_.size(); dim < 0; ++dim) {
      const auto [shorter, longer] = std::minmax(input_[dim], kernel_[dim]);
      const int64_t full = shorter + longer - 1;
      shape_[dim] =
          mode == ConvolveMode::Full ? full : (mode == ConvolveMode::Same ? input_[dim] : longer - shorter + 1);
      skipped_[dim] = (full - shape_[dim]) / 2;
    }
  }

  const Shape& shape() const { return shape_; }

  struct Sum {
    Wide value;
    long double magnitudes;
  };

  Sum at(int64_t index) const {
    Shape first = kernel_;
    Shape counts = kernel_;
    Shape position = kernel_;
    for (int dim = -1; dim >= -kernel_.size(); index /= shape_[dim--]) {
      position[dim] = index % shape_[dim] + skipped_[dim];
      first[dim] = std::max<int64_t>(position[dim] - input_[dim] + 1, 0);
      counts[dim] = std::min(position[dim] + 1, kernel_[dim]) - first[dim];
    }
    Sum sum{};
    for (int64_t line = 0; line < counts.numel() / counts[-1]; ++line) {
      int64_t tap = 0;
      int64_t source = index;
      for (int dim = 0; dim < kernel_.size(); ++dim) {
        const int64_t later = dim == 0 && kernel_.size() == 3 ? counts[1] : 1;
        const int64_t along = first[dim] + (dim + 1 < kernel_.size() ? line / later % counts[dim] : 0);
        tap = tap * kernel_[dim] + along;
        source = source * input_[dim - kernel_.size()] + position[dim] - along;
      }
      for (int64_t step = 0, count = counts[-1]; step < count; ++step) {
        const Wide a = x_[source - step];
        const Wide b = taps_[tap + step];
        const Wide term = a.imag() == 0 && b.imag() == 0 ? a.real() * b.real() : a * b;
        sum.value += term;
        sum.magnitudes += std::abs(term.real()) + std::abs(term.imag());
      }
    }
    return sum;
  }

 private:
  Values x_;
  Values taps_;
  Shape input_;
  Shape kernel_;
  Shape shape_;
  Shape skipped_;
};

/// Checks the ends and so many other outputs. Each may be off by some roundings of its terms' sizes and of `floor`.
template <class D>
void check_convolve(const AnyTensor<>& x, const AnyTensor<>& kernel, ConvolveMode mode, int64_t samples,
                    double floor = 0) {
  INFO(x.dtype(), x.shape(), x.strides(), " ", kernel.dtype(), kernel.shape(), " ", static_cast<int>(mode));
  const PlainFilter plain(x, kernel, mode);
  const AnyTensor<D> result = convolve(mirror<D>(x), mirror<D>(kernel), {mode});
  REQUIRE(result.shape() == plain.shape());
  REQUIRE(result.dtype() == promote(x.dtype(), kernel.dtype()));
  const Values found = values(result);
  Draw draw(206);
  for (int64_t number = 0; number < std::min(samples, result.numel()); ++number) {
    const bool is_drawn = samples < result.numel() && number > 1;
    const int64_t index =
        is_drawn ? draw.integer(0, result.numel() - 1) : (number + result.numel() - 1) % result.numel();
    const auto [expected, magnitudes] = plain.at(index);
    INFO(index, ": ", Values{found[index], expected});
    if (result.dtype() < DType::Float16) {
      REQUIRE(Values{found[index]} ==
              values(cast(tensor<int64_t>({static_cast<int64_t>(expected.real())}), result.dtype())));
    } else if (std::isfinite(std::abs(expected))) {
      REQUIRE(std::abs(found[index] - expected) <= 4 * epsilon(result.dtype()) * (magnitudes + floor));
    } else {
      REQUIRE((result.dtype() >= DType::Complex64 ? !std::isfinite(std::abs(found[index]))
                                                  : Values{found[index]} == Values{expected}));
    }
  }
}

AnyTensor<> fractions(Draw& draw, const Shape& shape, DType dtype = DType::Float32) {
  return host_tensor(draw.fractions(shape.numel(), dtype), shape, dtype);
}

const std::vector modes{ConvolveMode::Full, ConvolveMode::Same, ConvolveMode::Valid};

/// Inputs and kernels for which both devices take overlap-save.
const std::vector<std::pair<Shape, Shape>> long_filters{{{200000}, {9000}},
                                                        {{3, 20000}, {20001}},
                                                        {{7000}, {30000}},
                                                        {{2, 700, 900}, {110, 101}},
                                                        {{12000, 40}, {9000, 1}},
                                                        {{70, 60, 80}, {30, 31, 32}},
                                                        {{300, 5, 400}, {100, 1, 120}}};

}  // namespace

DEVICE_TEST("convolve and correlate give SciPy's values, for even kernels and long ones too") {
  const auto x = tensor<int>({1, 2, 3}, D{});
  const auto kernel = tensor<int>({1, 10, 100, 1000}, D{});
  CHECK(values(convolve(x, kernel)) == Values{1, 12, 123, 1230, 2300, 3000});
  CHECK(values(convolve(x, kernel, {ConvolveMode::Same})) == Values{12, 123, 1230});
  CHECK(values(convolve(x, kernel, {ConvolveMode::Valid})) == Values{123, 1230});
  CHECK(values(correlate(x, kernel)) == Values{1000, 2100, 3210, 321, 32, 3});
  CHECK(values(correlate(x, kernel, {ConvolveMode::Same})) == Values{2100, 3210, 321});
  CHECK(values(correlate(x, kernel, {ConvolveMode::Valid})) == Values{3210, 321});
  const auto turned = correlate(lazy(x) * 1, tensor<std::complex<float>>({std::complex<float>(0, 1)}, D{}));
  static_assert(std::same_as<decltype(turned), const Tensor<std::complex<float>, D>>);
  CHECK(values(turned) == Values{{0, -1}, {0, -2}, {0, -3}});
}

DEVICE_TEST("short filters of any types, dimensions and strides are the defining sums") {
  Draw draw(207);
  for (int round = 0; round < 45; ++round) {
    const int64_t rank = round % 3 + 1;
    const ConvolveMode mode = draw.one_of(modes);
    const bool is_larger = draw.integer(0, 3) == 0;
    Shape shape = draw.one_of<Shape>({{}, {3}, {2, 2}});
    Shape taps;
    for (int64_t dim = 0; dim < rank; ++dim) {
      const int64_t shorter = draw.integer(1, 36 / rank / rank + 1);
      const int64_t longer = shorter + draw.integer(0, 60 / rank / rank);
      shape.push_back(is_larger ? shorter : longer);
      taps.push_back(is_larger ? longer : shorter);
    }
    const DType dtype = all_dtypes[round / 3];
    const DType of_kernel = round % 4 == 0 && dtype > DType::UInt64 ? draw.one_of(all_dtypes) : dtype;
    check_convolve<D>(draw.strided(shape, dtype), draw.strided(taps, of_kernel), mode, 2000);
  }
}

DEVICE_TEST("direct filters over many tiles and chunks") {
  Draw draw(208);
  for (const auto& [shape, taps] : std::vector<std::pair<Shape, Shape>>{{{100000}, {3}},
                                                                        {{3, 40000}, {99}},
                                                                        {{5000, 7}, {3}},
                                                                        {{1100}, {1075}},
                                                                        {{2, 300, 700}, {3, 3}},
                                                                        {{400, 500}, {19, 1}},
                                                                        {{90, 80}, {70, 35}},
                                                                        {{20, 50, 300}, {3, 2, 3}}}) {
    for (const ConvolveMode mode : modes) {
      const auto floor = std::sqrt(static_cast<double>(taps.numel()));
      const DType dtype = mode == ConvolveMode::Same ? DType::Complex128 : DType::Float32;
      const AnyTensor<> x = draw.strided(draw.fractions(shape.numel(), dtype), shape, dtype);
      check_convolve<D>(x, fractions(draw, taps, dtype), mode, 600, floor);
    }
  }
}

DEVICE_TEST("long filters are the defining sums") {
  Draw draw(209);
  int round = 0;
  for (const auto& [shape, taps] : long_filters) {
    for (const ConvolveMode mode : modes) {
      const DType dtype = inexact_dtypes[round++ % 5 + 1];
      const AnyTensor<> x = draw.strided(draw.fractions(shape.numel(), dtype), shape, dtype);
      check_convolve<D>(x, fractions(draw, taps, dtype), mode, 60, std::sqrt(static_cast<double>(taps.numel())));
    }
  }
}

DEVICE_TEST("a signal of more blocks than the cache holds") {
  const auto x = cast<float>(randint(-9, 10, {9000001}, D{}));
  const auto totals = pad(cumsum(cast<int64_t>(x)), {.before = {1}});
  const auto moving = totals[Slice{.start = 2000}] - totals[Slice{.stop = -2000}];
  CHECK(amax(abs(convolve(x, ones<float>({2000}, D{}), {ConvolveMode::Valid}) - moving)).item() < 1e-3);
}

DEVICE_TEST("long filters of integers are exact, whether or not a double holds them") {
  Draw draw(210);
  for (const int64_t bound : {int64_t{100}, int64_t{1} << 12, int64_t{1} << 23}) {
    for (const DType dtype : {DType::Int64, DType::Int32, DType::UInt8}) {
      const auto drawn = [&](int64_t size) { return cast(randint(-bound, bound, {size}), dtype); };
      if (dtype != DType::UInt8 || bound == 100) check_convolve<D>(drawn(30000), drawn(9000), ConvolveMode::Full, 200);
    }
  }
}

DEVICE_TEST("a NaN or an infinity reaches only the windows that hold it") {
  Draw draw(211);
  std::vector<std::pair<Shape, Shape>> cases{{{5000}, {19}}, {{40, 50}, {5, 3}}, long_filters[0], long_filters[3]};
  for (const auto& [shape, taps] : cases) {
    const auto floor = std::sqrt(static_cast<double>(taps.numel()));
    for (const DType dtype : {DType::Float32, DType::Complex128}) {
      const AnyTensor<> x = fractions(draw, shape, dtype);
      const AnyTensor<> kernel = fractions(draw, taps, dtype);
      const AnyTensor<> spoilt = x.clone();
      for (const double odd : {not_a_number, inf, -inf, inf})
        flatten(spoilt)[draw.integer(0, x.numel() - 1)].assign(odd);
      check_convolve<D>(spoilt, kernel, ConvolveMode::Full, 400, floor);
      if (taps.numel() > 100 && dtype != DType::Float32) continue;
      // Such a tap meets no input near one of the edges.
      flatten(kernel)[taps.numel() - 1].assign(inf);
      check_convolve<D>(x, kernel, ConvolveMode::Full, taps.numel() > 100 ? 200 : 5100, floor);
    }
  }
}

DEVICE_TEST("the windows of one NaN in a long filter end exactly where they should") {
  const auto x = ones<float>({300000}, D{});
  x[100000].assign(not_a_number);
  const auto spoilt = nonzero(isnan(convolve(x, ones<float>({9000}, D{}))));
  CHECK(values(flatten(spoilt)) == values(arange<int64_t>(100000, 109000)));
  CHECK(all(isnan(convolve(x * not_a_number, ones<float>({9000}, D{})))).item());
}

DEVICE_TEST("outliers, quiet passages and extreme scales cost a long filter no digits") {
  Draw draw(212);
  const AnyTensor<> kernel = fractions(draw, {9000});
  const AnyTensor<> x = fractions(draw, {2, 60000});
  const AnyTensor<> spiked = x.clone();
  spiked(0, 30000).assign(1e30);
  check_convolve<D>(spiked, kernel, ConvolveMode::Same, 200, 100);
  const AnyTensor<> fading = x.clone();
  fading.narrow(1, 0, 20000) *= 1e12;
  check_convolve<D>(fading, kernel, ConvolveMode::Valid, 200, 100);
  check_convolve<D>(x * 1e36, kernel * 1e-3, ConvolveMode::Valid, 50);
  check_convolve<D>(x * 1e20, kernel * 1e-37, ConvolveMode::Valid, 50);
}

DEVICE_TEST("a long filter spreads no rounding errors from loud parts into the windows of quiet ones") {
  Draw draw(214);
  const auto check = [&](const Shape& shape, const Shape& taps, ConvolveMode mode, const auto& spoil) {
    const AnyTensor<> x = abs(fractions(draw, shape)) + 1;
    const AnyTensor<> kernel = abs(fractions(draw, taps)) + 1;
    spoil(x, kernel);
    const PlainFilter plain(x, kernel, mode);
    const Values found = values(convolve(x.to(D{}), kernel.to(D{}), {mode}));
    for (int sample = 0; sample < 1500; ++sample) {
      const int64_t index = draw.integer(0, std::ssize(found) - 1);
      const Wide wanted = plain.at(index).value;
      INFO(shape, taps, " ", index, ": ", Values{found[index], wanted});
      REQUIRE(std::abs(found[index] - wanted) <= 1e-4 * std::abs(wanted));
    }
  };
  using X = const AnyTensor<>&;
  check({700, 900}, {110, 101}, ConvolveMode::Valid, [](X x, X) { x.select(1, 450).assign(1e12); });
  check({400000}, {5000}, ConvolveMode::Valid, [](X x, X) { x[Slice{.step = 6000}].assign(1e12); });
  check({200000}, {9000}, ConvolveMode::Valid, [](X x, X) { x.assign(x * 1e9), x.narrow(0, 70000, 10000).assign(1); });
  check({3000}, {30000}, ConvolveMode::Full, [](X x, X) { x[1500].assign(1e12); });
  check({60000}, {9000}, ConvolveMode::Full, [](X, X kernel) { kernel[4500].assign(1e12); });
  check({200000}, {9000}, ConvolveMode::Same, [](X x, X) { x.assign(0)[100000].assign(1e12); });
}

DEVICE_TEST("convolve refuses bad shapes") {
  const auto x = ones<float>({3, 4}, D{});
  CHECK(convolve(x.narrow(0, 0, 0), x[0]).shape() == Shape{0, 7});
  CHECK_FAILS(convolve(x[0], x), ShapeError, "convolve: the kernel must have 1 to 3 dimensions, and no more than x");
  CHECK_FAILS(convolve(x, x(0, 0)), ShapeError, "1 to 3 dimensions");
  CHECK_FAILS(correlate(x.view({1, 1, 3, 4}), x.view({1, 1, 3, 4})), ShapeError, "correlate: the kernel must have");
  CHECK_FAILS(convolve(x, x.narrow(1, 0, 0)), ShapeError, "only a dimension of the batch may be empty");
  CHECK_FAILS(convolve(x.narrow(1, 0, 0), x[0]), ShapeError, "may be empty");
  CHECK_FAILS(convolve(x, x.transpose(0, 1), {ConvolveMode::Valid}), ShapeError, "must fit in the other");
}

GPU_TEST("long filters take overlap-save, and short ones only their result's memory") {
  const auto allocations = [](const Shape& shape, const Shape& taps) {
    const auto x = ones<float>(shape, Cuda{});
    const auto kernel = ones<float>(taps, Cuda{});
    const int64_t before = Cuda{}.memory_stats().allocation_count;
    static_cast<void>(convolve(x, kernel));
    return Cuda{}.memory_stats().allocation_count - before;
  };
  for (const auto& [shape, taps] : long_filters) CHECK(allocations(shape, taps) > 1);
  CHECK(allocations({1 << 22}, {129}) == 1);
  CHECK(allocations({2000, 2000}, {15, 15}) == 1);
}
