// The most GPU memory that a call holds beside its input and its result, as a share of the
// result.
#include <format>
#include <functional>
#include <iostream>

import wick.signal;
using namespace wick;

namespace {

using Floats = Tensor<float, Cuda>;

void report(const char* name, const Shape& shape, int result_bytes, const std::function<void(const Floats&)>& call) {
  const Floats x = randn<float>(shape, Cuda{});
  Cuda{}.reset_peak_memory();
  call(x);
  const MemoryStats stats = Cuda{}.memory_stats();
  const auto result = static_cast<double>(x.numel() * result_bytes);
  std::cout << std::format("| {} {} | {:.2f} |\n", name, shape,
                           static_cast<double>(stats.peak_allocated - stats.allocated) / result - 1);
}

}  // namespace

int main() try {
  std::cout << "| case | extra memory over the result |\n|---|---|\n";
  for (const Shape& shape : {Shape{4096, 16384}, Shape{1024, 65536}, Shape{1, 1 << 26}}) {
    report("sort", shape, 12, [](const Floats& x) { (void)sort(x); });
    report("sort of a reversed view", shape, 12, [](const Floats& x) { (void)sort(x.flip(1)); });
    report("sorted", shape, 4, [](const Floats& x) { (void)sorted(x); });
    report("argsort", shape, 8, [](const Floats& x) { (void)argsort(x); });
  }
  for (const Shape& shape : {Shape{1024, 65536}, Shape{65536, 1024}}) {
    report("sort_first", shape, 12, [](const Floats& x) { (void)sort(x, {.dim = 0}); });
  }
  const Shape square{4096, 4096};
  report("matmul", square, 4, [](const Floats& x) { (void)matmul(x, x); });
  report("inv", square, 4, [](const Floats& x) { (void)inv(x); });
  report("qr", square, 8, [](const Floats& x) { (void)qr(x); });
  report("svd", square, 8, [](const Floats& x) { (void)svd(x); });
  report("qr", {200000, 200}, 4, [](const Floats& x) { (void)qr(x); });
  const Shape signal{1 << 24};
  const Floats taps = hann_window<float>(65536, Cuda{});
  report("stft", signal, 16, [&](const Floats& x) { (void)stft(x, taps.narrow(0, 0, 1024)); });
  for (const int64_t length : {129, 4096, 65536}) {
    report(std::format("convolve {}", length).c_str(), signal, 4,
           [&](const Floats& x) { (void)convolve(x, taps.narrow(0, 0, length), {ConvolveMode::Same}); });
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
