#include <atomic>
#include <numbers>
#include <optional>
#include <span>
#include <thread>

#include "support/signal.h"

namespace {

/// The defining sum along one dimension, of values that are cut or padded to the length n. It changes the shape.
Values plain_dft(const Values& x, Shape& shape, int64_t dim, int64_t n, int sign) {
  const int64_t given = shape[dim];
  const int64_t inner = Shape(std::span(shape.begin() + dim + 1, shape.end())).numel();
  shape[dim] = n;
  Values turns;
  for (int64_t step = 0; step < n; ++step)
    turns.push_back(std::polar(1.0L, sign * 2 * std::numbers::pi_v<long double> * step / n));
  Values result(shape.numel());
  for (int64_t index = 0; index < shape.numel(); ++index) {
    const int64_t start = index / inner / n * given * inner + index % inner;
    for (int64_t term = 0; term < std::min(given, n); ++term)
      result[index] += x[start + term * inner] * turns[index / inner % n * term % n];
  }
  return result;
}

/// Keeps n / 2 + 1 frequencies, or with `restores` makes all n of those.
Values halved(const Values& x, Shape& shape, int64_t dim, int64_t n, bool restores) {
  const int64_t given = shape[dim];
  const int64_t inner = Shape(std::span(shape.begin() + dim + 1, shape.end())).numel();
  shape[dim] = restores ? n : n / 2 + 1;
  Values result(shape.numel());
  for (int64_t index = 0; index < shape.numel(); ++index) {
    const int64_t bin = index / inner % shape[dim];
    const int64_t source = std::min(bin, n - bin);
    const Wide value = source < given ? x[(index / inner / shape[dim] * given + source) * inner + index % inner] : 0;
    result[index] = bin == source ? value : std::conj(value);
  }
  return result;
}

enum class Way : uint8_t { Forward, Inverse, FromReal, ToReal };

Values plain_transform(Way way, Values x, Shape& shape, const FftnOptions& options) {
  const int sign = way == Way::Forward || way == Way::FromReal ? -1 : 1;
  for (int index = 0; index < options.dims.size(); ++index) {
    const int64_t dim = options.dims[index];
    const int64_t n = options.sizes[index];
    const bool is_last = index == options.dims.size() - 1;
    if (is_last && way == Way::ToReal) x = halved(x, shape, dim, n, true);
    x = plain_dft(x, shape, dim, n, sign);
    if (is_last && way == Way::FromReal) x = halved(x, shape, dim, n, false);
  }
  const auto length = static_cast<long double>(options.sizes.numel());
  const bool divides = (sign > 0) == (options.norm == FftNorm::Backward);
  for (Wide& value : x) {
    value /= options.norm == FftNorm::Ortho ? std::sqrt(length) : (divides ? length : 1);
    if (way == Way::ToReal) value.imag(0);
  }
  return x;
}

template <class D>
AnyTensor<D> transform(Way way, const AnyTensor<D>& x, const FftnOptions& options) {
  if (way == Way::FromReal) return rfftn(x, options);
  if (way == Way::ToReal) return irfftn(x, options);
  return way == Way::Forward ? fftn(x, options) : ifftn(x, options);
}

template <class D>
void check_transform(Way way, const AnyTensor<>& x, const FftnOptions& options) {
  INFO(static_cast<int>(way), " ", x.dtype(), x.shape(), x.strides(), options.dims, options.sizes);
  const AnyTensor<D> input = mirror<D>(x);
  const AnyTensor<D> result = transform(way, input, options);
  Shape shape = x.shape();
  const Values expected = plain_transform(way, values(x), shape, options);
  REQUIRE(result.shape() == shape);
  REQUIRE(distance(values(result), expected) <= 8 * epsilon(result.dtype()) * largest(expected));
  REQUIRE(values(input) == values(x));
}

}  // namespace

DEVICE_TEST("transforms of any dimensions, sizes, types and strides are the defining sums, and keep their inputs") {
  Draw draw(201);
  for (int round = 0; round < 160; ++round) {
    const auto way = static_cast<Way>(round % 4);
    Shape shape;
    for (int64_t dims = draw.integer(1, 5); dims > 0; --dims)
      shape.push_back(draw.integer(1, shape.numel() < 60 ? 13 : 3));
    FftnOptions options{.norm = static_cast<FftNorm>(draw.integer(0, 2))};
    for (int dim = 0; dim < shape.size(); ++dim) {
      if (draw.integer(0, 2) > 0 || (options.dims.empty() && dim == shape.size() - 1))
        options.dims.insert(static_cast<int>(draw.integer(0, options.dims.size())), dim);
    }
    for (const int64_t dim : options.dims)
      options.sizes.push_back(draw.integer(0, 2) > 0 ? shape[dim] : draw.integer(1, shape[dim] + 3));
    const DType dtype =
        draw.one_of(way == Way::FromReal ? ordered_dtypes : (round % 8 < 4 ? all_dtypes : solvable_dtypes));
    check_transform<D>(way, draw.strided(shape, dtype), options);
  }
}

DEVICE_TEST("transforms of contiguous lines of many lengths, primes too, along each dimension") {
  Draw draw(202);
  for (const int64_t n : {1, 2, 7, 64, 255, 256, 509, 1000}) {
    for (const Way way : {Way::Forward, Way::Inverse, Way::FromReal, Way::ToReal}) {
      const DType real = n % 2 == 0 ? DType::Float32 : DType::Float64;
      const DType dtype = way == Way::FromReal || n == 256 ? real : promote(real, DType::Complex64);
      for (const int dim : {0, 1, 2}) {
        Shape shape = n < 100 ? Shape{5, 5, 9} : Shape{2, 1, 3};
        shape[dim] = way == Way::ToReal ? n / 2 + 1 : n;
        check_transform<D>(way, host_tensor(draw.fractions(shape.numel(), dtype), shape, dtype), {{n}, {dim}});
      }
    }
  }
}

DEVICE_TEST("long transforms find a tone, and come back") {
  for (const int64_t n : {1 << 21, 1215 * 1125 * 2, 1215 * 875, 500009}) {
    const auto phase =
        cast<double>(arange<int64_t>(n, D{}) * 12345 % n) * (2 * std::numbers::pi / static_cast<double>(n));
    const auto tone = cast<float>(cos(phase) + sin(phase) * 2);
    const auto expected = zeros<std::complex<float>>({n}, D{});
    expected[12345].assign(std::complex<float>(0.5, -1));
    expected[n - 12345].assign(std::complex<float>(0.5, 1));
    const FftOptions mean{.norm = FftNorm::Forward};
    CHECK(amax(abs(fft(tone, mean) - expected)).item() < 1e-6);
    CHECK(amax(abs(fft(cast<std::complex<float>>(tone), mean) - expected)).item() < 1e-6);
    CHECK(amax(abs(ifft(expected, mean) - tone)).item() < 1e-5);
    CHECK(amax(abs(irfft(rfft(tone), {.n = n}) - tone)).item() < 1e-5);
  }
}

DEVICE_TEST("irfft ignores the imaginary parts that no real signal has, even NaN") {
  const auto spectrum = host_tensor({{8, not_a_number}, {0, 0}, {4, inf}}, {3}, DType::Complex64).to(D{});
  CHECK(values(irfft(spectrum)) == Values{3, 1, 3, 1});
}

DEVICE_TEST("the defaults and the types of transforms") {
  const auto x = ones<int>({2, 3, 6}, D{});
  static_assert(std::same_as<decltype(fft(x)), Tensor<std::complex<float>, D>>);
  static_assert(std::same_as<decltype(irfft(rfft(cast<double>(x)))), Tensor<double, D>>);
  CHECK(rfft(lazy(x) * 2).at({1, 2, 0}) == 12.0F);
  CHECK(rfftn(x).shape() == Shape{2, 3, 4});
  CHECK(rfftn(x, {.dims = {2, 0}}).shape() == Shape{2, 3, 6});
  CHECK(irfftn(x, {.dims = {0, 1}}).shape() == Shape{2, 4, 6});
  CHECK(fftn(x, {.sizes = {-1, 4}}).shape() == Shape{2, 3, 4});
  CHECK(fft(x, {.dim = 0}).strides() == Strides{1, 12, 2});
  CHECK(values(fftn(x(0, 0, 0))) == Values{1});
  CHECK(rfft(zeros<float>({0, 8}, D{})).shape() == Shape{0, 5});
  CHECK(values(fft(zeros<float>({1, 0}, D{}), {.n = 3})) == Values{0, 0, 0});
}

DEVICE_TEST("transforms refuse bad lengths and dimensions") {
  const auto x = ones<float>({4, 1}, D{});
  CHECK_FAILS(fft(x, {.n = 0}), ValueError, "fft: n must be 1 or more, got 0");
  CHECK_FAILS(ifft(x, {.n = -1}), ValueError, "ifft: n must be 1 or more");
  CHECK_FAILS(rfft(x.narrow(1, 0, 0)), ValueError, "rfft: the length along dimension 1 of [4, 0] would be 0");
  CHECK_FAILS(irfft(x), ValueError, "irfft: the length along dimension 1 of [4, 1] would be 0");
  CHECK_FAILS(fftn(x, {.dims = {1, -1}}), ValueError, "fftn: dimension 1 is named twice");
  CHECK_FAILS(fftn(x, {.sizes = {2, 2}, .dims = {0}}), ValueError, "one for each dimension");
  CHECK_FAILS(fftn(x, {.sizes = {2, 2, 2}}), ValueError, "one for each dimension");
  CHECK_FAILS(fft(x, {.dim = 2}), IndexError, "fft");
  CHECK_FAILS(fft(x(0, 0)), Error, "fft");
  CHECK_FAILS(rfftn(x(0, 0)), ShapeError, "rfftn: a 0-d tensor");
  CHECK_FAILS(rfft(cast(x, DType::Complex64)), DTypeError, "rfft");
  CHECK_FAILS(fft(x, {.n = int64_t{1} << 62}), ShapeError, "overflows");
}

DEVICE_TEST("frequencies and their shifts") {
  CHECK(values(fftfreq<double>(4, 0.5, D{})) == Values{0, 0.5, -1, -0.5});
  CHECK(values(fftfreq<float>(5, 0.2, D{})) == Values{0, 1, 2, -2, -1});
  CHECK(values(rfftfreq<float>(5, 0.2, D{})) == Values{0, 1, 2});
  const auto x = arange<int>(6, D{}).view({2, 3});
  CHECK(values(fftshift(x)) == Values{5, 3, 4, 2, 0, 1});
  CHECK(values(ifftshift(x, {.dims = {-1}})) == Values{1, 2, 0, 4, 5, 3});
  CHECK(fftshift(x.narrow(1, 0, 0)).shape() == Shape{2, 0});
  CHECK_FAILS(fftshift(x, {.dims = {0, 0}}), ValueError, "named twice");
  CHECK_FAILS(fftfreq<float>(0, 1, D{}), ValueError, "fftfreq: n must be 1 or more");
  CHECK_FAILS(rfftfreq<float>(4, 0, D{}), ValueError, "spacing");
}

DEVICE_TEST("threads share plans, also when there are more than the cache holds") {
  std::atomic<int> wrong = 0;
  // compute-sanitizer can deadlock the driver if cuFFT plans while another thread loads a kernel.
  std::vector<std::jthread> threads(under_compute_sanitizer() ? 1 : 4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      std::optional<StreamGuard> guard;
      if constexpr (std::same_as<D, Cuda>) guard.emplace(Stream{});
      for (int64_t rows = 1; rows < 150; ++rows) {
        const auto sums = rfft(full<float>({rows, 8}, rows, D{})).select(1, 0);
        wrong += all(sums == 8 * rows).item() ? 0 : 1;
      }
    });
  }
  threads.clear();
  CHECK(wrong == 0);
}

HOST_TEST("a transform has the same bits at any address and any count of threads") {
  const auto x = randn<float>({40, 3001});
  const int threads = Cpu::thread_count();
  const Values aligned = values(rfftn(x.narrow(1, 1, 3000).clone()));
  Cpu::set_thread_count(1);
  CHECK(values(rfftn(x.narrow(1, 1, 3000))) == aligned);
  Cpu::set_thread_count(threads);
}

DEVICE_TEST("fftn and fftshift take one dimension as dim") {
  const auto x = tensor<float>({{1, 2}, {3, 5}}, D{});
  CHECK(values(fftn(x, {.dim = 0})) == Values{4, 7, -2, -3});
  CHECK(values(fftshift(x, {.dim = 1})) == Values{2, 1, 5, 3});
}
