// Rows are ordered by VQSort. It is not stable, so each key is packed with its index, which breaks ties.
#include "row_sort.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <tuple>

#include "cpu/runtime/parallel.h"
#include "runs.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sort/row_sort.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::detail::cpu::HWY_NAMESPACE {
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

/// VQSort has no 8-bit keys.
template <class Key>
using BareWord = If<sizeof(Key) == 1, uint16_t, Key>;

/// Calls `body(row, column)` for the columns below `count`, with a copy of the row that no store can alias.
template <class Key, class Body>
void for_each_column(const SortRows<Key>& shared_row, int64_t count, const Body& body) {
  parallel_for(count, 1, [&](int64_t begin, int64_t end) {
    const SortRows<Key> row = shared_row;
    const Body own_body = body;
    for (int64_t column = begin; column < end; ++column) own_body(row, column);
  });
}

/// Threads share a row by splitting it at a quantile.
template <class Word>
void sort_words(Word* words, int64_t count, int threads) {  // NOLINT(misc-no-recursion)
  if (threads == 1 || count < 2 * parallel_grain) return hwy::VQSort(words, count, hwy::SortAscending{});
  const int front_threads = threads / 2;
  const int64_t front = count / threads * front_threads;
  hwy::VQSelect(words, count, front, hwy::SortAscending{});
  parallel_for(2, parallel_grain, [&](int64_t begin, int64_t end) {  // NOLINT(misc-no-recursion)
    if (begin == 0) sort_words(words, front, front_threads);
    if (end == 2) sort_words(words + front, count - front, threads - front_threads);
  });
}

template <class Word, class Key>
void store_words(const SortRows<Key>& row, int64_t start, const Word* words, int64_t count) {
  for_each_column(row, count, [start, words](const SortRows<Key>& own, int64_t place) {
    const int64_t index = Packing<Word>::index(words[place]);
    const auto key = static_cast<Key>(Packing<Word>::key(words[place]));
    own.store(start + place, own.order.restore(key, own.input, index), index);
  });
}

template <class Word, class Key>
void pack_all(const SortRows<Key>& row, Word* words) {
  for_each_column(row, row.length, [words](const SortRows<Key>& own, int64_t column) {
    words[column] = Packing<Word>::pack(own.order.encode(own.input[column]), column);
  });
}

/// Without indices, ties matter only between values that share a key: zeros, and NaNs.
template <class Key>
void sort_values(const SortRows<Key>& row, RowScratch& scratch, int threads) {
  using Word = BareWord<Key>;
  Word* keys =
      sizeof(Word) == sizeof(Key) ? reinterpret_cast<Word*>(row.values) : scratch.words.reserve<Word>(row.length);
  for_each_column(row, row.length, [keys](const SortRows<Key>& own, int64_t column) {
    keys[column] = own.order.encode(own.input[column]);
  });
  sort_words(keys, row.length, threads);
  const auto find = [&](Key key) -> Key* {
    if (!row.order.is_shared(key) || key < keys[0] || key > keys[row.length - 1]) return nullptr;
    const int64_t first = count_leading(row.length, [&](int64_t column) { return keys[column] < key; });
    return keys[first] == key ? row.values + first : nullptr;
  };
  const std::array shared_keys{row.order.zero_key(), row.order.nan_key()};
  const std::array places{find(shared_keys[0]), find(shared_keys[1])};
  for_each_column(row, row.length, [keys](const SortRows<Key>& own, int64_t column) {
    // Through one pointer where it can be, which lets the loop vectorise.
    own.values[column] = own.order.decode(sizeof(Word) == sizeof(Key) ? own.values[column] : keys[column]);
  });
  for (size_t which = 0; which < places.size(); ++which) {
    if (places[which] == nullptr) continue;
    std::copy_if(row.input, row.input + row.length, places[which],
                 [&](Key bits) { return row.order.encode(bits) == shared_keys[which]; });
  }
}

constexpr int64_t chunk = 32;

/// Packs at least the `wanted` least keys, and seldom many more, and returns their count. The wanted-th least of the
/// chunks' minima is a bound on them, and only chunks with a minimum within it are read again.
template <class Word, class Key>
int64_t pack_candidates(const SortRows<Key>& row, int64_t wanted, Word* __restrict words,
                        BareWord<Key>* __restrict minima) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<Key, chunk> lanes;
  const KeyOrder<Key> order = row.order;
  const int64_t chunks = row.length / chunk;
  HWY_ALIGN Key keys[chunk];
  const auto encode_chunk = [&, input = row.input](int64_t number) {
    for (int64_t column = 0; column < chunk; ++column) keys[column] = order.encode(input[number * chunk + column]);
  };
  for (int64_t number = 0; number < chunks; ++number) {
    encode_chunk(number);
    auto least = hn::Load(lanes, keys);
    for (size_t first = hn::Lanes(lanes); first < chunk; first += hn::Lanes(lanes)) {
      least = hn::Min(least, hn::Load(lanes, keys + first));
    }
    minima[number] = minima[chunks + number] = hn::ReduceMin(lanes, least);
  }
  hwy::VQSelect(minima + chunks, chunks, wanted - 1, hwy::SortAscending{});
  const auto bound = static_cast<Key>(minima[chunks + wanted - 1]);

  int64_t count = 0;
  for (int64_t number = 0; number < chunks; ++number) {
    if (minima[number] > bound) continue;
    encode_chunk(number);
    uint32_t within = 0;
    for (int column = 0; column < chunk; ++column) within |= keys[column] <= bound ? 1U << column : 0;
    for (; within != 0; within &= within - 1) {
      words[count++] = Packing<Word>::pack(keys[std::countr_zero(within)], number * chunk + std::countr_zero(within));
    }
  }
  for (int64_t column = chunks * chunk; column < row.length; ++column) {
    words[count++] = Packing<Word>::pack(order.encode(row.input[column]), column);
  }
  return count;
}

template <class Key>
int64_t first_wanted(const SortRows<Key>& row) {
  if (!row.window.nan_wins) return row.window.first;
  const int64_t nans = std::count_if(row.input, row.input + row.length,
                                     [order = row.order](Key bits) { return order.encode(bits) == order.nan_key(); });
  return nans > 0 ? row.length - nans : row.window.first;
}

template <class Word, class Key>
void sort_packed(const SortRows<Key>& row, RowScratch& scratch, int threads) {
  const int64_t first = first_wanted(row);
  const int64_t end = first + row.window.count;
  Word* words = scratch.words.reserve<Word>(row.length);
  int64_t count = row.length;
  if (row.length >= (end + 2) * chunk) {
    count = pack_candidates(row, end, words, scratch.minima.reserve<BareWord<Key>>(2 * row.length / chunk));
  } else {
    pack_all(row, words);
  }
  if (const auto runs = row.window.count == count ? Runs<Word>::find(words, count) : std::nullopt) {
    return runs->merge(
        [&](int64_t start, const Word* block, int64_t length) { store_words(row, start, block, length); });
  }
  // Selecting pays only if it spares the sort many words.
  if (count - row.window.count > 64) {
    hwy::VQSelect(words, count, end - 1, hwy::SortAscending{});
    sort_words(words + first, row.window.count, threads);
  } else {
    sort_words(words, count, threads);
  }
  store_words(row, 0, words + first, row.window.count);
}

/// A whole row of 8-byte keys, in words of 8 bytes, which VQSort orders much faster than those of 16. A word has the
/// leading bits of its key's distance from the least one, and its index. Only ties of those bits need the other bits.
class PrefixSort {
 public:
  /// An index and the other bits must fit a word too.
  static constexpr int64_t longest_row = int64_t{1} << 32;

  explicit PrefixSort(const SortRows<uint64_t>& row)
      : row_(row), index_bits_(std::bit_width(static_cast<uint64_t>(row.length - 1))) {
    uint64_t least = highest<uint64_t>;
    uint64_t greatest = 0;
    for (int64_t column = 0; column < row_.length; ++column) {
      least = std::min(least, key_at(column));
      greatest = std::max(greatest, key_at(column));
    }
    least_ = least;
    other_bits_ = std::max(index_bits_ - std::countl_zero(greatest - least), 0);
  }

  void run(RowScratch& scratch, int threads) const {
    auto* words = reinterpret_cast<uint64_t*>(row_.indices);
    for_each_column(row_, row_.length, [*this, words](const auto& /*row*/, int64_t column) {
      words[column] = (key_at(column) - least_) >> other_bits_ << index_bits_ | column;
    });
    if (const auto runs = Runs<uint64_t>::find(words, row_.length)) {
      words = scratch.words.reserve<uint64_t>(row_.length);
      runs->merge(
          [&](int64_t start, const uint64_t* block, int64_t length) { std::copy_n(block, length, words + start); });
    } else {
      sort_words(words, row_.length, threads);
    }
    if (other_bits_ > 0) order_ties(words, words + row_.length, threads);
    for_each_column(row_, row_.length, [words, mask = index_mask()](const SortRows<uint64_t>& own, int64_t place) {
      const auto index = static_cast<int64_t>(words[place] & mask);
      own.indices[place] = index;
      if (own.values != nullptr) own.values[place] = own.input[index];
    });
  }

 private:
  uint64_t key_at(uint64_t index) const { return row_.order.encode(row_.input[index]); }
  uint64_t index_mask() const { return (uint64_t{1} << index_bits_) - 1; }

  // NOLINTNEXTLINE(misc-no-recursion): each level halves the threads
  void order_ties(uint64_t* first, uint64_t* last, int threads) const {
    const uint64_t mask = index_mask();
    if (threads > 1 && last - first >= 2 * parallel_grain) {
      // One long tie keeps the threads, for its own sort.
      uint64_t* middle = std::upper_bound(first, last, first[(last - first) / 2] | mask);
      if (middle == last) middle = std::lower_bound(first, last, last[-1] & ~mask);
      if (middle != first) {
        return parallel_for(2, parallel_grain, [&](int64_t begin, int64_t end) {  // NOLINT(misc-no-recursion)
          if (begin == 0) order_ties(first, middle, (threads + 1) / 2);
          if (end == 2) order_ties(middle, last, (threads + 1) / 2);
        });
      }
    }
    const auto are_tied = [mask](uint64_t a, uint64_t b) { return (a ^ b) <= mask; };
    while ((first = std::adjacent_find(first, last, are_tied)) != last) {
      uint64_t* end = std::find_if_not(first, last, [&](uint64_t word) { return are_tied(*first, word); });
      std::transform(first, end, first, [&](uint64_t word) {
        const uint64_t index = word & mask;
        return ((key_at(index) - least_) & mask) << index_bits_ | index;
      });
      if (!std::is_sorted(first, end)) sort_words(first, end - first, threads);
      first = end;
    }
  }

  SortRows<uint64_t> row_;
  int index_bits_;
  int other_bits_ = 0;  ///< at most as many
  uint64_t least_ = 0;
};

template <class Key>
void sort_row(const SortRows<Key>& row, RowScratch& scratch, int threads) {
  if (row.indices == nullptr) return sort_values(row, scratch, threads);
  if constexpr (sizeof(Key) <= 2) {
    if (row.length <= int64_t{1} << 16) return sort_packed<uint32_t>(row, scratch, threads);
  }
  if constexpr (sizeof(Key) <= 4) {
    if (row.length <= int64_t{1} << 32) return sort_packed<uint64_t>(row, scratch, threads);
  } else {
    if (row.is_whole() && row.length <= PrefixSort::longest_row) return PrefixSort(row).run(scratch, threads);
  }
  sort_packed<hwy::uint128_t>(row, scratch, threads);
}

auto row_sorts() {
  return std::tuple(&sort_row<uint8_t>, &sort_row<uint16_t>, &sort_row<uint32_t>, &sort_row<uint64_t>);
}

}  // namespace
}  // namespace wick::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::detail::cpu {

HWY_EXPORT(row_sorts);

template <class Key>
RowSort<Key> row_sort() {
  return std::get<RowSort<Key>>(HWY_DYNAMIC_DISPATCH(row_sorts)());
}

template RowSort<uint8_t> row_sort();
template RowSort<uint16_t> row_sort();
template RowSort<uint32_t> row_sort();
template RowSort<uint64_t> row_sort();

}  // namespace wick::detail::cpu
#endif
