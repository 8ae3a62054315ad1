#include <array>

#include "support/signal.h"

namespace {

using Floats = Tensor<float, Cuda>;

}  // namespace

GPU_TEST("graphs capture transforms and filters, and keep their plans") {
  const auto x = zeros<float>({6, 30011}, Cuda{});
  const auto window = hann_window<float>(384, Cuda{});
  const auto work = [&] {
    const Floats back = istft(stft(x, window), window, {.length = 30011, .check = false});
    const Floats filtered = convolve(convolve(back, window[Slice{.stop = 9}]), x[0], {ConvolveMode::Same});
    return irfftn(rfftn(filtered)) + abs(fft(x)).narrow(1, 0, 1);
  };
  Floats result;
  const Graph graph = Graph::capture([&] { result = work(); });
  for (int round = 0; round < 2; ++round) {
    Cuda{}.release_memory();
    x.assign(randn<float>(x.shape(), Cuda{}));
    graph.replay();
    CHECK(values(result) == values(work()));
  }
}

GPU_TEST("one plan runs on two streams at once, each with its own work area") {
  const auto x = randn<std::complex<float>>({2, 200003}, Cuda{});
  const auto expected = stack({fft(x[0].clone()), fft(x[1].clone())});
  Cuda{}.synchronize();
  const std::array<Stream, 2> streams;
  std::vector<Tensor<std::complex<float>, Cuda>> results;
  for (int round = 0; round < 20; ++round) {
    const StreamGuard guard{streams.at(round % 2)};
    results.push_back(fft(x[round % 2].clone()));
  }
  Cuda{}.synchronize();
  for (int round = 0; round < 20; ++round) CHECK(all(results[round] == expected[round % 2]).item());
}

GPU_TEST("alone: signals of more than 2^31 elements") {
  constexpr int64_t rows = (int64_t{1} << 23) + 3;
  if (Cuda{}.memory_stats().available < int64_t{40} << 30) return;
  const auto x = zeros<float>({rows, 256}, Cuda{});
  x(-1, -1).assign(2);
  CHECK(sum(abs(rfft(x)[Slice{.start = -2}])).item() == doctest::Approx(2 * 129));
  for (const int64_t taps : {5, 3000}) {
    const auto filtered = convolve(flatten(x), ones<float>({taps}, Cuda{}));
    CHECK(sum(filtered).item() == doctest::Approx(2 * taps));
    CHECK(filtered.at({-1}) == doctest::Approx(2));
  }
  // cuFFT transforms such a length, or says that it cannot.
  try {
    const auto spectrum = rfft(flatten(x)[Slice{.start = -(int64_t{1} << 31)}]);
    CHECK(spectrum.at({0}) == 2.0F);
    CHECK(spectrum.at({-1}).real() == doctest::Approx(-2));
  } catch (const ShapeError& error) {
    CHECK(doctest::Contains("cuFFT").checkWith(error.what()));
  }
}
