#include <numbers>

#include "support/signal.h"

namespace {

Values plain_stft(const Values& x, int64_t length, const Values& window, int64_t hop, bool center, int64_t bins) {
  const int64_t size = std::ssize(window);
  const int64_t lead = center ? size / 2 : 0;
  Values result;
  for (int64_t first = 0; first < std::ssize(x); first += length) {
    for (int64_t start = -lead; start + size <= length + lead; start += hop) {
      for (int64_t bin = 0; bin < bins; ++bin) {
        Wide total = 0;
        for (int64_t offset = 0; offset < size; ++offset) {
          int64_t at = length == 1 ? 0 : start + offset;
          while (at < 0 || at >= length) at = at < 0 ? -at : 2 * (length - 1) - at;
          total += x[first + at] * window[offset] *
                   std::polar(1.0L, -2 * std::numbers::pi_v<long double> * (bin * offset % size) / size);
        }
        result.push_back(total);
      }
    }
  }
  return result;
}

}  // namespace

DEVICE_TEST("windows are one period of their cosines") {
  for (const int64_t n : {0, 2, 7, 64}) {
    const auto cosines = [n](double constant, double first, double second) {
      Values window;
      for (int64_t index = 0; index < n; ++index) {
        const double angle = 2 * std::numbers::pi * static_cast<double>(index) / static_cast<double>(n);
        window.emplace_back(constant - first * std::cos(angle) + second * std::cos(2 * angle));
      }
      return window;
    };
    CHECK(distance(values(hann_window<double>(n, D{})), cosines(0.5, 0.5, 0)) < 1e-15);
    CHECK(distance(values(hamming_window<float>(n, D{})), cosines(0.54, 0.46, 0)) < 1e-7);
    CHECK(distance(values(blackman_window<double>(n, D{})), cosines(0.42, 0.5, 0.08)) < 1e-15);
  }
  CHECK(values(hann_window<Half>(1, D{})) == Values{1});
  CHECK_FAILS(hamming_window<float>(-1, D{}), ValueError, "hamming_window: n must be 0 or more");
}

DEVICE_TEST("stft is the transform of each windowed frame, for any types and strides") {
  Draw draw(203);
  for (int round = 0; round < 60; ++round) {
    const int64_t size = draw.one_of<int64_t>({1, 2, 5, 16, 33});
    const bool center = draw.integer(0, 1) == 1;
    const int64_t hop = draw.integer(1, size + 2);
    Shape shape = draw.one_of<Shape>({{}, {3}, {2, 2}});
    shape.push_back(draw.integer(center ? 1 : size, 90));
    const AnyTensor<> x = draw.strided(shape, all_dtypes[round % all_dtypes.size()]);
    const AnyTensor<> window = draw.strided({size}, draw.one_of<DType>({DType::Float32, DType::Float64}));
    INFO(x.dtype(), shape, " ", size, " ", hop, " ", center);
    const AnyTensor<D> spectra = stft(mirror<D>(x), mirror<D>(window), {hop, center});
    const int64_t bins = x.dtype() >= DType::Complex64 ? size : size / 2 + 1;
    const Values expected = plain_stft(values(x), shape[-1], values(window), hop, center, bins);
    REQUIRE(spectra.size(-1) == bins);
    REQUIRE(spectra.ndim() == x.ndim() + 1);
    REQUIRE(distance(values(spectra), expected) <= 8 * epsilon(spectra.dtype()) * largest(expected));
  }
}

DEVICE_TEST("a long stft, which is taken in parts, is the transform of the unfolded signal") {
  for (const Shape& shape : {Shape{2, 3000001}, Shape{700, 5000}}) {
    const auto x = randn<float>(shape, D{});
    const auto window = hann_window<float>(400, D{});
    const auto frames = pad(x, {{200}, {200}, PadMode::Reflect}).unfold(-1, 400, 100);
    CHECK(amax(abs(stft(x, window) - rfft(frames * window))).item() < 2e-5);
    CHECK(amax(abs(istft(stft(x, window), window, {.length = shape[1]}) - x)).item() < 1e-5);
  }
}

DEVICE_TEST("istft gives the signal back") {
  Draw draw(204);
  for (int round = 0; round < 40; ++round) {
    const int64_t size = draw.one_of<int64_t>({4, 9, 32});
    const int64_t hop = draw.integer(1, size / 2);
    const bool center = round % 2 == 0;
    const int64_t length = center ? draw.integer(1, 200) : size + hop * draw.integer(0, 9);
    const DType dtype = draw.one_of(solvable_dtypes);
    const auto x = host_tensor(draw.fractions(2 * length, dtype), {2, length}, dtype).to(D{});
    const auto window = hamming_window<double>(size, D{});
    INFO(dtype, " ", length, " ", size, " ", hop, " ", center);
    const AnyTensor<D> spectra = stft(x, window, {hop, center});
    const Values before = values(spectra);
    REQUIRE(distance(values(istft(spectra, window, {hop, center, length})), values(x)) < 1e-14);
    REQUIRE(values(spectra) == before);
  }
  const auto window = hann_window<float>(8, D{});
  const auto z = randn<std::complex<float>>({20}, D{});
  CHECK(amax(abs(istft<std::complex<float>>(stft(z, window), window) - z)).item() < 1e-6);
  const auto longer = istft(stft(ones<float>({20}, D{}), window), window, {.length = 30});
  static_assert(std::same_as<decltype(longer), const Tensor<float, D>>);
  CHECK(amax(abs(longer.narrow(0, 0, 24) - 1)).item() < 1e-5);
  CHECK(values(longer.narrow(0, 24, 6)) == Values(6));
}

DEVICE_TEST("istft refuses exactly the windows that give some sample no weight") {
  Draw draw(205);
  for (int round = 0; round < 300; ++round) {
    const int64_t size = draw.integer(1, 7);
    const int64_t hop = draw.integer(1, size + 1);
    const int64_t frames = draw.integer(1, 9);
    const bool center = round % 2 == 0;
    const int64_t lead = center ? size / 2 : 0;
    const int64_t covered = (frames - 1) * hop + size;
    const int64_t length = draw.integer(0, covered);
    Values weights(size);
    for (Wide& weight : weights) weight = draw.integer(0, 3) == 0 ? 0 : 1e-9L;
    std::vector<bool> has_weight(covered);
    for (int64_t term = 0; term < frames * size; ++term) {
      if (weights[term % size] != 0.0L) has_weight[term / size * hop + term % size] = true;
    }
    const auto invert = [&] {
      return istft(zeros<std::complex<float>>({frames, size / 2 + 1}, D{}),
                   host_tensor(weights, {size}, DType::Float32).to(D{}), {hop, center, length});
    };
    if (std::count(has_weight.begin() + lead, has_weight.begin() + std::min(lead + length, covered), false) == 0) {
      REQUIRE(values(invert()) == Values(length));
    } else {
      CHECK_FAILS(invert(), ValueError, "cannot be recovered");
    }
  }
}

DEVICE_TEST("stft and istft refuse bad shapes and options") {
  const auto x = ones<float>({6}, D{});
  const auto window = hann_window<float>(8, D{});
  CHECK_FAILS(stft(x, window, {.center = false}), ShapeError,
              "stft: a signal of 6 samples is too short for a window of 8");
  CHECK_FAILS(stft(x.narrow(0, 0, 0), window), ShapeError, "too short");
  CHECK_FAILS(stft(x, window, {.hop = 0}), ValueError, "stft: the hop must be 1 or more");
  CHECK_FAILS(stft(x, window.view({2, 4})), ShapeError, "stft: the window must be a vector");
  CHECK_FAILS(stft(x, cast(window, DType::Complex64)), DTypeError, "stft");
  CHECK(stft(zeros<float>({0, 6}, D{}), window).shape() == Shape{0, 4, 5});
  const auto spectra = stft(x, window);
  CHECK_FAILS(istft(spectra, window, {.center = false}), ValueError, "gives sample 0 any weight");
  CHECK_FAILS(istft(spectra, window / 0), ValueError, "istft: the window must be finite");
  CHECK_FAILS(istft(spectra, window, {.length = -1}), ValueError, "the length must be 0 or more");
  CHECK_FAILS(istft(spectra, x), ShapeError, "a window of 6 gives 4 bins");
  CHECK_FAILS(istft(spectra[0], window), ShapeError, "[..., frames, bins]");
  CHECK_FAILS(istft(spectra, window, {.hop = int64_t{1} << 62}), ShapeError, "overflows");
}
