// Products of integer matrices, which cuBLAS lacks. Each thread sums a 4 x 4 patch in registers. The sums wrap, so
// neither their order nor the sign matters.
#include "core/dispatch.h"
#include "integer_matmul.h"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {

namespace {

/// A thread computes a square patch of the product, whose columns lie far apart so that neighbours' accesses coalesce.
template <class T>
struct IntegerPatch {
  static constexpr int side = 4;
  Matrices a;
  Matrices b;
  Matrices product;

  __device__ __forceinline__ void operator()(Point point) const {
    const int64_t spacing = ceil_div<int64_t>(product.columns, side);
    const auto row = [&](int down) { return min(point.position * side + down, int64_t{product.rows - 1}); };
    const auto column = [&](int across) { return min(point.inner + across * spacing, int64_t{product.columns - 1}); };
    const auto entry = [&](const Matrices& of, int64_t i, int64_t j) -> T& {
      return reinterpret_cast<T*>(of.data)[of.offset(point.outer, i, j)];
    };
    T totals[side][side] = {};
    for (int inner = 0; inner < a.columns; ++inner) {
#pragma unroll
      for (int cell = 0; cell < side * side; ++cell) {
        totals[cell / side][cell % side] += entry(a, row(cell / side), inner) * entry(b, inner, column(cell % side));
      }
    }
    // Past the edges, a thread repeats the last row or column, with the same result.
#pragma unroll
    for (int cell = 0; cell < side * side; ++cell)
      entry(product, row(cell / side), column(cell % side)) = totals[cell / side][cell % side];
  }
};

}  // namespace

void multiply_integers(const Context& context, const Matrices& a, const Matrices& b, const Matrices& product,
                       DType dtype) {
  visit_dtype(Types<int32_t, int64_t>{}, dtype, [&]<class Signed>(Tag<Signed>) {
    using Patch = IntegerPatch<Unsigned<sizeof(Signed)>>;
    for_each_point(
        context,
        {product.count, ceil_div<int64_t>(product.rows, Patch::side), ceil_div<int64_t>(product.columns, Patch::side)},
        Patch{a, b, product});
  });
}

}  // namespace wick::detail::cuda
