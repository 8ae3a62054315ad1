// Principal components, a least-squares fit and nearest neighbours of a table with one sample in each row.
// usage: wick_demo [x.npy [y.npy]]
#include <algorithm>
#include <chrono>
#include <cmath>
#include <format>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

import wick;
using namespace wick;

namespace {

/// Runs a step once to load its kernels, and times a second run.
template <Device D>
auto timed(const char* title, D device, const auto& step) {
  step();
  device.synchronize();
  const auto start = std::chrono::steady_clock::now();
  auto result = step();
  device.synchronize();
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;
  std::cout << std::format("\n{} ({:.3f} ms)\n", title, elapsed.count());
  return result;
}

/// The first few elements of a vector.
template <class T, Device D>
std::string head(const Tensor<T, D>& vector, int64_t count) {
  std::string text;
  for (const double element : cast<double>(vector[Slice{.stop = count}]).to_vector()) {
    text += std::format("{}{:.6g}", text.empty() ? "" : ", ", element);
  }
  return text;
}

template <Device D>
void analyse(const Tensor<double, D>& x, const std::optional<Tensor<double, D>>& y) {
  const D device = x.device();
  const int64_t samples = x.size(0);
  std::cout << std::format("{} samples of {} features, on {}\n", samples, x.size(1), device);

  const auto centred = timed("Centring", device, [&] { return x - mean(x, {.dims = {0}}); });
  std::cout << "  means: " << head(mean(x, {.dims = {0}}), 3) << '\n';

  const auto components = timed("Principal components", device,
                                [&] { return eigh(matmul(centred.transpose(0, 1), centred) / (samples - 1)); });
  std::cout << "  largest eigenvalues: " << head(components.values.flip(0), 3) << '\n';

  if (y) {
    const auto [weights, residuals, rank] = timed("Least squares", device, [&] { return lstsq(x, *y); });
    std::cout << std::format("  rank {} of {}, solution norm {:.6g}, residual norm {:.6g}\n", rank.item(), x.size(1),
                             std::sqrt(sum(weights * weights).item()), std::sqrt(sum(residuals).item()));
  }

  const auto points = matmul(centred, components.vectors.flip(1).slice(1, {.stop = 10}));
  const auto queries = points[Slice{.stop = std::clamp<int64_t>(10'000'000 / samples, 1, 1000)}];
  const auto neighbours = timed("Neighbours in the leading components", device, [&] {
    const auto squared_distances = sum(queries * queries, {.dims = {1}, .keepdim = true}) +
                                   sum(points * points, {.dims = {1}}) - 2 * matmul(queries, points.transpose(0, 1));
    return sort(squared_distances).indices;
  });
  std::cout << std::format("  all samples ranked for each of the first {}; nearest to sample 0: {}\n", queries.size(0),
                           head(neighbours(0, Slice{.start = 1}), 5));
}

Tensor<double> load_reals(const std::string& path) {
  const AnyTensor<> loaded = load_npy(path);
  if (promote(loaded.dtype(), DType::Float64) != DType::Float64) throw DTypeError(path + " holds complex numbers");
  return cast<double>(loaded);
}

void run(const std::vector<std::string>& files) {
  Tensor<double> x;
  std::optional<Tensor<double>> y;
  if (files.empty()) {
    x = randn<double>({4000, 32}) * linspace<double>(4, 0.5, 32) + 10;
    y = matmul(x, ones<double>({32})) + randn<double>({4000}) * 0.01;
  } else {
    x = load_reals(files[0]);
    if (files.size() > 1) y = load_reals(files[1]);
  }
  if (x.ndim() != 2 || x.size(0) < 2 || x.size(1) < 1) {
    throw ShapeError(std::format("x must be a matrix with two rows or more, but has the shape {}", x.shape()));
  }
  if (Cuda::available()) {
    analyse<Cuda>(x.to(Cuda{}), y ? std::optional(y->to(Cuda{})) : std::nullopt);
  } else {
    analyse<Cpu>(x, y);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 3 || (argc > 1 && argv[1][0] == '-')) {
    std::cerr << "usage: " << argv[0] << " [x.npy [y.npy]]\n";
    return 2;
  }
  run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
