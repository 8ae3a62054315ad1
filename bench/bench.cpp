// wick's side of bench/run. Reads one case a line, as "operation input...", and answers each with its milliseconds.
// An input is dtype:sizes:values, such as float32:65536x1024:normal.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

import wick;
using namespace wick;

namespace {

template <Device D>
using Inputs = std::vector<AnyTensor<D>>;

void apply_chain(const Tensor<float, Cuda>& a, const Tensor<float, Cuda>& b, const Tensor<float, Cuda>& c) {
  apply3(a, b, c, "x = 2 / (1 + expf(-(x * y + z))) - x");
}

void apply_chain(const Tensor<float>& a, const Tensor<float>& b, const Tensor<float>& c) {
  apply3(a, b, c, [](float& x, float y, float z) { x = 2 / (1 + std::exp(-(x * y + z))) - x; });
}

template <Device D>
std::map<std::string, std::function<void(const Inputs<D>&)>> operations() {
  using X = const Inputs<D>&;
  return {
      {"copy", [](X x) { x[0].clone(); }},
      {"add", [](X x) { x[0] + x[1]; }},
      {"add_transposed", [](X x) { x[0] + x[1].transpose(0, 1); }},
      {"add_misaligned", [](X x) { x[0][Slice{.start = 1}] + x[1][Slice{.stop = -1}]; }},
      {"exp", [](X x) { exp(x[0]); }},
      {"fused", [](X x) { eval(sigmoid(lazy(x[0]) * x[1] + x[2]) * 2 - x[0]); }},
      {"apply", [](X x) { apply_chain(get<float>(x[0]), get<float>(x[1]), get<float>(x[2])); }},
      {"less", [](X x) { (void)(x[0] < x[1]); }},
      {"to_half", [](X x) { cast<Half>(x[0]); }},
      {"transpose", [](X x) { x[0].transpose(0, 1).contiguous(); }},
      {"channels_last", [](X x) { x[0].permute({0, 2, 3, 1}).contiguous(); }},
      {"sum", [](X x) { sum(x[0]); }},
      {"sum_first", [](X x) { sum(x[0], {.dims = {0}}); }},
      {"sum_last", [](X x) { sum(x[0], {.dims = {-1}}); }},
      {"sort", [](X x) { sort(x[0]); }},
      {"sort_first", [](X x) { sort(x[0], {.dim = 0}); }},
      {"sorted", [](X x) { sorted(x[0]); }},
      {"argsort", [](X x) { argsort(x[0]); }},
      {"matmul", [](X x) { matmul(x[0], x[1]); }},
      {"solve", [](X x) { solve(x[0], x[1]); }},
      {"lstsq", [](X x) { lstsq(x[0], x[1]); }},
      {"eigh", [](X x) { eigh(x[0]); }},
  };
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

DType dtype_named(const std::string& name) {
  for (int index = 0; index <= static_cast<int>(DType::Complex128); ++index) {
    if (name_of(static_cast<DType>(index)) == name) return static_cast<DType>(index);
  }
  throw ValueError("no dtype is called " + name);
}

/// The same kinds of values as `make_input` in peers.py.
template <Device D>
AnyTensor<D> make_input(const std::string& description) {
  const std::vector<std::string> fields = split(description, ':');
  Shape shape;
  for (const std::string& size : split(fields.at(1), 'x')) shape.push_back(std::stoll(size));
  const std::string& kind = fields.at(2);
  Tensor<float, D> values = kind == "uniform" ? rand<float>(shape, D{}) * 100 : randn<float>(shape, D{});
  if (kind == "symmetric") values = values + values.transpose(-2, -1);
  return cast(values.contiguous(), dtype_named(fields.at(0)));
}

/// The same method as `measure` in peers.py.
template <Device D>
double median_milliseconds(const std::function<void()>& call) {
  const auto time = [&](int calls) {
    D{}.synchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int done = 0; done < calls; ++done) call();
    D{}.synchronize();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() / calls;
  };
  time(1);
  const double estimate = time(1);
  const int calls = std::clamp(static_cast<int>(10 / estimate), 1, 1000);
  std::vector<double> samples(estimate > 100 ? 3 : 7);
  for (double& sample : samples) sample = time(calls);
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

template <Device D>
void serve() {
  const auto table = operations<D>();
  for (std::string line; std::getline(std::cin, line);) {
    const std::vector<std::string> words = split(line, ' ');
    Inputs<D> inputs;
    for (size_t word = 1; word < words.size(); ++word) inputs.push_back(make_input<D>(words[word]));
    const auto& operation = table.at(words.at(0));
    std::cout << median_milliseconds<D>([&] { operation(inputs); }) << '\n' << std::flush;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 && std::string(argv[1]) == "cuda") {
    serve<Cuda>();
  } else {
    serve<Cpu>();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
