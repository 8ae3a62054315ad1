// Pairwise reductions. The tree depends only on the shape, so any number of threads gives the same bits.
#include <algorithm>

#include "parallel.h"
#include "primitives.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/reduce.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::detail::cpu::HWY_NAMESPACE {
namespace {

/// totals[lane] takes in data[row * row_stride + lane * lane_stride] for each row.
template <class Reducer, class T>
HWY_NOINLINE void accumulate(typename Reducer::Total* __restrict totals, int64_t lanes, int64_t lane_stride,
                             const T* __restrict data, int64_t rows, int64_t row_stride) {
  int64_t row = 0;
  if (lane_stride == 1) {
    for (; row + 4 <= rows; row += 4, data += 4 * row_stride) {
      for (int64_t lane = 0; lane < lanes; ++lane) {
        const auto upper = Reducer::combine(Reducer::lift(data[lane]), Reducer::lift(data[lane + row_stride]));
        const auto lower =
            Reducer::combine(Reducer::lift(data[lane + 2 * row_stride]), Reducer::lift(data[lane + 3 * row_stride]));
        totals[lane] = Reducer::combine(totals[lane], Reducer::combine(upper, lower));
      }
    }
  }
  for (; row < rows; ++row, data += row_stride) {
    for (int64_t lane = 0; lane < lanes; ++lane) {
      totals[lane] = Reducer::combine(totals[lane], Reducer::lift(data[lane * lane_stride]));
    }
  }
}

/// Reduces for a strip of neighbouring outputs at once, or for one output with its items spread over lanes.
template <class Reducer, class T>
class PairwiseReduction {
  using Total = Reducer::Total;
  static constexpr int64_t strip_lanes = 4096 / sizeof(Total);
  static constexpr int64_t spread_lanes = 256 / sizeof(Total);
  static constexpr int64_t leaf_rows = 64;

 public:
  explicit PairwiseReduction(const Reduction& reduction)
      : reduction_(reduction),
        items_(reduction.reduced.sizes.numel()),
        spreads_((reduction.reduces_fastest_dim() || reduction.kept.sizes[0] < 4) &&
                 reduction.reduced.sizes[0] >= spread_lanes),
        strip_(spreads_ ? 1 : std::min(strip_lanes, reduction.kept.sizes[0])) {}

  void run() const {
    const Loop& kept = reduction_.kept;
    const TotalWriter writer{reduction_.output().data, reduction_.output_dtype, reduction_.divisor};
    const int64_t row_length = kept.sizes[0];
    const int64_t strips_in_row = ceil_div(row_length, strip_);
    const int64_t strips = kept.sizes.numel() / row_length * strips_in_row;
    parallel_for(strips, strip_ * items_, [&](int64_t begin, int64_t end) {
      std::array<Total, strip_lanes> totals;
      for (int64_t strip = begin; strip < end; ++strip) {
        const int64_t column = strip % strips_in_row * strip_;
        const int64_t first = strip / strips_in_row * row_length + column;
        const int64_t outputs = std::min(strip_, row_length - column);
        const T* data = reinterpret_cast<const T*>(reduction_.input().data) + kept.offset(reduction_.input(), first);
        reduce_items(totals.data(), spreads_ ? spread_lanes : outputs, data, 0, items_);
        if (spreads_) {
          for (int64_t half = spread_lanes / 2; half > 0; half /= 2) merge(totals.data(), &totals[half], half);
        }
        const int64_t offset = kept.offset(reduction_.output(), first);
        const int64_t stride = reduction_.output().strides[0];
        for (int64_t lane = 0; lane < outputs; ++lane) writer.write(offset + lane * stride, totals[lane]);
      }
    });
  }

 private:
  static void merge(Total* __restrict totals, const Total* __restrict others, int64_t lanes) {
    for (int64_t lane = 0; lane < lanes; ++lane) totals[lane] = Reducer::combine(totals[lane], others[lane]);
  }

  // NOLINTBEGIN(misc-no-recursion): each level halves the range
  void reduce_items(Total* totals, int64_t lanes, const T* data, int64_t begin, int64_t end) const {
    const int64_t leaf_items = spreads_ ? leaf_rows * spread_lanes : leaf_rows;
    if (end - begin <= leaf_items) {
      reduce_leaf(totals, lanes, data, begin, end);
      return;
    }
    const int64_t middle = begin + ceil_div(end - begin, 2 * leaf_items) * leaf_items;
    std::array<Total, strip_lanes> others;
    parallel_for(2, (middle - begin) * strip_ / 4, [&](int64_t first_half, int64_t end_half) {
      if (first_half == 0) reduce_items(totals, lanes, data, begin, middle);
      if (end_half == 2) reduce_items(others.data(), lanes, data, middle, end);
    });
    merge(totals, others.data(), lanes);
  }
  // NOLINTEND(misc-no-recursion)

  void reduce_leaf(Total* totals, int64_t lanes, const T* data, int64_t begin, int64_t end) const {
    const Loop& reduced = reduction_.reduced;
    const int64_t stride = reduction_.items().strides[0];
    std::fill_n(totals, lanes, Total{});
    for (int64_t item = begin; item < end;) {
      const int64_t run = std::min(end - item, reduced.sizes[0] - item % reduced.sizes[0]);
      const T* start = data + reduced.offset(reduction_.items(), item);
      if (spreads_) {
        accumulate<Reducer>(totals, lanes, stride, start, run / lanes, lanes * stride);
        accumulate<Reducer>(totals, run % lanes, stride, start + run / lanes * lanes * stride, 1, 0);
      } else {
        accumulate<Reducer>(totals, lanes, reduction_.input().strides[0], start, run, stride);
      }
      item += run;
    }
  }

  const Reduction& reduction_;
  int64_t items_;
  bool spreads_;
  int64_t strip_;
};

void reduce_pairwise(const Reduction& reduction) {
  visit_reducer(reduction,
                [&]<class T, class Reducer>(Tag<T>, Reducer) { PairwiseReduction<Reducer, T>(reduction).run(); });
}

}  // namespace
}  // namespace wick::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::detail::cpu {

HWY_EXPORT(reduce_pairwise);

void reduce(const Reduction& reduction) { HWY_DYNAMIC_DISPATCH(reduce_pairwise)(reduction); }

}  // namespace wick::detail::cpu
#endif
