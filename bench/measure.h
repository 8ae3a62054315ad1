// What the benchmark's programs share. Each reads one case a line, and answers with its milliseconds.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <functional>
#include <iostream>
#include <numbers>
#include <sstream>
#include <string>
#include <vector>

/// From the line "operation parameter input...". An input is dtype:sizes:values, such as float32:65536x1024:normal.
struct Case {
  std::string operation;
  int64_t parameter = 0;
  std::vector<std::string> inputs;
};

inline std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

inline void serve(const std::function<double(const Case&)>& time) {
  for (std::string line; std::getline(std::cin, line);) {
    const std::vector<std::string> words = split(line, ' ');
    std::cout << time({words.at(0), std::stoll(words.at(1)), {words.begin() + 2, words.end()}}) << '\n' << std::flush;
  }
}

/// The same method as `measure` in peers.py.
inline double median_milliseconds(const std::function<void()>& call, const std::function<void()>& wait) {
  const auto time = [&](int calls) {
    wait();
    const auto start = std::chrono::steady_clock::now();
    for (int done = 0; done < calls; ++done) call();
    wait();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() / calls;
  };
  time(1);
  const double estimate = time(1);
  if (estimate > 300) return estimate;
  const int calls = std::clamp(static_cast<int>(10 / estimate), 1, 1000);
  std::vector<double> samples(estimate > 100 ? 3 : 7);
  for (double& sample : samples) sample = time(calls);
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

/// Segments that cover `total` elements. The share of them that is longer than n is shortest / n, up to 2^20.
inline std::vector<int64_t> power_law_offsets(int64_t total, int64_t shortest) {
  std::vector<int64_t> offsets{0};
  while (offsets.back() < total) {
    const double uniform = std::fmod(static_cast<double>(offsets.size()) * std::numbers::phi, 1);
    const auto length = static_cast<int64_t>(std::min<double>(static_cast<double>(shortest) / uniform, 1 << 20));
    offsets.push_back(std::min(offsets.back() + length, total));
  }
  return offsets;
}
