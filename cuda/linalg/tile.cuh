// One block's work on a tile of 64 x 64 entries: it subtracts the products of the tiles to its left and above it as
// other blocks finish them, and then eliminates in its registers.
#pragma once

#include <cuda/atomic>

#include "divider.cuh"
#include "product/double_cores.cuh"

namespace wick::detail::cuda {

inline constexpr int tile_order = 64;

/// The lines of a row of tiles, which are finished from left to right.
template <class T>
struct TileRow {
  Lines<T> lines;
  int* finished;  ///< how many tiles are; null if all were from the start

  /// For one thread. Returns that count once it is above `tile`.
  __device__ __forceinline__ int wait_for(int tile) const {
    if (finished == nullptr) return highest<int>;
    int count = 0;
    while (count <= tile) count = counter().load(::cuda::memory_order_acquire);
    return count;
  }

  /// For the whole block, after it has written the tile.
  __device__ __forceinline__ void finish(int tile) const {
    __syncthreads();
    if (threadIdx.x == 0) counter().store(tile + 1, ::cuda::memory_order_release);
  }

 private:
  __device__ __forceinline__ auto counter() const {
    return ::cuda::atomic_ref<int, ::cuda::thread_scope_device>(*finished);
  }
};

/// Where a step of the elimination finds its pivot row and its multipliers.
enum class Pivots : uint8_t {
  Known,      ///< in a triangle that is already factored
  Own,        ///< in the tile, as in LU
  Shifted,    ///< the same, with each pivot moved away from 0 by 1
  Symmetric,  ///< in the tile's upper triangle alone, as in Cholesky's method
};

template <class T>
class Tile {
  using Product = TileProduct<T, tile_order>;

 public:
  static constexpr int threads = Product::threads;

  struct alignas(16) Shared {
    union {
      Product::Ring ring;
      T pivot_rows[tile_order][tile_order + 2];
    };
    Divider<T> dividers[tile_order];
    int available;
  };

  /// `column` counts the tiles to the left of this one, and `entry(row, column)` gives its first values.
  template <class Entry>
  __device__ __forceinline__ Tile(Shared& shared, int column, const Entry& entry) : shared_(shared), column_(column) {
    Product::for_each(
        [&](int row, int own) { product_.sums[row][own] = -entry(Product::row_of(row), Product::column_of(own)); });
  }

  /// Subtracts the products of the two rows' tiles, from `first` up to this column.
  __device__ __forceinline__ void subtract(const TileRow<T>& left, const TileRow<T>& right, int first) {
    while (first < column_) {
      if (threadIdx.x == 0) shared_.available = min(column_, min(left.wait_for(first), right.wait_for(first)));
      __syncthreads();
      const int end = shared_.available;
      product_.add(shared_.ring, left.lines, right.lines, first * tile_order, end * tile_order);
      first = end;
    }
    Product::for_each([&](int row, int own) { entries_[row][own] = 0 - static_cast<T>(product_.sums[row][own]); });
  }

  /// Solves x t^T = this, for the row's tile in this column, which is a lower triangle.
  __device__ __forceinline__ void substitute(const TileRow<T>& triangle, bool is_unit) {
    if (threadIdx.x == 0) triangle.wait_for(column_);
    __syncthreads();
    const Lines<T> t = triangle.lines.from(0, column_ * tile_order);
    const T diagonal = !is_unit && threadIdx.x < min(t.lines, tile_order) ? t(threadIdx.x, threadIdx.x) : 1;
    T below[Product::own_rows][Product::own_columns];
    Product::for_each([&](int own_row, int own) {
      const int row = Product::row_of(own_row);
      below[own_row][own] = Product::column_of(own) < row && row < t.lines ? t(row, Product::column_of(own)) : 0;
    });
    Product::for_each(
        [&](int row, int own) { shared_.pivot_rows[Product::column_of(own)][Product::row_of(row)] = below[row][own]; });
    if (threadIdx.x < tile_order) shared_.dividers[threadIdx.x] = Divider<T>(diagonal);
    __syncthreads();
    eliminate<Pivots::Known>(t.lines);
  }

  /// Takes the steps for the first `order` columns. That leaves the multipliers in the tile, and the upper factor in
  /// `pivot_rows`, with no shift.
  template <Pivots pivots>
  __device__ __forceinline__ void eliminate(int order) {
#pragma unroll
    for (int pair = 0; pair < Product::own_columns; pair += 2) {
#pragma unroll 1
      for (int owner = 0; owner < 4 && pair * 4 + owner * 2 < order; ++owner) {
#pragma unroll
        for (int own = pair; own < pair + 2; ++own) take_step<pivots>(own, owner);
      }
    }
  }

  /// Writes `value(row, column, entry)` for each entry that the target holds.
  template <class Value>
  __device__ __forceinline__ void store(const Lines<T>& target, const Value& value) const {
    Product::for_each([&](int own_row, int own) {
      const int row = Product::row_of(own_row);
      const int column = Product::column_of(own);
      if (target.holds(row, column)) target(row, column) = value(row, column, entries_[own_row][own]);
    });
  }

  __device__ __forceinline__ static T shifted(T pivot) { return pivot + (pivot < 0 ? -1 : 1); }

 private:
  /// For the column that is the `owner`-th lane's of each four, and its `own`-th. Rows above the pivot's are spoilt
  /// from this column on.
  template <Pivots pivots>
  __device__ __forceinline__ void take_step(int own, int owner) {
    const int pair = own - own % 2;
    const int step = pair * 4 + owner * 2 + own % 2;
    T* const pivot_row = shared_.pivot_rows[step];
    if constexpr (pivots != Pivots::Known) {
      const int row = pair / 2 % 2;
      if (Product::row_of(row) == step) {
#pragma unroll
        for (int later = pair; later < Product::own_columns; ++later)
          pivot_row[Product::column_of(later)] = entries_[row][later];
      }
      __syncthreads();
    }
    const Divider<T> divide = pivots == Pivots::Known
                                  ? shared_.dividers[step]
                                  : Divider<T>(pivots == Pivots::Shifted ? shifted(pivot_row[step]) : pivot_row[step]);
#pragma unroll
    for (int row = 0; row < Product::own_rows; ++row) {
      const T multiplier = divide(pivots == Pivots::Symmetric ? pivot_row[Product::row_of(row)]
                                                              : __shfl_sync(all_lanes, entries_[row][own], owner, 4));
#pragma unroll
      for (int later = pair; later < Product::own_columns; ++later) {
        const int column = Product::column_of(later);
        if (later >= pair + 2 || column > step) entries_[row][later] -= multiplier * pivot_row[column];
      }
      if (Product::column_of(own) == step) entries_[row][own] = multiplier;
    }
  }

  Shared& shared_;
  int column_;
  Product product_;
  T entries_[Product::own_rows][Product::own_columns];
};

}  // namespace wick::detail::cuda
