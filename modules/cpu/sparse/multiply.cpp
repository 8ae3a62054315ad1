// Products of sparse and dense matrices. Each sum is taken in double precision, in a fixed order.
#include "backend/sparse.h"
#include "core/dispatch.h"
#include "cpu/runtime/parallel.h"
#include "portable/functions/arithmetic.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sparse/multiply.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::detail::cpu::HWY_NAMESPACE {
namespace {

template <class T, class Index>
struct SparseProduct {
  using Wide = Widened<T>;

  const Index* starts;
  const Index* columns;
  const T* values;
  const T* b;
  T* product;
  int64_t width;  ///< of b

  template <int group>
  HWY_INLINE void add_entry(Wide* sums, int64_t entry, int64_t first) const {
    const T* factors = b + columns[entry] * width + first;
    const auto value = convert<Wide>(values[entry]);
    for (int lane = 0; lane < group; ++lane)
      sums[lane] = fn::Add::apply(sums[lane], fn::Multiply::apply(value, convert<Wide>(factors[lane])));
  }

  /// Few columns have several sums each, so that none waits for another.
  template <int group>
  HWY_INLINE void write_group(int64_t row, int64_t first) const {
    constexpr int ways = group == 1 ? 4 : (group <= 8 ? 2 : 1);
    Wide sums[ways][group] = {};
    int64_t entry = starts[row];
    const int64_t end = starts[row + 1];
    if (end - entry >= 2 * ways) {
      for (; entry + ways <= end; entry += ways) {
        for (int way = 0; way < ways; ++way) add_entry<group>(sums[way], entry + way, first);
      }
      for (int way = 1; way < ways; ++way) {
        for (int lane = 0; lane < group; ++lane) sums[0][lane] = fn::Add::apply(sums[0][lane], sums[way][lane]);
      }
    }
#pragma GCC unroll 1
    for (; entry < end; ++entry) add_entry<group>(sums[0], entry, first);
    for (int lane = 0; lane < group; ++lane) product[row * width + first + lane] = convert<T>(sums[0][lane]);
  }

  /// A row of the product from the column `first` on, in ever smaller groups whose sums stay in registers.
  template <int group>
  void write_row(int64_t row, int64_t first) const {
    for (; first + group <= width; first += group) write_group<group>(row, first);
    if constexpr (group > 1) write_row<group / 2>(row, first);
  }

  void write_rows(int64_t begin, int64_t end) const {
    if (width == 1) {
      // With the width known to the compiler, a short row costs little more than its entries.
      const SparseProduct by_vector{starts, columns, values, b, product, 1};
      for (int64_t row = begin; row < end; ++row) by_vector.template write_group<1>(row, 0);
    } else {
      for (int64_t row = begin; row < end; ++row) write_row<32>(row, 0);
    }
  }
};

void multiply_rows(const CompressedRows& a, const Array& b, const Array& product) {
  visit_dtype(BlasElements{}, b.dtype, [&]<class T>(Tag<T>) {
    visit_dtype(Types<int32_t, int64_t>{}, a.starts.dtype, [&]<class Index>(Tag<Index>) {
      const SparseProduct<T, Index> job{
          a.starts.as<Index>(), a.columns.as<Index>(), a.values.as<T>(), b.as<T>(), product.as<T>(), b.shape[1]};
      parallel_for(a.shape[0], ceil_div(a.values.numel(), a.shape[0]) * job.width,
                   [&](int64_t begin, int64_t end) { job.write_rows(begin, end); });
    });
  });
}

}  // namespace
}  // namespace wick::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::detail::cpu {

HWY_EXPORT(multiply_rows);

template <>
void run(const backend::MultiplySparse& job) {
  HWY_DYNAMIC_DISPATCH(multiply_rows)(job.a, job.b, job.product);
}

}  // namespace wick::detail::cpu
#endif
