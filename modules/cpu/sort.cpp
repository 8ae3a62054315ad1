// Sorts rows with VQSort. It is not stable, so each key is packed with its index, which breaks ties.
#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>

#include "parallel.h"
#include "primitives.h"

namespace wick::detail::cpu {
namespace {

/// A key in the upper half of a word and its index in the lower.
template <class Word>
struct Packing {
  static constexpr int half = 4 * sizeof(Word);
  static Word pack(uint64_t key, uint64_t index) { return static_cast<Word>(key << half | index); }
  static uint64_t key(Word word) { return word >> half; }
  static uint64_t index(Word word) { return word & (highest<Word> >> half); }
};

template <>
struct Packing<hwy::uint128_t> {
  static hwy::uint128_t pack(uint64_t key, uint64_t index) { return {.lo = index, .hi = key}; }
  static uint64_t key(hwy::uint128_t word) { return word.hi; }
  static uint64_t index(hwy::uint128_t word) { return word.lo; }
};

/// Calls `sort_row(first_element, scratch)` for each row, where the scratch holds a Word for each column.
template <class Word, class Key, class SortRow>
void for_each_row(const SortRows<Key>& job, const SortRow& sort_row) {
  parallel_for(job.rows, 8 * job.length, [&](int64_t begin, int64_t end) {
    const std::shared_ptr<Memory> scratch = allocate(job.length * sizeof(Word));
    for (int64_t row = begin; row < end; ++row) sort_row(row * job.length, reinterpret_cast<Word*>(scratch->data()));
  });
}

template <class Word, class Key>
void sort_with_indices(const SortRows<Key>& shared_job) {
  for_each_row<Word>(shared_job, [&](int64_t start, Word* __restrict words) {
    const SortRows<Key> job = shared_job;  // a copy that the stores cannot alias
    for (int64_t column = 0; column < job.length; ++column) {
      words[column] = Packing<Word>::pack(job.order.encode(job.input[start + column]), column);
    }
    hwy::VQSort(words, job.length, hwy::SortAscending{});
    for (int64_t column = 0; column < job.length; ++column) {
      const Word word = words[column];
      job.store(start, column, static_cast<Key>(Packing<Word>::key(word)), Packing<Word>::index(word));
    }
  });
}

/// Without indices, ties matter only between values that share a key: zeros, and NaNs.
template <class Key>
void sort_values(const SortRows<Key>& job) {
  using Word = If<sizeof(Key) == 1, uint16_t, Key>;
  for_each_row<Word>(job, [&](int64_t start, Word* __restrict keys) {
    const KeyOrder<Key> order = job.order;
    const int64_t length = job.length;
    const Key* __restrict input = job.input + start;
    Key* __restrict values = job.values + start;
    for (int64_t column = 0; column < length; ++column) keys[column] = order.encode(input[column]);
    hwy::VQSort(keys, length, hwy::SortAscending{});
    for (int64_t column = 0; column < length; ++column) values[column] = order.decode(static_cast<Key>(keys[column]));
    for (const Key key : {order.zero_key(), order.nan_key()}) {
      if (!order.is_shared(key)) continue;
      const int64_t first = std::lower_bound(keys, keys + length, key) - keys;
      if (first == length || keys[first] != key) continue;
      std::copy_if(input, input + length, values + first, [&](Key bits) { return order.encode(bits) == key; });
    }
  });
}

}  // namespace

void sort(const SortJob& job) {
  visit_keys(job, []<class Key>(const SortRows<Key>& rows) {
    const auto fits_in_halves_of = [&](int bytes) {
      return 2 * sizeof(Key) <= static_cast<size_t>(bytes) && rows.length <= int64_t{1} << (4 * bytes);
    };
    if (rows.indices == nullptr) {
      sort_values(rows);
    } else if (fits_in_halves_of(4)) {
      sort_with_indices<uint32_t>(rows);
    } else if (fits_in_halves_of(8)) {
      sort_with_indices<uint64_t>(rows);
    } else {
      sort_with_indices<hwy::uint128_t>(rows);
    }
  });
}

}  // namespace wick::detail::cpu
