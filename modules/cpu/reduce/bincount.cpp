// Threads count ranges of the indices into bins of their own, if a range has many more indices than there are bins.
#include <atomic>
#include <span>
#include <vector>

#include "backend/reduce.h"
#include "cpu/runtime/parallel.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t fewest_for_each_bin = 16;

void count_into(std::span<int64_t> counts, std::span<const uint64_t> indices) {
  for (const uint64_t index : indices) {
    if (index < counts.size()) ++counts[index];
  }
}

}  // namespace

template <>
void run(const backend::Bincount& job) {
  const std::span counts(job.counts.as<int64_t>(), job.counts.numel());
  const std::span indices(job.indices.as<uint64_t>(), job.indices.numel());
  const int64_t grain = std::max(parallel_grain, fewest_for_each_bin * job.counts.numel());
  if (job.indices.numel() < 2 * grain) return count_into(counts, indices);
  run_in_parallel(job.indices.numel(), grain, [&](int64_t begin, int64_t end) {
    std::vector<int64_t> own(counts.size());
    count_into(own, indices.subspan(begin, end - begin));
    for (size_t bin = 0; bin < own.size(); ++bin)
      std::atomic_ref(counts[bin]).fetch_add(own[bin], std::memory_order_relaxed);
  });
}

}  // namespace wick::detail::cpu
