// The float product for factors that halves cannot stand for: its sums are in double precision. The guard decides on
// the GPU, and cuBLAS has no way to leave out a product there.
#include "double_cores.cuh"
#include "split.h"

namespace wick::detail::cuda {
namespace {

constexpr int tile_rows = 128;
using Tile = TileProduct<float, tile_rows>;

__global__ void __launch_bounds__(Tile::threads, 2)
    widened_product_kernel(const __grid_constant__ Products products, TileGrid tiles, const bool* is_refused) {
  extern __shared__ Tile::Ring ring[];
  if (!*is_refused) return;
  for (uint32_t number = blockIdx.x; number < tiles.count; number += gridDim.x) {
    const TileGrid::Place place = tiles.place(number);
    const Products::Offsets first = products.offsets(place.matrix);
    const auto lines_of = [](const Products::Operand& operand, int64_t offset, int rows, int columns) {
      return Lines<float>{reinterpret_cast<float*>(operand.data) + offset, operand.row_step(), operand.column_step(),
                          rows, columns};
    };
    const int first_row = place.a_panel * tile_rows;
    const int first_column = place.b_panel * Tile::columns;
    Tile tile;
    tile.add(*ring, lines_of(products.a, first.a, products.rows, products.inner).from(first_row, 0),
             lines_of(products.b, first.b, products.inner, products.columns).transposed().from(first_column, 0), 0,
             products.inner);
    const Lines<float> c = lines_of(products.c, first.c, products.rows, products.columns).from(first_row, first_column);
    Tile::for_each([&](int own_row, int own_column) {
      const int row = Tile::row_of(own_row);
      const int column = Tile::column_of(own_column);
      if (!c.holds(row, column)) return;
      c(row, column) = products.with_terms(static_cast<float>(tile.sums[own_row][own_column]), &c(row, column),
                                           first_column + column);
    });
  }
}

}  // namespace

void multiply_widened(const Context& context, const Products& products, const bool* is_refused) {
  const TileGrid tiles(products, tile_rows, Tile::columns);
  context.launch(widened_product_kernel, std::min<int64_t>(tiles.count, 2 * context.gpu().multiprocessors),
                 Tile::threads, sizeof(Tile::Ring), products, tiles, is_refused);
}

}  // namespace wick::detail::cuda
