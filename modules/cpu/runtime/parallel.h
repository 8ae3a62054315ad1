// Threads. How work is divided among them never changes a result.
#pragma once

#include <cstdint>
#include <functional>

namespace wick::detail::cpu {

/// About the least work, in elements touched, that repays waking another thread.
inline constexpr int64_t parallel_grain = int64_t{1} << 15;

int thread_count();

void run_in_parallel(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body);

/// Calls `body(begin, end)` on ranges that cover [0, count), where each index stands for `cost` elements.
template <class Body>
// NOLINTNEXTLINE(misc-no-recursion): bodies may nest
void parallel_for(int64_t count, int64_t cost, const Body& body) {
  const int64_t grain = cost >= parallel_grain ? 1 : parallel_grain / cost;
  if (count < 2 * grain) {
    body(int64_t{0}, count);
  } else {
    run_in_parallel(count, grain, std::cref(body));
  }
}

}  // namespace wick::detail::cpu
