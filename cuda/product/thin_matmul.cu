// Products with short sums, which memory bounds. A block takes a tile of the result: several small matrices, or a part
// of a large one. Its threads follow the result through memory, so stores coalesce, and the L1 cache serves the entries
// of the factors that they share. Each has several items at one distance: rows, which share b, or else matrices.
#include "core/dispatch.h"
#include "kernels.h"
#include "pointwise/arguments.h"
#include "pointwise/pack.cuh"

namespace wick::detail::cuda {
namespace {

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

/// A thread loads `width` columns of b at once, and `depth` terms of a.
template <int width_, int depth_, bool items_are_rows_>
struct Form {
  static constexpr int width = width_;
  static constexpr int depth = depth_;
  static constexpr bool items_are_rows = items_are_rows_;
  static constexpr int items = width == 1 && depth == 1 ? 8 : 4;
};

/// `threads` is a block's, and `tiles` counts the blocks.
template <class T, class Result, class Form>
__global__ void __launch_bounds__(block_threads, sizeof(T) <= 4 ? 4 : 3)
    thin_product_kernel(const __grid_constant__ Products products, Box threads, Box tiles) {
  using small::operator+;
  using small::operator*;
  constexpr int width = Form::width;
  constexpr int depth = Form::depth;
  constexpr int items = Form::items;
  const Place tile = place_in(tiles, blockIdx.x);
  const Place local = place_in(threads, threadIdx.x);
  const uint32_t run = tiles.matrices.quotient(tile.matrix);
  const int64_t matrix =
      int64_t{tile.matrix - run * tiles.matrices.size} * threads.matrices.size * (Form::items_are_rows ? 1 : items) +
      local.matrix;
  const int64_t row = int64_t{tile.row} * threads.rows.size * (Form::items_are_rows ? items : 1) + local.row;
  const uint32_t column = (tile.pack * threads.packs.size + local.pack) * width;
  if (matrix >= products.sizes[0] || row >= products.rows || column >= products.columns) return;

  const Products::Offsets first = products.ndim > 1 ? products.offsets(run * products.sizes[0]) : Products::Offsets{};
  const Products::Offsets next = products.strides(0);
  const T* a = reinterpret_cast<const T*>(products.a.data) + (first.a + matrix * next.a + row * products.a.row_step());
  const T* b =
      reinterpret_cast<const T*>(products.b.data) + (first.b + matrix * next.b + column * products.b.column_step());
  Result* const c =
      reinterpret_cast<Result*>(products.c.data) + (first.c + matrix * next.c + row * products.c.leading + column);
  const Divisor distance = Form::items_are_rows ? threads.rows : threads.matrices;
  const int64_t left = Form::items_are_rows ? products.rows - row : products.sizes[0] - matrix;
  const int last = distance.quotient(min(left, int64_t{items * block_threads}) - 1);
  const Products::Offsets step =
      Form::items_are_rows ? Products::Offsets{products.a.row_step(), 0, products.c.leading} : next;

  if constexpr (!Form::items_are_rows) {
    // The first term brings only a part of each b, and each further one would wait for memory again.
#pragma unroll
    for (int item = 0; item < items; ++item) {
      const T* const last_term = b + item * distance.size * step.b + (products.inner - 1) * products.b.row_step();
      if (item <= last) asm volatile("prefetch.global.L1 [%0];" ::"l"(last_term));
    }
  }
  Computed<T> totals[items][width] = {};
#pragma unroll(depth == 1 && width > 1 ? 4 : 1)
  for (int start = 0; start < products.inner; start += depth) {
    Pack<T, depth> lefts[items] = {};
    Pack<T, width> rights[Form::items_are_rows ? 1 : items][depth] = {};
#pragma unroll
    for (int item = 0; item < items; ++item) {
      if (item > 0 && item > last) continue;
      lefts[item] = *reinterpret_cast<const Pack<T, depth>*>(a + item * distance.size * step.a);
      if (Form::items_are_rows && item > 0) continue;
#pragma unroll
      for (int term = 0; term < depth; ++term) {
        rights[item][term] =
            *reinterpret_cast<const Pack<T, width>*>(b + item * distance.size * step.b + term * products.b.row_step());
      }
    }
#pragma unroll
    for (int number = 0; number < depth * items * width; ++number) {
      const int term = number / (items * width);
      const int item = number / width % items;
      Computed<T>& total = totals[item][number % width];
      total = total + convert<Computed<T>>(lefts[item][term]) *
                          convert<Computed<T>>(rights[Form::items_are_rows ? 0 : item][term][number % width]);
    }
    a += depth * products.a.column_step();
    b += depth * products.b.row_step();
  }

  const auto store = [&](const auto& finish) {
#pragma unroll
    for (int item = 0; item < items; ++item) {
      if (item > last) break;
      Result* const target = c + item * distance.size * step.c;
      Result entries[width];
#pragma unroll
      for (int lane = 0; lane < width; ++lane)
        entries[lane] = convert<Result>(finish(totals[item][lane], target + lane, column + lane));
      *reinterpret_cast<Pack<Result, width>*>(target) = Pack<Result, width>::of(entries);
    }
  };
  if (products.has_terms()) {
    store([&](Computed<T> total, const Result* entry, uint32_t at) { return products.with_terms(total, entry, at); });
  } else {
    store([](Computed<T> total, const Result* /*entry*/, uint32_t /*at*/) { return total; });
  }
}

template <class T, class Result, class Form>
void launch_thin(const Context& context, const Products& products) {
  constexpr int rows_for_thread = Form::items_are_rows ? Form::items : 1;
  constexpr int rows_of_wide_product = 16;  // which stay in one tile, so that b is read once
  const int packs = products.columns / Form::width;
  const auto row_groups = static_cast<int>(ceil_div<int64_t>(products.rows, rows_for_thread));
  const int down = std::min(row_groups, std::max(block_threads / packs, rows_of_wide_product / rows_for_thread));
  const int across = std::min(packs, block_threads / down);
  const int64_t matrix_groups = ceil_div<int64_t>(products.sizes[0], Form::items / rows_for_thread);
  const int64_t matrices = std::min<int64_t>(matrix_groups, block_threads / (down * across));
  const Box tiles{Divisor::of(ceil_div<int64_t>(packs, across)), Divisor::of(ceil_div<int64_t>(row_groups, down)),
                  Divisor::of(ceil_div(matrix_groups, matrices))};
  const int64_t blocks = products.count / products.sizes[0] * tiles.matrices.size * tiles.rows.size * tiles.packs.size;
  context.launch(thin_product_kernel<T, Result, Form>, blocks, matrices * down * across, 0, products,
                 {Divisor::of(across), Divisor::of(down), Divisor::of(matrices)}, tiles);
}

template <class T, class Result, int depth>
void choose_width(const Context& context, const Products& products) {
  // In a smaller matrix, a thread's rows would share the sectors that it stores.
  constexpr int64_t least_entries_for_rows = 64;
  constexpr int width = 16 / sizeof(Computed<T>);
  if (width > 1 && products.b.row_major && products.columns % width == 0 &&
      products.b.alignment(sizeof(T)) >= width * sizeof(T) &&
      products.c.alignment(sizeof(Result)) >= width * sizeof(Result))
    return launch_thin<T, Result, Form<width, depth, true>>(context, products);
  if (products.count > 1 && int64_t{products.rows} * products.columns < least_entries_for_rows)
    return launch_thin<T, Result, Form<1, depth, false>>(context, products);
  launch_thin<T, Result, Form<1, depth, true>>(context, products);
}

template <class T, class Result>
void choose_depth(const Context& context, const Products& products) {
  constexpr int depth = 16 / sizeof(Computed<T>);
  const bool has_packs =
      products.a.row_major && products.inner % depth == 0 && products.a.alignment(sizeof(T)) >= depth * sizeof(T);
  (has_packs ? choose_width<T, Result, depth> : choose_width<T, Result, 1>)(context, products);
}

}  // namespace

bool is_thin(const Products& products, DType factors) {
  const int shorter = std::min(products.rows, products.columns);
  if (products.inner <= 16 && shorter <= 16) return true;
  if (products.inner > 64) return false;
  // A call of cuBLAS takes longer on the host than a small product does on the GPU.
  if (products.count * products.rows * products.columns <= 1 << 15) return true;
  if (factors != DType::Float32) return false;
  // Longer rows of a would leave the L1 cache before they are used, unless they are loaded in packs.
  return products.inner <= 32 ? shorter <= 16 : products.inner % 4 == 0 && shorter >= 4 && shorter <= 8;
}

void multiply_thin(const Context& context, const Products& products, DType factors, DType product) {
  visit_dtype(InexactElements{}, factors, [&]<class T>(Tag<T>) {
    (product == factors ? choose_depth<T, T> : choose_depth<T, Computed<T>>)(context, products);
  });
}

}  // namespace wick::detail::cuda
