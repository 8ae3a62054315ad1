// Where the rows of a block's tile lie in memory.
//
// A layout's `walk()` numbers the block's elements so that neighbours lie side by side, up to its `size`, and its
// `place(first, step)` says where element first + step is. The step is a constant, which can go into an address.
#pragma once

#include <algorithm>

#include "sort.h"

namespace wick::detail::cuda {

struct Place {
  bool exists;
  uint32_t row;  ///< in the tile
  uint32_t column;
  int64_t offset;  ///< from the walk's `start`
};

/// For numbers up to 2^15: one multiplication.
class SmallDivisor {
 public:
  explicit SmallDivisor(int64_t divisor) : value_(divisor), inverse_(ceil_div(int64_t{1} << 31, divisor)) {}

  __host__ __device__ __forceinline__ uint32_t value() const { return value_; }
  __device__ __forceinline__ uint32_t quotient(uint32_t dividend) const { return __umulhi(2 * dividend, inverse_); }
  __device__ __forceinline__ uint32_t remainder(uint32_t dividend) const {
    return dividend - quotient(dividend) * value_;
  }

 private:
  uint32_t value_;
  uint32_t inverse_;
};

static_assert(tuning::largest_tile <= 1 << 15);

/// How many of `total` things the group with this number has.
__device__ __forceinline__ uint32_t size_of_group(int64_t number, int64_t group, int64_t total) {
  return min(group, total - number * group);
}

/// Rows back to back.
struct ContiguousRows {
  int64_t rows;
  int rows_in_tile;
  SmallDivisor length;

  struct Walk {
    uint32_t size;
    int64_t start;
    SmallDivisor length;

    __device__ __forceinline__ Place place(uint32_t first, int step) const {
      const uint32_t element = first + step;
      return {element < size, length.quotient(element), length.remainder(element), int64_t{first} + step};
    }
  };

  int64_t tiles() const { return ceil_div(rows, rows_in_tile); }

  __device__ __forceinline__ Walk walk() const {
    return {size_of_group(blockIdx.x, rows_in_tile, rows) * length.value(),
            int64_t{blockIdx.x} * rows_in_tile * length.value(), length};
  }
};

/// The middle dimension of [outer, length, inner]. A tile is a box with whole rows.
struct InterleavedRows {
  int64_t outer;
  int64_t inner;
  SmallDivisor length;
  SmallDivisor inner_in_tile;
  int outer_in_tile;
  int64_t tiles_across;

  InterleavedRows(int64_t outer_size, int64_t row_length, int64_t inner_size, int rows_in_tile)
      : outer(outer_size),
        inner(inner_size),
        length(row_length),
        inner_in_tile(std::min<int64_t>(inner, rows_in_tile)),
        outer_in_tile(rows_in_tile / inner_in_tile.value()),
        tiles_across(ceil_div(inner, inner_in_tile.value())) {}

  struct Walk {
    uint32_t size;
    uint32_t width;
    int64_t start;
    const InterleavedRows& rows;

    __device__ __forceinline__ Place place(uint32_t first, int step) const {
      const uint32_t element = first + step;
      const uint32_t line = rows.inner_in_tile.quotient(element);
      const uint32_t across = rows.inner_in_tile.remainder(element);
      return {element < size && across < width, rows.length.quotient(line) * rows.inner_in_tile.value() + across,
              rows.length.remainder(line), line * rows.inner + across};
    }
  };

  int64_t tiles() const { return ceil_div(outer, outer_in_tile) * tiles_across; }

  __device__ __forceinline__ Walk walk() const {
    const int64_t down = blockIdx.x / static_cast<uint32_t>(tiles_across);
    const int64_t across = blockIdx.x - down * tiles_across;
    return {size_of_group(down, outer_in_tile, outer) * length.value() * inner_in_tile.value(),
            size_of_group(across, inner_in_tile.value(), inner),
            down * outer_in_tile * length.value() * inner + across * inner_in_tile.value(), *this};
  }
};

/// Segments from a list, none longer than `row_slots`.
struct ListedRows {
  const ShortSegment* segments;
  int64_t count;
  int rows_in_tile;
  SmallDivisor row_slots;

  struct Walk {
    static constexpr int64_t start = 0;
    uint32_t size;
    const ShortSegment* segments;
    SmallDivisor row_slots;

    __device__ __forceinline__ Place place(uint32_t first, int step) const {
      const uint32_t element = first + step;
      const uint32_t row = row_slots.quotient(element);
      const uint32_t column = row_slots.remainder(element);
      const ShortSegment segment = element < size ? segments[row] : ShortSegment{};
      return {column < segment.length(), row, column, segment.start() + column};
    }
  };

  int64_t tiles() const { return ceil_div(count, rows_in_tile); }

  __device__ __forceinline__ Walk walk() const {
    return {size_of_group(blockIdx.x, rows_in_tile, count) * row_slots.value(),
            segments + int64_t{blockIdx.x} * rows_in_tile, row_slots};
  }
};

}  // namespace wick::detail::cuda
