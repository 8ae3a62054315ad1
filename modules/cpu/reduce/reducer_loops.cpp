#include "reducer_loops.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/reduce/reducer_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// This comes after those.
#include <hwy/contrib/algo/find-inl.h>

HWY_BEFORE_NAMESPACE();
namespace wick::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Several rows at once spare loads and stores of the totals.
template <class Reducer, class T, int rows>
void add_together(typename Reducer::Total* __restrict totals, const LaneValues values, int64_t first_row) {
  const T* __restrict data = reinterpret_cast<const T*>(values.data) + first_row * values.row_stride;
  const int64_t* __restrict positions = values.lane_positions;
#pragma omp simd
  for (int64_t lane = 0; lane < values.lanes; ++lane) {
    auto total = totals[lane];
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) {
      total = Reducer::add(
          total, data[row * values.row_stride + lane],
          values.first_position + (first_row + row) * values.row_step + (GivesPosition<Reducer> ? positions[lane] : 0));
    }
    totals[lane] = total;
  }
}

template <class Reducer, class T>
void add(void* totals, const LaneValues& values) {
  constexpr int together = 8;
  auto* typed = static_cast<Reducer::Total*>(totals);
  int64_t row = 0;
  for (; row + together <= values.rows; row += together) add_together<Reducer, T, together>(typed, values, row);
  for (; row + 3 <= values.rows; row += 3) add_together<Reducer, T, 3>(typed, values, row);
  for (; row < values.rows; ++row) add_together<Reducer, T, 1>(typed, values, row);
}

/// A total for each of some lanes, with each word of the totals in an array of its own, so that vectors can hold them.
template <class Reducer>
class LaneTotals {
 public:
  using Total = Reducer::Total;
  static constexpr int lanes = 32;

  Total operator[](int lane) const {
    std::array<Word, words> own;
    for (int word = 0; word < words; ++word) own[word] = items_[word][lane];
    return std::bit_cast<Total>(own);
  }

  void set(int lane, Total total) {
    const auto own = std::bit_cast<std::array<Word, words>>(total);
    for (int word = 0; word < words; ++word) items_[word][lane] = own[word];
  }

  /// Of the first `count` lanes, pairwise.
  template <int count = lanes>
  HWY_INLINE Total combined() {
    if constexpr (count == 1) {
      return (*this)[0];
    } else {
#pragma omp simd
      for (int lane = 0; lane < count / 2; ++lane)
        set(lane, Reducer::combine((*this)[lane], (*this)[lane + count / 2]));
      return combined<count / 2>();
    }
  }

 private:
  using Word = If<std::is_class_v<Total>, double, Total>;
  static constexpr int words = sizeof(Total) / sizeof(Word);  // NOLINT(bugprone-sizeof-expression): it may be 1

  alignas(TileBuffer::line_bytes) Word items_[words][lanes];
};

/// Asks for what a loop along a row will read a little later, as the processor stops doing so at each page.
template <class T>
HWY_INLINE void prefetch_ahead(const T* row, size_t count) {
  constexpr uintptr_t distance = 1024;
  prefetch(reinterpret_cast<uintptr_t>(row) + distance, count * sizeof(T));
}

/// The row has at least one vector. The processor's extremes drop NaN, so that is looked for beside them.
template <bool is_largest, class T>
HWY_INLINE T extreme_of_vectors(const T* row, int64_t length) {
  const hn::ScalableTag<T> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  const auto choose = [](auto a, auto b) HWY_ATTR { return is_largest ? hn::Max(a, b) : hn::Min(a, b); };
  auto extreme = hn::LoadU(tag, row + length - lanes);
  auto has_nan = hn::IsNaN(extreme);
  const auto add_pair = [&](int64_t first, int64_t second) HWY_ATTR {
    const auto a = hn::LoadU(tag, row + first);
    const auto b = hn::LoadU(tag, row + second);
    extreme = choose(extreme, choose(a, b));
    has_nan = hn::Or(has_nan, hn::IsEitherNaN(a, b));
  };
  int64_t done = 0;
  for (; done + 2 * lanes <= length; done += 2 * lanes) {
    prefetch_ahead(row + done, 2 * lanes);
    add_pair(done, done + lanes);
  }
  if (done + lanes < length) add_pair(done, done);
  if (!hn::AllFalse(tag, has_nan)) return *std::find_if(row, row + length, fn::Isnan::apply<T>);
  return is_largest ? hn::ReduceMax(tag, extreme) : hn::ReduceMin(tag, extreme);
}

template <class Reducer, class T>
HWY_INLINE Reducer::Total total_of_row(const T* __restrict row, int64_t length) {
  constexpr bool is_largest = std::derived_from<Reducer, reducers::Extreme<T, true>>;
  if constexpr (NativeReal<T> && (is_largest || std::derived_from<Reducer, reducers::Extreme<T, false>>)) {
    if (std::cmp_greater_equal(length, hn::Lanes(hn::ScalableTag<T>{})))
      return extreme_of_vectors<is_largest>(row, length);
  }
  LaneTotals<Reducer> totals;
  constexpr int lanes = LaneTotals<Reducer>::lanes;
  for (int lane = 0; lane < lanes; ++lane) totals.set(lane, Reducer::identity());
  for (; length >= lanes; length -= lanes, row += lanes) {
    prefetch_ahead(row, lanes);
#pragma omp simd
    for (int lane = 0; lane < lanes; ++lane) totals.set(lane, Reducer::add(totals[lane], row[lane], 0));
  }
  if (length > 0) {
#pragma omp simd
    for (int lane = 0; lane < lanes; ++lane) {
      if (lane < length) totals.set(lane, Reducer::add(totals[lane], row[lane], 0));
    }
  }
  return totals.combined();
}

/// The first element that is `wanted`, which may be NaN. There is one.
template <class T>
int64_t position_of(const T* row, int64_t length, T wanted) {
  if (fn::Isnan::apply(wanted)) return std::find_if(row, row + length, fn::Isnan::apply<T>) - row;
  return static_cast<int64_t>(hn::Find(hn::ScalableTag<T>{}, wanted, row, length));
}

template <class Reducer, class T>
void add_rows(void* totals, const RowValues& values) {
  for (int64_t index = 0; index < values.rows; ++index) {
    const T* row = reinterpret_cast<const T*>(values.data) + index * values.row_stride;
    auto& total = static_cast<Reducer::Total*>(totals)[index];
    if constexpr (GivesPosition<Reducer>) {
      // The position is looked for only where the extreme is new.
      const T extreme = total_of_row<typename Reducer::WithoutPosition>(row, values.length);
      if (Reducer::add(total, extreme, -1).position != -1) continue;
      const int64_t position = position_of(row, values.length, extreme);
      total = Reducer::add(total, row[position], values.first_position + position);
    } else {
      total = Reducer::combine(total, total_of_row<Reducer>(row, values.length));
    }
  }
}

template <class Reducer>
void merge(void* totals, const void* others, int64_t count) {
  auto* __restrict own = static_cast<Reducer::Total*>(totals);
  const auto* __restrict other = static_cast<const Reducer::Total*>(others);
  for (int64_t lane = 0; lane < count; ++lane) own[lane] = Reducer::combine(own[lane], other[lane]);
}

template <class Reducer>
void finish(Results results, const void* totals, int64_t count, const Epilogue& shared_epilogue) {
  const Epilogue epilogue = shared_epilogue;  // a copy that the stores cannot alias
  for (int64_t lane = 0; lane < count; ++lane)
    put<Reducer>(results, lane, static_cast<const Reducer::Total*>(totals)[lane], epilogue);
}

ReducerLoops find_loops(ReducerId reducer, DType dtype) {
  return visit_reducer(reducer, dtype, []<class T, class Typed>(Tag<T>, Typed) {
    return ReducerLoops{ErasedReducer::of<Typed>(), add<Typed, T>, add_rows<Typed, T>, merge<Typed>, finish<Typed>};
  });
}

}  // namespace
}  // namespace wick::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::detail::cpu {

HWY_EXPORT(find_loops);

ReducerLoops reducer_loops(ReducerId reducer, DType dtype) { return HWY_DYNAMIC_DISPATCH(find_loops)(reducer, dtype); }

}  // namespace wick::detail::cpu
#endif
