// Counts indices, or values in their bins. Threads count ranges of them into bins of their own, if a range has many
// more than there are bins.
#include <array>
#include <atomic>
#include <vector>

#include "backend/reduce.h"
#include "cpu/runtime/parallel.h"
#include "portable/bins.h"

namespace wick::detail::cpu {
namespace {

/// `count_range(counts, begin, end)` adds to the counts.
template <class CountRange>
void count_in_parallel(const Array& counts, int64_t size, const CountRange& count_range) {
  constexpr int64_t fewest_for_each_bin = 16;
  auto* const totals = counts.as<int64_t>();
  const int64_t grain = std::max(parallel_grain, fewest_for_each_bin * counts.numel());
  if (size < 2 * grain) return count_range(totals, 0, size);
  run_in_parallel(size, grain, [&](int64_t begin, int64_t end) {
    std::vector<int64_t> own(counts.numel());
    count_range(own.data(), begin, end);
    for (size_t bin = 0; bin < own.size(); ++bin)
      std::atomic_ref(totals[bin]).fetch_add(own[bin], std::memory_order_relaxed);
  });
}

template <class T>
void count_values(int64_t* counts, const Bins<double> bins, const T* values, int64_t size) {
  if constexpr (sizeof(T) == 1) {
    // Neighbours have tables of their own, so that equal ones do not wait for each other.
    std::array<std::array<int64_t, 256>, 4> tables{};
    for (int64_t place = 0; place < size; ++place) ++tables[place & 3][static_cast<uint8_t>(values[place])];
    for (const auto& table : tables) {
      for (int byte = 0; byte < 256; ++byte)
        bins.visit(static_cast<T>(byte), [&](int64_t bin) { counts[bin] += table[byte]; });
    }
  } else {
    for (int64_t place = 0; place < size; ++place)
      bins.visit(convert<double>(values[place]), [&](int64_t bin) { ++counts[bin]; });
  }
}

}  // namespace

template <>
void run(const backend::Bincount& job) {
  count_in_parallel(job.counts, job.indices.numel(), [&](int64_t* counts, int64_t begin, int64_t end) {
    const auto bins = static_cast<uint64_t>(job.counts.numel());
    const auto* const indices = job.indices.as<uint64_t>();
    for (int64_t place = begin; place < end; ++place) {
      if (indices[place] < bins) ++counts[indices[place]];
    }
  });
}

template <>
void run(const backend::Histogram& job) {
  visit_dtype(BinnedValues{}, job.values.dtype, [&]<class T>(Tag<T>) {
    count_in_parallel(job.counts, job.values.numel(), [&](int64_t* counts, int64_t begin, int64_t end) {
      count_values(counts, Bins(job.edges.as<double>(), job.counts.numel()), job.values.as<T>() + begin, end - begin);
    });
  });
}

}  // namespace wick::detail::cpu
