// What a call costs on the host: small operations beside a bare launch, and the first call of run-time kernels.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <format>
#include <iostream>
#include <string>
#include <vector>

import wick;
using namespace wick;

namespace {

double seconds(int calls, const auto& call) {
  Cuda{}.synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; done < calls; ++done) call();
  Cuda{}.synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

void print_first(const char* title, const auto& call) {
  std::cout << std::format("  first call, {}: {:.2f} ms\n", title, 1e3 * seconds(1, call));
}

void print_steady(const char* title, const auto& call) {
  std::vector<double> samples(31);
  for (double& sample : samples) sample = seconds(1000, call);
  std::ranges::sort(samples);
  std::cout << std::format("  each call, {}: {:.2f} us\n", title, 1e6 * samples[samples.size() / 2]);
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw DeviceError(cudaGetErrorString(status));
}

}  // namespace

int main() try {
  const auto a = ones<float>({16}, Cuda{});
  const auto b = a + a;
  const auto fused = [&] { eval(sigmoid(lazy(a) * b + a) * 2 - a); };
  const auto applied = [&] { apply2(b, a, "x = x * alpha + y", {{"alpha", 0.5F}}); };
  print_first("exp (with NVRTC's start)", [&] { exp(a); });
  print_first("tanh", [&] { tanh(a); });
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
  std::array<void*, 3> arguments{&pointer, &pointer, &pointer};
  const Kernel kernel = Kernel::from_ptx(ptx, "add");
  print_steady("a bare cudaLaunchKernel", [&] { check(cudaLaunchKernel(bare, 1, 16, arguments.data(), 0, nullptr)); });
  print_steady("a + b", [&] { a + b; });
  print_steady("exp", [&] { exp(a); });
  print_steady("a fused chain of five", fused);
  print_steady("apply2", applied);
  print_steady("Kernel::launch", [&] { kernel.launch({.block = {16}}, b, a, a); });
  check(cudaLibraryUnload(library));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
