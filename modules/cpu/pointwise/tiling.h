// Cuts the first two dimensions of a Loop into tiles that stay in the cache.
#pragma once

#include <algorithm>

#include "block_loops.h"
#include "core/loop.h"
#include "cpu/runtime/cache.h"

namespace wick::detail::cpu {

struct Tile {
  int64_t first_column;
  int64_t first_row;
  int64_t plane;  ///< the iteration of the remaining dimensions
  int64_t columns;
  int64_t rows;

  int64_t size() const { return columns * rows; }

  /// Whether the patch's elements follow each other in memory.
  bool is_dense(const Patch& patch) const {
    return (columns == 1 || patch.column_stride == 1) && (rows == 1 || patch.row_stride == columns);
  }
};

class Tiling {
 public:
  // The elements in a tile, unless an operand is transposed. Short tiles keep intermediate values in the nearest cache,
  // and long ones keep memory busy, as it idles from one tile to the next.
  static constexpr int64_t short_tile = 512;
  static constexpr int64_t long_tile = 4096;

  Tiling(Loop loop, int64_t elements) : loop_(std::move(loop)) {
    if (loop_.ndim() == 1) {
      loop_.sizes.push_back(1);
      for (LoopOperand& operand : loop_.operands) operand.strides.push_back(0);
    }
    int64_t widest = elements;
    if (const std::optional<int> dim = loop_.transposed_dim(2)) {
      loop_.swap_dims(1, *dim);
      elements = square_side * square_side;
      widest = elements / std::min(square_side, loop_.sizes[1]);
    } else if (loop_.sizes[0] * loop_.sizes[1] < smallest_plane) {
      loop_.swap_dims(
          1, static_cast<int>(std::max_element(loop_.sizes.begin() + 1, loop_.sizes.end()) - loop_.sizes.begin()));
    }
    columns_ = std::min(loop_.sizes[0], widest);
    rows_ = std::min(loop_.sizes[1], elements / columns_);
    across_ = ceil_div(loop_.sizes[0], columns_);
    down_ = ceil_div(loop_.sizes[1], rows_);
  }

  const std::vector<LoopOperand>& operands() const { return loop_.operands; }
  int64_t count() const { return loop_.sizes.numel() / (loop_.sizes[0] * loop_.sizes[1]) * across_ * down_; }
  int64_t largest_tile() const { return columns_ * rows_; }

  Tile tile(int64_t index) const {
    const int64_t first_column = index % across_ * columns_;
    const int64_t first_row = index / across_ % down_ * rows_;
    return {first_column, first_row, index / across_ / down_, std::min(columns_, loop_.sizes[0] - first_column),
            std::min(rows_, loop_.sizes[1] - first_row)};
  }

  Patch patch(const LoopOperand& operand, const Tile& tile) const {
    const int64_t offset = tile.first_column * operand.strides[0] + tile.first_row * operand.strides[1] +
                           loop_.offset(operand, tile.plane, 2);
    return {operand.data + offset * operand.element_size, operand.strides[0], operand.strides[1]};
  }

 private:
  static constexpr int64_t square_side = 128;     ///< of a tile with a transposed operand
  static constexpr int64_t smallest_plane = 256;  ///< below this, setting up a tile costs more than running it

  Loop loop_;
  int64_t columns_;
  int64_t rows_;
  int64_t across_;
  int64_t down_;
};

}  // namespace wick::detail::cpu
