#include "reducer_loops.h"

#include <limits>
#include <optional>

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
constexpr int rows_together = 8;

/// With `in_order`, the rows have no gaps between them, and are prefetched in the order of memory.
template <class Reducer, class T, int rows, bool in_order = false>
void add_together(typename Reducer::Total* __restrict totals, const LaneValues values, int64_t first_row) {
  const T* __restrict data = reinterpret_cast<const T*>(values.data) + first_row * values.row_stride;
  const int64_t* __restrict positions = values.lane_positions;
  // The processor does not foresee several short rows at once, so the next group of them is prefetched on the way.
  constexpr int prefetched_rows = rows == rows_together ? rows : 0;
  constexpr int64_t lanes_at_once = (in_order ? 1 : 4) * TileBuffer::line_bytes / sizeof(T);
  const auto next_group = reinterpret_cast<uintptr_t>(data) + rows * values.row_stride * sizeof(T);
  for (int64_t first = 0; first < values.lanes; first += lanes_at_once) {
    const int64_t end = std::min(first + lanes_at_once, values.lanes);
    for (int row = 0; row < prefetched_rows; ++row) {
      const int64_t offset = in_order ? rows * first + row * (end - first) : row * values.row_stride + first;
      prefetch(next_group + offset * sizeof(T), (end - first) * sizeof(T));
    }
#pragma omp simd
    for (int64_t lane = first; lane < end; ++lane) {
      auto total = totals[lane];
#pragma GCC unroll 8
      for (int row = 0; row < rows; ++row) {
        total = Reducer::add(total, data[row * values.row_stride + lane],
                             values.first_position + (first_row + row) * values.row_step +
                                 (GivesPosition<Reducer> ? positions[lane] : 0));
      }
      totals[lane] = total;
    }
  }
}

template <class Reducer, class T>
void add(void* totals, const LaneValues& values) {
  auto* typed = static_cast<Reducer::Total*>(totals);
  int64_t row = 0;
  // Memory bounds only the reducers with plain totals.
  if constexpr (!std::is_class_v<typename Reducer::Total>) {
    for (; values.row_stride == values.lanes && row + rows_together <= values.rows; row += rows_together)
      add_together<Reducer, T, rows_together, true>(typed, values, row);
  }
  for (; row + rows_together <= values.rows; row += rows_together)
    add_together<Reducer, T, rows_together>(typed, values, row);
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

/// A product with no rescaling, or nothing if that overflows or underflows on its way.
template <class T>
HWY_INLINE std::optional<double> plain_product(const T* row, int64_t length) {
  const hn::ScalableTag<double> tag;
  const hn::Rebind<T, decltype(tag)> narrow;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  auto first = hn::Set(tag, 1);
  auto second = first;
  auto least = first;
  const auto times = [&](auto product, auto factors) HWY_ATTR {
    if constexpr (is_same<hn::TFromV<decltype(factors)>, float>) {
      product = hn::Mul(product, hn::PromoteTo(tag, factors));
    } else {
      product = hn::Mul(product, factors);
    }
    least = hn::Min(least, hn::Abs(product));
    return product;
  };
  int64_t done = 0;
  for (; done + 2 * lanes <= length; done += 2 * lanes) {
    prefetch_ahead(row + done, 1);
    first = times(first, hn::LoadU(narrow, row + done));
    second = times(second, hn::LoadU(narrow, row + done + lanes));
  }
  for (; done < length; done += lanes)
    first = times(first, hn::LoadNOr(hn::Set(narrow, 1), narrow, row + done, length - done));
  std::array<double, hn::MaxLanes(tag)> of_lanes;
  hn::StoreU(times(first, second), tag, of_lanes.data());
  double product = 1;
  double smallest = hn::ReduceMin(tag, least);
  for (int64_t lane = 0; lane < lanes; ++lane) smallest = std::min(smallest, std::abs(product *= of_lanes[lane]));
  return smallest > std::numeric_limits<double>::min() && std::isfinite(product) ? std::optional(product)
                                                                                 : std::nullopt;
}

/// The value that changes no total, if the reducer has one that is known here.
template <class Reducer>
constexpr std::optional<int> neutral_value;
template <NativeReal T>
constexpr std::optional<int> neutral_value<reducers::Sum<T>> = 0;
template <NativeReal T>
constexpr std::optional<int> neutral_value<reducers::Norm<T>> = 0;

/// Of `value_at(position)`, which reads the rows.
template <class Reducer, class ValueAt, class... Ts>
HWY_INLINE Reducer::Total total_in_lanes(int64_t length, const ValueAt& value_at, const Ts*... rows) {
  LaneTotals<Reducer> totals;
  constexpr int lanes = LaneTotals<Reducer>::lanes;
  for (int lane = 0; lane < lanes; ++lane) totals.set(lane, Reducer::identity());
  int64_t done = 0;
  for (; done + lanes <= length; done += lanes) {
    (prefetch_ahead(rows + done, lanes), ...);
#pragma omp simd
    for (int lane = 0; lane < lanes; ++lane) totals.set(lane, Reducer::add(totals[lane], value_at(done + lane), 0));
  }
  if (const auto rest = static_cast<int>(length - done); rest > 0) {
#pragma omp simd
    for (int lane = 0; lane < lanes; ++lane) {
      // Where each lane gets a value, the totals stay in registers.
      if constexpr (neutral_value<Reducer>.has_value()) {
        totals.set(lane, Reducer::add(totals[lane], lane < rest ? value_at(done + lane) : *neutral_value<Reducer>, 0));
      } else if (lane < rest) {
        totals.set(lane, Reducer::add(totals[lane], value_at(done + lane), 0));
      }
    }
  }
  return totals.combined();
}

template <class Reducer, class T>
HWY_INLINE Reducer::Total total_in_lanes(const T* row, int64_t length) {
  return total_in_lanes<Reducer>(length, [row](int64_t position) HWY_ATTR { return row[position]; }, row);
}

/// In pieces that are short enough for most products to stay within a double's range. Only the others are rescaled.
template <class T>
HWY_INLINE reducers::Product<T>::Total times_row(typename reducers::Product<T>::Total total, const T* row,
                                                 int64_t length) {
  using Reducer = reducers::Product<T>;
  constexpr int64_t piece = 256;
  for (int64_t done = 0; done < length; done += piece) {
    const int64_t count = std::min(piece, length - done);
    if (const std::optional<double> product = plain_product(row + done, count)) {
      total = Reducer::times(total, *product);
    } else {
      total = Reducer::combine(total, total_in_lanes<Reducer>(row + done, count));
    }
  }
  return total;
}

template <class Reducer, class T>
HWY_INLINE Reducer::Total total_of_row(const T* __restrict row, int64_t length) {
  constexpr bool is_largest = std::derived_from<Reducer, reducers::Extreme<T, true>>;
  if constexpr (NativeReal<T> && (is_largest || std::derived_from<Reducer, reducers::Extreme<T, false>>)) {
    if (std::cmp_greater_equal(length, hn::Lanes(hn::ScalableTag<T>{})))
      return extreme_of_vectors<is_largest>(row, length);
  }
  return total_in_lanes<Reducer>(row, length);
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
    } else if constexpr (NativeReal<T> && is_same<Reducer, reducers::Product<T>>) {
      total = times_row(total, row, values.length);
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

/// Combines each total with `of_row(offset)`, for the offset of its row.
template <class Reducer, class OfRow>
HWY_INLINE void combine_rows(void* totals, const RowValues& values, const OfRow& of_row) {
  auto* typed = static_cast<Reducer::Total*>(totals);
  for (int64_t index = 0; index < values.rows; ++index)
    typed[index] = Reducer::combine(typed[index], of_row(index * values.row_stride));
}

template <class T>
void add_products(void* totals, const RowValues& values) {
  combine_rows<reducers::Sum<T>>(totals, values, [&](int64_t offset) HWY_ATTR {
    const T* a = reinterpret_cast<const T*>(values.data) + offset;
    const T* b = reinterpret_cast<const T*>(values.factors) + offset;
    const auto product_at = [a, b](int64_t position) HWY_ATTR { return a[position] * b[position]; };
    return total_in_lanes<reducers::Sum<T>>(values.length, product_at, a, b);
  });
}

template <class T, class Element>
HWY_INLINE T widened(Element element) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // The processor has this conversion.
  if constexpr (is_same<Element, Half>) return std::bit_cast<_Float16>(element);
#endif
  return convert<T>(element);
}

/// Of elements that the sum takes as Ts.
template <class T, class Element>
void add_widened(void* totals, const RowValues& values) {
  combine_rows<reducers::Sum<T>>(totals, values, [&](int64_t offset) HWY_ATTR {
    const Element* row = reinterpret_cast<const Element*>(values.data) + offset;
    const auto value_at = [row](int64_t position) HWY_ATTR { return widened<T>(row[position]); };
    return total_in_lanes<reducers::Sum<T>>(values.length, value_at, row);
  });
}

void count_true(void* totals, const RowValues& values) {
  combine_rows<reducers::Sum<int64_t>>(totals, values, [&](int64_t offset) HWY_ATTR {
    const auto* row = reinterpret_cast<const uint8_t*>(values.data) + offset;
    const hn::ScalableTag<uint8_t> tag;
    const auto count_in = [&](auto bytes) HWY_ATTR { return hn::CountTrue(tag, hn::Ne(bytes, hn::Zero(tag))); };
    const auto length = static_cast<size_t>(values.length);
    size_t count = 0;
    size_t done = 0;
    for (; done + hn::Lanes(tag) <= length; done += hn::Lanes(tag)) count += count_in(hn::LoadU(tag, row + done));
    return static_cast<int64_t>(count + count_in(hn::LoadN(tag, row + done, length - done)));
  });
}

/// The largest or the smallest bool. The first true or false one settles that.
template <bool is_largest>
void find_bool(void* totals, const RowValues& values) {
  combine_rows<reducers::Extreme<int32_t, is_largest>>(totals, values, [&](int64_t offset) HWY_ATTR {
    const auto* row = reinterpret_cast<const uint8_t*>(values.data) + offset;
    const auto settles = [](auto tag, auto bytes) HWY_ATTR {
      return is_largest ? hn::Ne(bytes, hn::Zero(tag)) : hn::Eq(bytes, hn::Zero(tag));
    };
    const bool is_found =
        std::cmp_less(hn::FindIf(hn::ScalableTag<uint8_t>{}, row, values.length, settles), values.length);
    return static_cast<int32_t>(is_found == is_largest);
  });
}

RowLoop find_last_step(ReducerId reducer, const Program& program) {
  const Step& step = program.steps.back();
  if (step.operand_count() == 0 || program.results.front() != program.steps.size() - 1) return nullptr;
  const DType operand = program.operand_dtype(step);
  const bool is_sum = reducer == reducer_id<reducers::Sum>;
  if (step.action == Step::Action::Call) {
    if (!is_sum || step.function != id_of<fn::Multiply>) return nullptr;
    if (operand == DType::Float32) return add_products<float>;
    return operand == DType::Float64 ? add_products<double> : nullptr;
  }
  if (is_sum && step.dtype == DType::Float32) {
    if (operand == DType::Float16) return add_widened<float, Half>;
    if (operand == DType::BFloat16) return add_widened<float, BFloat16>;
  }
  if (is_sum && step.dtype == DType::Int64) {
    if (operand == DType::Bool) return count_true;
    if (operand == DType::Int32) return add_widened<int64_t, int32_t>;
  }
  if (operand == DType::Bool && step.dtype == DType::Int32) {
    if (reducer == reducer_id<reducers::Largest>) return find_bool<true>;
    if (reducer == reducer_id<reducers::Smallest>) return find_bool<false>;
  }
  return nullptr;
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
HWY_EXPORT(find_last_step);

ReducerLoops reducer_loops(ReducerId reducer, DType dtype) { return HWY_DYNAMIC_DISPATCH(find_loops)(reducer, dtype); }

RowLoop loop_with_last_step(ReducerId reducer, const Program& program) {
  return HWY_DYNAMIC_DISPATCH(find_last_step)(reducer, program);
}

}  // namespace wick::detail::cpu
#endif
