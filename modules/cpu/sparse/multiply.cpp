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

  /// A row of the product from the column `first` on, in ever smaller groups whose sums stay in registers.
  template <int group>
  void write_row(int64_t row, int64_t first) const {
    for (; first + group <= width; first += group) {
      // Few columns have several sums each, so that none waits for another.
      constexpr int ways = group == 1 ? 4 : (group <= 8 ? 2 : 1);
      Wide sums[ways][group] = {};
      int64_t entry = starts[row];
      for (; entry + ways <= starts[row + 1]; entry += ways) {
        for (int way = 0; way < ways; ++way) add_entry<group>(sums[way], entry + way, first);
      }
      for (int way = 1; way < ways; ++way) {
        for (int lane = 0; lane < group; ++lane) sums[0][lane] = fn::Add::apply(sums[0][lane], sums[way][lane]);
      }
      for (; entry < starts[row + 1]; ++entry) add_entry<group>(sums[0], entry, first);
      for (int lane = 0; lane < group; ++lane) product[row * width + first + lane] = convert<T>(sums[0][lane]);
    }
    if constexpr (group > 1) write_row<group / 2>(row, first);
  }
};

void multiply_rows(const CompressedRows& a, const Array& b, const Array& product) {
  visit_dtype(BlasElements{}, b.dtype, [&]<class T>(Tag<T>) {
    visit_dtype(Types<int32_t, int64_t>{}, a.starts.dtype, [&]<class Index>(Tag<Index>) {
      const SparseProduct<T, Index> job{
          a.starts.as<Index>(), a.columns.as<Index>(), a.values.as<T>(), b.as<T>(), product.as<T>(), b.shape[1]};
      parallel_for(a.shape[0], ceil_div(a.values.numel(), a.shape[0]) * job.width, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) job.template write_row<32>(row, 0);
      });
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
