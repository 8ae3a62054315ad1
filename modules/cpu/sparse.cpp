// Products of sparse and dense matrices. Each sum is taken in double precision, in the order of its row.
#include <algorithm>

#include "parallel.h"
#include "primitives.h"

namespace wick::detail::cpu {
namespace {

template <class T, class Index>
struct SparseProduct {
  using Wide = If<ComplexNumber<T>, ComplexOf<double>, double>;

  const Index* starts;
  const Index* columns;
  const T* values;
  const T* b;
  T* product;
  int64_t width;  ///< of b

  /// A row of the product from the column `first` on, in ever smaller groups whose sums stay in registers.
  template <int group>
  void write_row(int64_t row, int64_t first) const {
    for (; first + group <= width; first += group) {
      Wide sums[group] = {};
      for (int64_t entry = starts[row]; entry < starts[row + 1]; ++entry) {
        const T* factors = b + columns[entry] * width + first;
        for (int lane = 0; lane < group; ++lane) {
          sums[lane] = fn::Add::apply(sums[lane],
                                      fn::Multiply::apply(convert<Wide>(values[entry]), convert<Wide>(factors[lane])));
        }
      }
      std::ranges::transform(sums, product + row * width + first, [](Wide sum) { return convert<T>(sum); });
    }
    if constexpr (group > 1) write_row<group / 4>(row, first);
  }
};

}  // namespace

void multiply_sparse(const CompressedRows& a, const Array& b, const Array& product) {
  visit_dtype(BlasElements{}, b.dtype, [&]<class T>(Tag<T>) {
    visit_dtype(Types<int32_t, int64_t>{}, a.starts.dtype, [&]<class Index>(Tag<Index>) {
      const SparseProduct<T, Index> job{
          a.starts.as<Index>(), a.columns.as<Index>(), a.values.as<T>(), b.as<T>(), product.as<T>(), b.shape[1]};
      parallel_for(a.shape[0], ceil_div(a.values.numel(), a.shape[0]) * job.width, [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) job.template write_row<16>(row, 0);
      });
    });
  });
}

}  // namespace wick::detail::cpu
