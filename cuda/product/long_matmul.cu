// Many products with long sums and few results, such as the parts of a covariance. A warp has up to 4 x 4 results of
// one product, and its lanes take the terms in turn.
#include "core/dispatch.h"
#include "kernels.h"
#include "runtime/warp.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int side = 4;
constexpr int block_warps = block_threads / warp_threads;

template <class T>
__global__ void __launch_bounds__(block_threads) long_product_kernel(const __grid_constant__ Products products) {
  const int across = ceil_div(products.columns, side);
  const int tiles = across * ceil_div(products.rows, side);
  const int64_t number = int64_t{blockIdx.x} * block_warps + this_warp();
  if (number >= products.count * tiles) return;
  const Products::Offsets first = products.offsets(number / tiles);
  const int row = number % tiles / across * side;
  const int column = number % tiles % across * side;
  const T* const a = reinterpret_cast<const T*>(products.a.data) + first.a + row * products.a.row_step();
  const T* const b = reinterpret_cast<const T*>(products.b.data) + first.b + column * products.b.column_step();

  T totals[side * side] = {};
#pragma unroll 4
  for (int64_t term = this_lane(); term < products.inner; term += warp_threads) {
    T lefts[side] = {};
    T rights[side] = {};
#pragma unroll
    for (int line = 0; line < side; ++line) {
      if (row + line < products.rows) lefts[line] = a[line * products.a.row_step() + term * products.a.column_step()];
      if (column + line < products.columns)
        rights[line] = b[line * products.b.column_step() + term * products.b.row_step()];
    }
#pragma unroll
    for (int index = 0; index < side * side; ++index) totals[index] += lefts[index / side] * rights[index % side];
  }

  T own{};
#pragma unroll
  for (int index = 0; index < side * side; ++index) {
    const T total = warp_sum(totals[index]);
    if (this_lane() == index) own = total;
  }
  const int own_row = row + this_lane() / side;
  const int own_column = column + this_lane() % side;
  if (this_lane() >= side * side || own_row >= products.rows || own_column >= products.columns) return;
  T* const entry = reinterpret_cast<T*>(products.c.data) + first.c + own_row * products.c.row_step() + own_column;
  *entry = products.has_terms() ? products.with_terms(own, entry, own_column) : own;
}

}  // namespace

bool has_few_results(const Products& products, DType factors) {
  constexpr int longest_side = 2 * side;
  constexpr int fewest_terms = 4 * warp_threads;
  // A warp's time grows with its terms, so there must be enough warps to make up for it.
  return kind_of(factors) == Kind::Real && !is_short_real(factors) &&
         std::max(products.rows, products.columns) <= longest_side && products.inner >= fewest_terms &&
         products.count * warp_threads >= products.inner;
}

void multiply_long(const Context& context, const Products& products, DType dtype) {
  const int64_t warps = products.count * ceil_div(products.rows, side) * ceil_div(products.columns, side);
  visit_dtype(Types<float, double>{}, dtype, [&]<class T>(Tag<T>) {
    context.launch(long_product_kernel<T>, ceil_div<int64_t>(warps, block_warps), block_threads, 0, products);
  });
}

}  // namespace wick::detail::cuda
