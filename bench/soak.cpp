// Eight threads on eight streams run mixed operations for a minute, or for as many seconds as the argument says.
// It prints the memory in use as it goes, and fails on a wrong result or if GPU memory stays allocated.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <format>
#include <fstream>
#include <iostream>
#include <thread>
#include <vector>

import wick;
using namespace wick;

#include "support/mixed_work.h"

namespace {

int64_t resident_bytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize();
}

}  // namespace

int main(int argc, char** argv) try {
  constexpr int reports = 6;
  const std::chrono::duration<double> interval((argc == 2 ? std::stod(argv[1]) : 60) / reports);
  std::atomic<int64_t> rounds = 0;
  std::atomic<int64_t> failures = 0;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&, stream = Stream{}](const std::stop_token& token) {
      const StreamGuard guard{stream};
      while (!token.stop_requested()) failures += does_mixed_work<Cuda>(rounds++, default_generator()) ? 0 : 1;
    });
  }
  std::cout << "| seconds | rounds | wrong | GPU peak, MiB | GPU reserved | host |\n|---|---|---|---|---|---|\n";
  for (int report = 1; report <= reports; ++report) {
    Cuda{}.reset_peak_memory();
    std::this_thread::sleep_for(interval);
    const MemoryStats stats = Cuda{}.memory_stats();
    std::cout << std::format("| {:.0f} | {} | {} | {} | {} | {} |\n", interval.count() * report, rounds.load(),
                             failures.load(), stats.peak_allocated >> 20, stats.reserved >> 20, resident_bytes() >> 20)
              << std::flush;
  }
  threads.clear();
  const int64_t left = Cuda{}.memory_stats().allocated;
  std::cout << left << " bytes stay allocated\n";
  return failures == 0 && left == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
