// Sums by index with a total for each target, where those are fewer than the elements. Parts of the elements, which
// only the shapes decide, have totals of their own, so any threads give the same bits.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "backend/index.h"
#include "core/runtime.h"
#include "cpu/runtime/cache.h"
#include "cpu/runtime/parallel.h"
#include "portable/reducers.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t most_parts = 16;

/// So many elements for each total repay another part.
constexpr int64_t elements_for_total = 32;

/// Totals of more bytes miss the cache.
constexpr int64_t cached_bytes = int64_t{1} << 22;

/// `Width` is the type of the count of columns, which is a constant if there is only one.
template <class T, class Element, class Width>
class TargetTotals {
 public:
  TargetTotals(const backend::AddByIndex& job, Width width)
      : width_(width),
        length_(job.indices.shape[0]),
        size_(job.rows.shape[0]),
        parts_(std::clamp<int64_t>(std::min(length_ / size_ / elements_for_total, length_ * width / parallel_grain), 1,
                                   most_parts)),
        indices_(job.indices),
        elements_(job.elements),
        targets_(job.rows) {}

  void run() {
    const int64_t count = parts_ * (size_ * width_ + gap);
    const auto memory = allocate_cpu_memory(count * sizeof(Total) + parts_ * (size_ + gap));
    totals_ = reinterpret_cast<Total*>(memory->data());
    is_named_ = reinterpret_cast<uint8_t*>(totals_ + count);
    // Each body has a copy, which the stores cannot alias.
    parallel_for(size_, parts_ * width_, [&](int64_t begin, int64_t end) { TargetTotals(*this).start(begin, end); });
    const bool is_cached = size_ * width_ * int64_t{sizeof(Total)} <= cached_bytes;
    const int64_t ranges = is_cached ? 1 : ceil_div<int64_t>(thread_count(), parts_);
    parallel_for(parts_ * ranges, length_ * width_ / parts_, [&](int64_t begin, int64_t end) {
      const TargetTotals own = *this;
      for (int64_t task = begin; task < end; ++task)
        is_cached ? own.add_part(task) : own.add_range(task / ranges, task % ranges, ranges);
    });
    parallel_for(size_, parts_ * width_, [&](int64_t begin, int64_t end) { TargetTotals(*this).finish(begin, end); });
  }

 private:
  using Sum = reducers::Sum<Element>;
  using Total = Sum::Total;
  static constexpr int64_t gap = 64;  ///< keeps the parts in different cache lines

  /// Of an array with one dimension or two.
  template <class Item>
  struct Rows {
    explicit Rows(const Array& array)
        : data(array.as<Item>()), row_step(array.strides[0]), column_step(array.ndim() > 1 ? array.strides[1] : 0) {}
    Item& operator()(int64_t row, int64_t column = 0) const { return data[row * row_step + column * column_step]; }

    Item* data;
    int64_t row_step;
    int64_t column_step;
  };

  Total* totals_of(int64_t part, int64_t index) const {
    return totals_ + part * (size_ * width_ + gap) + index * width_;
  }
  uint8_t* is_named(int64_t part, int64_t index) const { return is_named_ + part * (size_ + gap) + index; }
  int64_t start_of(int64_t part) const { return length_ * part / parts_; }

  void start(int64_t begin, int64_t end) const {
    for (int64_t part = 0; part < parts_; ++part) std::fill(is_named(part, begin), is_named(part, end), 0);
    for (int64_t part = 1; part < parts_; ++part)
      std::fill(totals_of(part, begin), totals_of(part, end), Sum::identity());
    for (int64_t index = begin; index < end; ++index) {
      for (int64_t column = 0; column < width_; ++column)
        totals_of(0, index)[column] = Sum::add(Sum::identity(), convert<Element>(targets_(index, column)), 0);
    }
  }

  void add(int64_t part, int64_t position, int64_t index) const {
    *is_named(part, index) = 1;
    Total* const totals = totals_of(part, index);
    for (int64_t column = 0; column < width_; ++column)
      totals[column] = Sum::add(totals[column], elements_(position, column), 0);
  }

  void add_part(int64_t part) const {
    for (int64_t position = start_of(part), last = start_of(part + 1); position < last; ++position) {
      if (const uint64_t index = indices_(position); std::cmp_less(index, size_)) add(part, position, index);
    }
  }

  /// Only the elements for one range of the targets. They are listed with no branch, and their totals are prefetched.
  void add_range(int64_t part, int64_t range, int64_t ranges) const {
    constexpr int64_t batch = 4096;
    constexpr int64_t distance = 32;
    const uint64_t least = size_ * range / ranges;
    const uint64_t span = size_ * (range + 1) / ranges - least;
    std::vector<int64_t> chosen(batch);
    for (int64_t first = start_of(part), last = start_of(part + 1); first < last; first += batch) {
      int64_t count = 0;
      for (int64_t position = first; position < std::min(first + batch, last); ++position) {
        chosen[count] = position;
        count += indices_(position) - least < span ? 1 : 0;
      }
      for (int64_t place = -distance; place < count; ++place) {
        if (place + distance < count) {
          const uint64_t later = indices_(chosen[place + distance]);
          prefetch(reinterpret_cast<uintptr_t>(totals_of(part, later)));
          prefetch(reinterpret_cast<uintptr_t>(is_named(part, later)));
        }
        if (place >= 0) add(part, chosen[place], indices_(chosen[place]));
      }
    }
  }

  /// A target with no terms keeps its bits.
  void finish(int64_t begin, int64_t end) const {
    T discarded{};
    for (int64_t index = begin; index < end; ++index) {
      uint8_t has_terms = *is_named(0, index);
      for (int64_t part = 1; part < parts_; ++part) has_terms |= *is_named(part, index);
      for (int64_t column = 0; column < width_; ++column) {
        Total total = totals_of(0, index)[column];
        for (int64_t part = 1; part < parts_; ++part) total = Sum::combine(total, totals_of(part, index)[column]);
        // A branch would be as random as the indices.
        const std::array places{&discarded, &targets_(index, column)};
        *places[has_terms] = convert<T>(Sum::finish(total, {}));
      }
    }
  }

  Width width_;
  int64_t length_;
  int64_t size_;
  int64_t parts_;
  Rows<uint64_t> indices_;
  Rows<Element> elements_;
  Rows<T> targets_;
  Total* totals_ = nullptr;
  uint8_t* is_named_ = nullptr;
};

}  // namespace

template <>
void run(const backend::AddByIndex& job) {
  const Array& indices = job.indices;
  const bool has_slices = indices.ndim() == 2 && (indices.strides[1] == 0 || indices.shape[1] == 1);
  // Sorting the indices of slices costs little, and gives all threads work where there would be few parts.
  // Integers need no totals, so they get them only for the sake of several parts.
  const int64_t fewest_for_target = kind_of(job.rows.dtype) == Kind::Integer ? 2 * elements_for_total : 1;
  const bool suits_totals =
      job.dim == 0 && job.rows.shape[0] > 0 &&
      (indices.ndim() == 1 ? job.rows.shape[0] <= indices.shape[0] / fewest_for_target
                           : has_slices && 8 * elements_for_total * job.rows.shape[0] <= indices.shape[0]);
  if (!suits_totals) return job.otherwise();
  visit_summed(job.rows.dtype, job.elements.dtype, [&]<class T, class Element>(Tag<T>, Tag<Element>) {
    const int64_t width = indices.ndim() > 1 ? indices.shape[1] : 1;
    if (width == 1) return TargetTotals<T, Element, std::integral_constant<int64_t, 1>>(job, {}).run();
    TargetTotals<T, Element, int64_t>(job, width).run();
  });
}

}  // namespace wick::detail::cpu
