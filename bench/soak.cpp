// Eight threads, on eight streams if there is a GPU, make mixed calls: 100,000, or as many as the argument says.
// It prints the memory in use as it goes. It fails on a wrong result, if memory does not stay flat once every size has
// been met, or if release_memory leaves any on the GPU or pinned.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <format>
#include <fstream>
#include <iostream>
#include <optional>
#include <string>
#include <thread>
#include <vector>

import wick;
using namespace wick;

#include "support/mixed_work.h"

namespace {

constexpr int threads = 8;
constexpr int reports = 10;

/// Resident, pinned and reserved on the GPU, in MiB.
using Footprint = std::array<int64_t, 3>;

Footprint footprint() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  const MemoryStats stats = Cuda::available() ? Cuda{}.memory_stats() : MemoryStats{};
  return {pages * getpagesize() >> 20, stats.pinned >> 20, stats.reserved >> 20};
}

/// How many went wrong. Each thread keeps a small result of each round, as applications do, and ends with its rounds.
int64_t run_rounds(int64_t count, std::vector<Tensor<float>>& kept) {
  std::atomic<int64_t> next = 0;
  std::atomic<int64_t> failures = 0;
  const size_t earlier = kept.size();
  kept.resize(earlier + count);
  std::vector<std::jthread> workers(threads);
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      std::optional<StreamGuard> guard;
      if (Cuda::available()) guard.emplace(Stream{});
      for (int64_t round = next++; round < count; round = next++) {
        const bool uses_gpu = guard && round % 2 == 0;
        failures += (uses_gpu ? does_mixed_work<Cuda> : does_mixed_work<Cpu>)(round, default_generator()) ? 0 : 1;
        kept[earlier + round] = sum(ones<float>({250000}) * 2);
      }
    });
  }
  workers.clear();
  return failures;
}

}  // namespace

int main(int argc, char** argv) try {
  constexpr int64_t calls_in_round = 40;
  const int64_t rounds = std::max<int64_t>((argc == 2 ? std::stoll(argv[1]) : 100000) / calls_in_round / reports, 1);
  const auto print = [](const std::string& title, const Footprint& now) {
    std::cout << std::format("| {} | {} | {} | {} |\n", title, now[0], now[1], now[2]) << std::flush;
  };
  std::cout << "| calls | resident, MiB | pinned | GPU |\n|---|---|---|---|\n";
  std::vector<Tensor<float>> kept;
  int64_t failures = 0;
  Footprint settled{};
  bool is_flat = true;
  for (int report = 1; report <= reports; ++report) {
    failures += run_rounds(rounds, kept);
    const Footprint now = footprint();
    print(std::to_string(report * rounds * calls_in_round), now);
    for (size_t kind = 0; kind < now.size(); ++kind) {
      if (report <= reports / 2) settled.at(kind) = std::max(settled.at(kind), now.at(kind));
      is_flat &= now.at(kind) <= settled.at(kind) + std::max<int64_t>(settled.at(kind) / 10, 32);
    }
  }
  Cpu{}.release_memory();
  if (Cuda::available()) Cuda{}.release_memory();
  const Footprint left = footprint();
  print("released", left);
  std::cout << failures << " rounds went wrong, and memory " << (is_flat ? "stayed flat\n" : "grew\n");
  return failures == 0 && is_flat && left[1] + left[2] == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
