// Products whose second factor is at most 4 x 4, as in geometry. It stays in registers, and all loops but that over the
// rows are unrolled.
#include <algorithm>
#include <array>
#include <utility>

#include "core/dispatch.h"
#include "cpu/runtime/parallel.h"
#include "loops.h"

namespace wick::detail::cpu {
namespace {

constexpr int largest_side = 4;

/// The rows from `begin` to `end`, counted through the whole batch.
template <class T, int inner, int columns>
void multiply_rows(const Products& given, int64_t begin, int64_t end) {
  const Products products = given;  // which no store can alias
  int64_t index = begin / products.rows;
  for (int64_t row = begin % products.rows; begin < end; ++index, row = 0) {
    const Products::Offsets offsets = products.offsets(index);
    const T* const first_of_b = reinterpret_cast<const T*>(products.b.data) + offsets.b;
    T b[inner][columns];
    for (int term = 0; term < inner; ++term) {
      for (int column = 0; column < columns; ++column)
        b[term][column] = first_of_b[term * products.b.row_step() + column * products.b.column_step()];
    }
    for (; row < products.rows && begin < end; ++row, ++begin) {
      const T* const a = reinterpret_cast<const T*>(products.a.data) + offsets.a + row * products.a.row_step();
      T* const c = reinterpret_cast<T*>(products.c.data) + offsets.c + row * products.c.leading;
      T totals[columns] = {};
      for (int term = 0; term < inner; ++term) {
        const T factor = a[term * products.a.column_step()];
        for (int column = 0; column < columns; ++column) totals[column] += factor * b[term][column];
      }
      if (products.has_terms()) {
        for (int column = 0; column < columns; ++column)
          totals[column] = products.with_terms(totals[column], c + column, column);
      }
      std::copy_n(totals, columns, c);
    }
  }
}

template <class T, int... size>
constexpr auto loops_for(std::integer_sequence<int, size...> /*sizes*/) {
  return std::array{multiply_rows<T, size / largest_side + 1, size % largest_side + 1>...};
}

}  // namespace

bool is_tiny(const Products& products, DType dtype) {
  return kind_of(dtype) == Kind::Real && products.inner <= largest_side && products.columns <= largest_side;
}

void multiply_tiny(const Products& products, DType dtype) {
  visit_dtype(Types<float, double>{}, dtype, [&]<class T>(Tag<T>) {
    static constexpr auto loops = loops_for<T>(std::make_integer_sequence<int, largest_side * largest_side>{});
    const auto loop = loops.at((products.inner - 1) * largest_side + products.columns - 1);
    parallel_for(products.count * products.rows, products.inner + products.columns,
                 [&](int64_t begin, int64_t end) { loop(products, begin, end); });
  });
}

}  // namespace wick::detail::cpu
