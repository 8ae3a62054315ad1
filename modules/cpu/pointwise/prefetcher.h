// Asks for memory a little at a time, between pieces of arithmetic, so that neither waits for the other.
#pragma once

#include <vector>

#include "tiling.h"

namespace wick::detail::cpu {

class Prefetcher {
 public:
  /// Elements of arithmetic between two calls of `advance`.
  static constexpr int64_t interval = 512;

  void clear() { streams_.clear(); }

  /// Spreads a tile that lies `ahead` elements beyond a patch over so many calls of `advance`, if it has dense rows.
  void add(const Patch& patch, int64_t ahead, const Tile& tile, int64_t element_size, int64_t calls) {
    if (patch.column_stride != 1) return;
    const int64_t rows = tile.is_dense(patch) || patch.row_stride == 0 ? 1 : tile.rows;
    const int64_t row_bytes = (tile.is_dense(patch) ? tile.size() : tile.columns) * element_size;
    streams_.push_back({.row = reinterpret_cast<uintptr_t>(patch.data) + ahead * element_size,
                        .rows_left = rows,
                        .row_bytes = row_bytes,
                        .pitch = patch.row_stride * element_size,
                        .lines_in_call = ceil_div(rows * ceil_div(row_bytes, TileBuffer::line_bytes), calls)});
  }

  void advance() {
    for (Stream& stream : streams_) {
      for (int64_t line = 0; line < stream.lines_in_call && stream.rows_left > 0; ++line) {
        prefetch(stream.row + stream.offset);
        stream.offset += TileBuffer::line_bytes;
        if (stream.offset < stream.row_bytes) continue;
        stream.offset = 0;
        stream.row += stream.pitch;
        --stream.rows_left;
      }
    }
  }

 private:
  struct Stream {
    uintptr_t row;
    int64_t rows_left;
    int64_t row_bytes;
    int64_t pitch;
    int64_t lines_in_call;
    int64_t offset = 0;
  };

  std::vector<Stream> streams_;
};

}  // namespace wick::detail::cpu
