// Shares rows and segments out among the threads.
#include <algorithm>

#include "cpu/runtime/parallel.h"
#include "row_sort.h"

namespace wick::detail::cpu {
namespace {

/// Sorts `row_at(0)` to `row_at(count - 1)`, which have `elements` in all. A row gets threads by its share of those.
template <class Key, class RowAt>
void sort_each(int64_t count, int64_t elements, const RowAt& row_at) {
  const RowSort<Key> sort_row = row_sort<Key>();
  const int64_t thread_share = ceil_div<int64_t>(elements, thread_count());
  parallel_for(count, 8 * ceil_div(elements, count), [&](int64_t begin, int64_t end) {
    RowScratch scratch;
    ScratchBuffer copy;
    for (int64_t number = begin; number < end; ++number) {
      SortRows<Key> row = row_at(number);
      if (row.length == 0) continue;
      if (row.is_in_place()) {
        row.input = std::copy_n(row.values, row.length, copy.reserve<Key>(row.length)) - row.length;
      }
      sort_row(row, scratch, row.length > thread_share ? static_cast<int>(ceil_div(row.length, thread_share)) : 1);
    }
  });
}

}  // namespace

template <>
void run(const backend::Sort& job) {
  if (job.problem.input.shape[2] > 1) return job.transposed();
  visit_keys(job.problem, []<class Key>(const SortRows<Key>& rows) {
    sort_each<Key>(rows.rows, rows.rows * rows.length, [&](int64_t number) { return rows.row(number); });
  });
}

template <>
void run(const backend::SortByKey& job) {
  job.by_gathering();
}

template <>
void run(const backend::SegmentedSort& job) {
  const Array& offsets = job.offsets;
  const auto* starts = offsets.as<int64_t>();
  visit_keys(job.problem, [&]<class Key>(const SortRows<Key>& whole) {
    sort_each<Key>(offsets.numel() - 1, whole.length,
                   [&](int64_t number) { return whole.part(starts[number], 1, starts[number + 1] - starts[number]); });
  });
}

}  // namespace wick::detail::cpu
