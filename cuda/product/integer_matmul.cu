// Products of integer matrices, which cuBLAS lacks. Each thread sums a 4 x 4 patch in registers. The sums wrap, so
// neither their order nor the sign matters.
#include "core/dispatch.h"
#include "kernels.h"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {

namespace {

/// A thread computes a square patch of the product, whose columns lie far apart so that neighbours' accesses coalesce.
template <class T>
struct IntegerPatch {
  static constexpr int side = 4;
  Products products;

  __device__ __forceinline__ void operator()(Point point) const {
    const int64_t spacing = ceil_div<int64_t>(products.columns, side);
    const auto row = [&](int down) { return min(point.position * side + down, int64_t{products.rows - 1}); };
    const auto column = [&](int across) { return min(point.inner + across * spacing, int64_t{products.columns - 1}); };
    const auto entry = [&](const Products::Operand& of, int64_t first, int64_t i, int64_t j) -> T& {
      return reinterpret_cast<T*>(of.data)[first + i * of.row_step() + j * of.column_step()];
    };
    const Products::Offsets first = products.offsets(point.outer);
    T totals[side][side] = {};
    for (int inner = 0; inner < products.inner; ++inner) {
#pragma unroll
      for (int cell = 0; cell < side * side; ++cell) {
        totals[cell / side][cell % side] += entry(products.a, first.a, row(cell / side), inner) *
                                            entry(products.b, first.b, inner, column(cell % side));
      }
    }
    // Past the edges, a thread repeats the last row or column, with the same result.
#pragma unroll
    for (int cell = 0; cell < side * side; ++cell)
      entry(products.c, first.c, row(cell / side), column(cell % side)) = totals[cell / side][cell % side];
  }
};

}  // namespace

void multiply_integers(const Context& context, const Products& products, DType dtype) {
  visit_dtype(Types<int32_t, int64_t>{}, dtype, [&]<class Signed>(Tag<Signed>) {
    using Patch = IntegerPatch<Unsigned<sizeof(Signed)>>;
    for_each_point(context,
                   {products.count, ceil_div<int64_t>(products.rows, Patch::side),
                    ceil_div<int64_t>(products.columns, Patch::side)},
                   Patch{products});
  });
}

}  // namespace wick::detail::cuda
