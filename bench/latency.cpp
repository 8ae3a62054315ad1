// What a call costs on the host: small operations beside a bare launch, and the first call of run-time kernels.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <format>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

import wick;
using namespace wick;

namespace {

/// On the host alone. The calls are too few to fill the queue of launches.
double seconds(int calls, const auto& call) {
  Cuda{}.synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; done < calls; ++done) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

void print_first(const char* title, const auto& call) {
  std::cout << std::format("  first call, {}: {:.2f} ms\n", title, 1e3 * seconds(1, call));
}

/// The calls take turns, so that a drifting clock favours none.
void print_steady(const std::vector<std::pair<const char*, std::function<void()>>>& calls) {
  std::vector<std::array<double, 101>> samples(calls.size());
  for (size_t round = 0; round < samples.front().size(); ++round) {
    for (size_t index = 0; index < calls.size(); ++index) samples[index].at(round) = seconds(250, calls[index].second);
  }
  for (size_t index = 0; index < calls.size(); ++index) {
    std::ranges::sort(samples[index]);
    std::cout << std::format("  each call, {}: {:.2f} us\n", calls[index].first,
                             1e6 * samples[index][samples[index].size() / 2]);
  }
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw DeviceError(cudaGetErrorString(status));
}

}  // namespace

int main() try {
  const auto a = ones<float>({16}, Cuda{});
  const auto b = a + a;
  const auto fused = [&] { (void)eval(sigmoid(lazy(a) * b + a) * 2 - a); };
  const auto applied = [&] { apply2(b, a, "x = x * alpha + y", {{"alpha", 0.5F}}); };
  print_first("exp (with NVRTC's start)", [&] { (void)exp(a); });
  print_first("tanh", [&] { (void)tanh(a); });
  print_first("a fused chain of five", fused);
  print_first("apply2", applied);

  const std::string ptx = compile_ptx(
      "extern \"C\" __global__ void add(float* c, float* a, float* b) { c[threadIdx.x] = a[threadIdx.x] + "
      "b[threadIdx.x]; }");
  cudaLibrary_t library = nullptr;
  cudaKernel_t bare = nullptr;
  check(cudaLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  check(cudaLibraryGetKernel(&bare, library, "add"));
  float* pointer = b.data();
  void* address = static_cast<void*>(&pointer);
  std::array<void*, 3> arguments{address, address, address};
  const Kernel kernel = Kernel::from_ptx(ptx, "add");
  print_steady(
      {{"a bare cudaLaunchKernel", [&] { check(cudaLaunchKernel(bare, 1, 16, arguments.data(), 0, nullptr)); }},
       {"a + b", [&] { (void)(a + b); }},
       {"a * 2", [&] { (void)(a * 2); }},
       {"maximum(a, b)", [&] { (void)maximum(a, b); }},
       {"softmax", [&] { (void)softmax(a); }},
       {"a fused chain of five", fused},
       {"apply2", applied},
       {"Kernel::launch", [&] { kernel.launch({.block = {16}}, b, a, a); }}});
  check(cudaLibraryUnload(library));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
