// Real products whose second factor fits the L1 cache. It is copied into rows of whole vectors, and a few rows of the
// result stay in registers while they take all their terms.
#include <algorithm>

#include "core/dispatch.h"
#include "cpu/runtime/parallel.h"
#include "loops.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/product/small_matmul.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
class SmallProduct {
 public:
  explicit SmallProduct(const Products& products) : products_(products) {}

  /// The rows from `begin` to `end`, counted through the whole batch.
  void run(int64_t begin, int64_t end) {
    for (int64_t index = begin / products_.rows, first = begin % products_.rows; begin < end; ++index, first = 0) {
      const Products::Offsets offsets = products_.offsets(index);
      const int64_t last = std::min<int64_t>(products_.rows, first + end - begin) - 1;
      copy_b(reinterpret_cast<const T*>(products_.b.data) + offsets.b);
      for (int64_t row = first; row <= last; row += 4) {
        const T* const a = reinterpret_cast<const T*>(products_.a.data) + offsets.a + row * products_.a.row_step();
        T* const c = reinterpret_cast<T*>(products_.c.data) + offsets.c + row * products_.c.leading;
        for (int column = 0; column < products_.columns; column += lanes())
          multiply_four_rows(a, c, std::min<int64_t>(last - row, 3), column);
      }
      begin += last + 1 - first;
    }
  }

 private:
  using Tag = hn::CappedTag<T, 16>;
  static int lanes() { return static_cast<int>(hn::Lanes(Tag{})); }

  HWY_INLINE void copy_b(const T* b) {
    for (int term = 0; term < products_.inner; ++term) {
      const T* const row = b + term * products_.b.row_step();
      for (int column = 0; column < products_.columns; column += products_.b.row_major ? lanes() : 1) {
        if (products_.b.row_major) {
          hn::Store(hn::LoadN(Tag{}, row + column, products_.columns - column), Tag{}, b_[term] + column);
        } else {
          b_[term][column] = row[column * int64_t{products_.b.leading}];
        }
      }
    }
  }

  /// One vector of each of the rows up to `last`. Those beyond it repeat that one, and are not stored.
  HWY_INLINE void multiply_four_rows(const T* a, T* c, int64_t last, int column) const {
    const int64_t step = products_.a.column_step();
    const auto row = [&](int64_t number) { return a + std::min(number, last) * products_.a.row_step(); };
    const T* const rows[] = {a, row(1), row(2), row(3)};
    auto first = hn::Zero(Tag{});
    auto second = first;
    auto third = first;
    auto fourth = first;
    for (int term = 0; term < products_.inner; ++term) {
      const auto right = hn::Load(Tag{}, b_[term] + column);
      first = hn::MulAdd(hn::Set(Tag{}, rows[0][term * step]), right, first);
      second = hn::MulAdd(hn::Set(Tag{}, rows[1][term * step]), right, second);
      third = hn::MulAdd(hn::Set(Tag{}, rows[2][term * step]), right, third);
      fourth = hn::MulAdd(hn::Set(Tag{}, rows[3][term * step]), right, fourth);
    }
    const int64_t leading = products_.c.leading;
    store(first, c, column);
    if (last > 0) store(second, c + leading, column);
    if (last > 1) store(third, c + 2 * leading, column);
    if (last > 2) store(fourth, c + 3 * leading, column);
  }

  HWY_INLINE void store(hn::Vec<Tag> totals, T* row, int column) const {
    const int count = products_.columns - column;
    if (products_.has_terms()) {
      totals = hn::Mul(totals, hn::Set(Tag{}, static_cast<T>(products_.alpha)));
      if (products_.beta != 0) {
        totals =
            hn::MulAdd(hn::LoadN(Tag{}, row + column, count), hn::Set(Tag{}, static_cast<T>(products_.beta)), totals);
      }
      if (products_.bias != nullptr)
        totals = hn::Add(totals, hn::LoadN(Tag{}, reinterpret_cast<const T*>(products_.bias) + column, count));
    }
    count >= lanes() ? hn::StoreU(totals, Tag{}, row + column) : hn::StoreN(totals, Tag{}, row + column, count);
  }

  Products products_;  ///< a copy, which no store can alias
  HWY_ALIGN T b_[longest_small_side][longest_small_side]{};
};

void multiply_small_rows(const Products& products, DType dtype, int64_t begin, int64_t end) {
  dtype == DType::Float32 ? SmallProduct<float>(products).run(begin, end)
                          : SmallProduct<double>(products).run(begin, end);
}

}  // namespace
}  // namespace wick::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::detail::cpu {

HWY_EXPORT(multiply_small_rows);

bool is_small(const Products& products, DType dtype) {
  const auto [shorter, longer] = std::minmax(products.rows, products.columns);
  return kind_of(dtype) == Kind::Real && std::max(products.inner, products.columns) <= longest_small_side &&
         (shorter > 1 || longer < fewest_rows_for_gemv);
}

void multiply_small(const Products& products, DType dtype) {
  parallel_for(products.count * products.rows, products.inner + products.columns, [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(multiply_small_rows)(products, dtype, begin, end);
  });
}

}  // namespace wick::detail::cpu
#endif
