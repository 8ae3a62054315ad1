// Counts the true elements of each chunk, and then numbers the chunks side by side.
#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "backend/index.h"
#include "cpu/runtime/parallel.h"

namespace wick::detail::cpu {

template <>
void run(const backend::Compact& job) {
  const bool* const mask = job.mask.as<bool>();
  auto* const positions = job.positions.as<int64_t>();
  const int64_t size = job.mask.numel();
  const int64_t chunks = ceil_div(size, parallel_grain);
  const auto for_each_chunk = [&](const auto& work) {
    parallel_for(chunks, parallel_grain, [&](int64_t begin, int64_t end) {
      for (int64_t chunk = begin; chunk < end; ++chunk)
        work(chunk, chunk * parallel_grain, std::min((chunk + 1) * parallel_grain, size));
    });
  };
  std::vector<int64_t> earlier(chunks + 1);
  for_each_chunk(
      [&](int64_t chunk, int64_t begin, int64_t end) { earlier[chunk] = std::count(mask + begin, mask + end, true); });
  std::exclusive_scan(earlier.begin(), earlier.end(), earlier.begin(), int64_t{0});
  for_each_chunk([&](int64_t chunk, int64_t begin, int64_t end) {
    // A false element's position is overwritten, as a branch on it would be mispredicted.
    for (int64_t position = begin, count = earlier[chunk], last = earlier[chunk + 1]; count < last; ++position) {
      positions[count] = position;
      count += mask[position] ? 1 : 0;
    }
    if (job.numbers == nullptr) return;
    std::inclusive_scan(mask + begin, mask + end, job.numbers->as<int64_t>() + begin, std::plus(), earlier[chunk] - 1);
  });
}

}  // namespace wick::detail::cpu
