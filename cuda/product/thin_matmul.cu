// Products with at most 16 terms in each sum, which memory bounds. A block takes a tile of the result: several small
// matrices, or a part of a large one. Its threads follow the result through memory, so stores coalesce, and the L1
// cache serves the entries of the factors that they share.
#include "core/dispatch.h"
#include "kernels.h"
#include "pointwise/arguments.h"
#include "pointwise/pack.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int packs_for_thread = 4;
constexpr int packs_in_tile = packs_for_thread * block_threads;
constexpr int terms_in_flight = 4;

/// Sizes along a row in packs, down the rows, and along the fastest batch dimension.
struct Box {
  Divisor packs;
  Divisor rows;
  Divisor matrices;
};

struct Place {
  uint32_t pack;
  uint32_t row;
  uint32_t matrix;
};

/// The matrix is not wrapped.
__device__ __forceinline__ Place place_in(const Box& box, uint32_t number) {
  const uint32_t line = box.packs.quotient(number);
  const uint32_t matrix = box.rows.quotient(line);
  return {number - line * box.packs.size, line - matrix * box.rows.size, matrix};
}

/// `tile` is the size of one, and `tiles` counts them.
template <class T, class Result, int width>
__global__ void __launch_bounds__(block_threads)
    thin_product_kernel(const __grid_constant__ Products products, Box tile, Box tiles) {
  using small::operator+;
  using small::operator*;
  const Place own = place_in(tiles, blockIdx.x);
  const uint32_t run = tiles.matrices.quotient(own.matrix);
  const int64_t first_matrix = int64_t{own.matrix - run * tiles.matrices.size} * tile.matrices.size;
  const Products::Offsets first = products.offsets(run * products.sizes[0] + first_matrix);
  const Products::Offsets step = products.strides(0);

  const T* a[packs_for_thread];
  const T* b[packs_for_thread];
  Result* c[packs_for_thread];
  uint32_t columns[packs_for_thread];
  bool is_inside[packs_for_thread];
#pragma unroll
  for (int item = 0; item < packs_for_thread; ++item) {
    const Place local = place_in(tile, item * block_threads + threadIdx.x);
    const uint32_t row = own.row * tile.rows.size + local.row;
    const uint32_t column = columns[item] = (own.pack * tile.packs.size + local.pack) * width;
    is_inside[item] = local.matrix < tile.matrices.size && first_matrix + local.matrix < products.sizes[0] &&
                      row < products.rows && column < products.columns;
    a[item] =
        reinterpret_cast<const T*>(products.a.data) + (first.a + local.matrix * step.a + row * products.a.row_step());
    b[item] = reinterpret_cast<const T*>(products.b.data) +
              (first.b + local.matrix * step.b + column * products.b.column_step());
    c[item] = reinterpret_cast<Result*>(products.c.data) +
              (first.c + local.matrix * step.c + row * products.c.row_step() + column);
  }

  Computed<T> totals[packs_for_thread][width] = {};
  for (int start = 0; start < products.inner; start += terms_in_flight) {
#pragma unroll
    for (int number = 0; number < terms_in_flight * packs_for_thread; ++number) {
      const int item = number % packs_for_thread;
      const int term = start + number / packs_for_thread;
      const bool counts = is_inside[item] && term < products.inner;
      const auto left = convert<Computed<T>>(counts ? a[item][term * products.a.column_step()] : T{});
      const auto right =
          counts ? *reinterpret_cast<const Pack<T, width>*>(b[item] + term * products.b.row_step()) : Pack<T, width>{};
#pragma unroll
      for (int lane = 0; lane < width; ++lane)
        totals[item][lane] = totals[item][lane] + left * convert<Computed<T>>(right[lane]);
    }
  }

#pragma unroll
  for (int item = 0; item < packs_for_thread; ++item) {
    if (!is_inside[item]) continue;
    Result entries[width];
#pragma unroll
    for (int lane = 0; lane < width; ++lane) {
      const Computed<T> total = totals[item][lane];
      entries[lane] = convert<Result>(
          products.has_terms() ? products.with_terms(total, c[item] + lane, columns[item] + lane) : total);
    }
    *reinterpret_cast<Pack<Result, width>*>(c[item]) = Pack<Result, width>::of(entries);
  }
}

template <class T, class Result, int width>
void launch_thin(const Context& context, const Products& products) {
  const int packs = products.columns / width;
  // A wide product keeps all its few rows in one tile, so that b is read once.
  const int rows = std::min(products.rows, std::max(packs_in_tile / packs, longest_thin_side));
  const int across = std::min(packs, packs_in_tile / rows);
  const int64_t matrices = std::min<int64_t>(products.sizes[0], packs_in_tile / (rows * across));
  const Box tiles{Divisor::of(ceil_div<int64_t>(packs, across)), Divisor::of(ceil_div<int64_t>(products.rows, rows)),
                  Divisor::of(ceil_div(products.sizes[0], matrices))};
  const int64_t blocks = products.count / products.sizes[0] * tiles.matrices.size * tiles.rows.size * tiles.packs.size;
  context.launch(thin_product_kernel<T, Result, width>, blocks, block_threads, 0, products,
                 {Divisor::of(across), Divisor::of(rows), Divisor::of(matrices)}, tiles);
}

template <class T, class Result>
void multiply_in_packs(const Context& context, const Products& products) {
  constexpr int width = 16 / sizeof(Computed<T>);
  const bool has_packs = products.b.row_major && products.columns % width == 0 &&
                         products.b.alignment(sizeof(T)) >= width * sizeof(T) &&
                         products.c.alignment(sizeof(Result)) >= width * sizeof(Result);
  (has_packs ? launch_thin<T, Result, width> : launch_thin<T, Result, 1>)(context, products);
}

}  // namespace

void multiply_thin(const Context& context, const Products& products, DType factors, DType product) {
  visit_dtype(InexactElements{}, factors, [&]<class T>(Tag<T>) {
    (product == factors ? multiply_in_packs<T, T> : multiply_in_packs<T, Computed<T>>)(context, products);
  });
}

}  // namespace wick::detail::cuda
