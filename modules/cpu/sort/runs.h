// A row that is a few ascending runs, as joined sorted rows are, is merged in less time than a sort takes.
#pragma once

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "cpu/runtime/parallel.h"
#include "portable/search.h"
#include "row_sort.h"

namespace wick::detail::cpu {

/// Of words that are all distinct.
template <class Word>
class Runs {
 public:
  /// None if there are too many, which shows after a few words of a random row.
  static std::optional<Runs> find(const Word* words, int64_t count) {
    if (count < shortest_row) return {};
    Runs runs;
    for (runs.starts_[0] = words; runs.starts_[runs.count_] < words + count; ++runs.count_) {
      if (runs.count_ == most) return {};
      runs.starts_[runs.count_ + 1] = std::is_sorted_until(runs.starts_[runs.count_], words + count);
    }
    return runs;
  }

  /// Calls `take(first, words, count)`, on any threads, for blocks that make up the sorted row. Each is merged within
  /// the cache.
  template <class Take>
  void merge(const Take& take) const {
    const std::vector<Word> samples = sorted_samples();
    const int64_t blocks = ceil_div<int64_t>(std::ssize(samples), samples_in_block);
    const auto cut = [&](int run, int64_t block) {
      if (block == 0 || block == blocks) return starts_[block == 0 ? run : run + 1];
      return std::lower_bound(starts_[run], starts_[run + 1], samples[block * samples_in_block]);
    };
    parallel_for(blocks, parallel_grain, [&](int64_t begin, int64_t end) {
      ScratchBuffer scratch;
      Word* const buffers = scratch.reserve<Word>(2 * longest_block);
      for (int64_t block = begin; block < end; ++block) {
        Spans spans{};
        int64_t first = 0;
        for (int run = 0; run < count_; ++run) {
          spans[run] = {cut(run, block), cut(run, block + 1)};
          first += spans[run].data() - starts_[run];
        }
        const std::span<const Word> merged = merge_block(spans, buffers, buffers + longest_block);
        take(first, merged.data(), std::ssize(merged));
      }
    });
  }

 private:
  static constexpr int most = 16;
  static constexpr int64_t shortest_row = 16384;
  static constexpr int64_t sample_step = 256;
  static constexpr int64_t samples_in_block = 96;
  static constexpr int64_t longest_block = (samples_in_block + most) * sample_step;

  using Spans = std::array<std::span<const Word>, most>;

  struct Pair {
    const Word* a;
    const Word* a_end;
    const Word* b;
    const Word* b_end;
    Word* result;

    int64_t size() const { return (a_end - a) + (b_end - b); }
    int64_t shorter() const { return std::min(a_end - a, b_end - b); }

    /// How many of the `count` least words a has.
    int64_t share_of_a(int64_t count) const {
      const int64_t least = std::max<int64_t>(count - (b_end - b), 0);
      return least + count_leading(std::min(count, a_end - a) - least,
                                   [&](int64_t step) { return a[least + step] < b[count - least - step - 1]; });
    }

    Pair part(int64_t number, int64_t parts) const {
      const int64_t first = size() * number / parts;
      const int64_t end = size() * (number + 1) / parts;
      const int64_t a_first = share_of_a(first);
      const int64_t a_stop = share_of_a(end);
      return {a + a_first, a + a_stop, b + (first - a_first), b + (end - a_stop), result + first};
    }

    void step(Word* target) {
      const bool takes_b = *b < *a;
      *target = takes_b ? *b : *a;
      a += static_cast<int>(!takes_b);
      b += static_cast<int>(takes_b);
    }

    /// Each step waits for the last, so several parts advance side by side.
    void merge() const {  // NOLINT(misc-no-recursion): on a quarter at most
      std::array parts{part(0, 4), part(1, 4), part(2, 4), part(3, 4)};
      const auto safe_steps = [&] { return std::ranges::min(parts, {}, &Pair::shorter).shorter(); };
      for (int64_t steps = safe_steps(); steps >= 8; steps = safe_steps()) {
        auto [first, second, third, fourth] = parts;
        for (int64_t done = 0; done < steps; ++done) {
          first.step(first.result + done);
          second.step(second.result + done);
          third.step(third.result + done);
          fourth.step(fourth.result + done);
        }
        parts = {first, second, third, fourth};
        for (Pair& rest : parts) rest.result += steps;
      }
      for (const Pair& rest : parts) {
        if (rest.shorter() >= 64) {
          rest.merge();
        } else {
          std::merge(rest.a, rest.a_end, rest.b, rest.b_end, rest.result);
        }
      }
    }
  };

  std::vector<Word> sorted_samples() const {
    std::vector<Word> samples;
    for (int run = 0; run < count_; ++run) {
      for (int64_t place = 0; place < starts_[run + 1] - starts_[run]; place += sample_step)
        samples.push_back(starts_[run][place]);
    }
    hwy::VQSort(samples.data(), samples.size(), hwy::SortAscending{});
    return samples;
  }

  /// Merges neighbours into one buffer, and then from each buffer to the other.
  std::span<const Word> merge_block(Spans spans, Word* buffer, Word* other) const {
    for (int width = 1; width < count_; width *= 2, std::swap(buffer, other)) {
      Word* result = buffer;
      for (int run = 0; run < count_; run += 2 * width) {
        const std::span<const Word> a = spans[run];
        const std::span<const Word> b = spans[run + width];
        Pair{a.data(), a.data() + a.size(), b.data(), b.data() + b.size(), result}.merge();
        spans[run] = {result, a.size() + b.size()};
        result += spans[run].size();
      }
    }
    return spans[0];
  }

  std::array<const Word*, most + 1> starts_{};
  int count_ = 0;
};

}  // namespace wick::detail::cpu
