// Counts values in their bins, with no array of bin numbers. A value's bin is guessed as if all were equally wide, and
// is sought only if that is wrong.
#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "backend/reduce.h"
#include "cpu/runtime/parallel.h"
#include "portable/search.h"

namespace wick::detail::cpu {
namespace {

class Bins {
 public:
  explicit Bins(const Array& edges)
      : edges_(edges.as<double>()),
        count_(edges.numel() - 1),
        low_(edges_[0]),
        high_(edges_[count_]),
        scale_(static_cast<double>(count_) / (high_ - low_)) {}

  void add(double value, int64_t times, int64_t* counts) const {
    if (!(value >= low_ && value <= high_)) return;
    // Infinite edges make the guess NaN.
    auto bin = static_cast<int64_t>(std::min(static_cast<double>(count_ - 1), (value - low_) * scale_));
    if (!(edges_[bin] <= value && value < edges_[bin + 1])) [[unlikely]]
      bin = count_leading(count_ - 1, [&](int64_t number) { return edges_[number + 1] <= value; });
    counts[bin] += times;
  }

 private:
  const double* edges_;
  int64_t count_;
  double low_;
  double high_;
  double scale_;
};

template <class T>
void count_into(int64_t* counts, const Bins bins, const T* values, int64_t size) {
  if constexpr (sizeof(T) == 1) {
    // Neighbours have tables of their own, so that equal ones do not wait for each other.
    std::array<std::array<int64_t, 256>, 4> tables{};
    for (int64_t place = 0; place < size; ++place) ++tables[place & 3][static_cast<uint8_t>(values[place])];
    for (const auto& table : tables) {
      for (int byte = 0; byte < 256; ++byte) bins.add(static_cast<T>(byte), table[byte], counts);
    }
  } else {
    for (int64_t place = 0; place < size; ++place) bins.add(convert<double>(values[place]), 1, counts);
  }
}

}  // namespace

template <>
void run(const backend::Histogram& job) {
  using Counted = Types<bool, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, Half, BFloat16, float, double>;
  constexpr int64_t fewest_for_each_bin = 16;
  const int64_t bins = job.counts.numel();
  const int64_t size = job.values.numel();
  auto* const counts = job.counts.as<int64_t>();
  visit_dtype(Counted{}, job.values.dtype, [&]<class T>(Tag<T>) {
    const int64_t grain = std::max(parallel_grain, fewest_for_each_bin * bins);
    if (size < 2 * grain) return count_into(counts, Bins(job.edges), job.values.as<T>(), size);
    run_in_parallel(size, grain, [&](int64_t begin, int64_t end) {
      std::vector<int64_t> own(bins);
      count_into(own.data(), Bins(job.edges), job.values.as<T>() + begin, end - begin);
      for (int64_t bin = 0; bin < bins; ++bin)
        std::atomic_ref(counts[bin]).fetch_add(own[bin], std::memory_order_relaxed);
    });
  });
}

}  // namespace wick::detail::cpu
