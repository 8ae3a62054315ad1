// Rows that fit a block are read once, ordered in shared memory and registers as tile_order.cuh says, and written once.
// A block reads all its rows before it writes any, so it can sort in place.
#pragma once

#include <bit>

#include "tile_layouts.cuh"
#include "tile_order.cuh"

namespace wick::detail::cuda {

template <class Key>
class Tile {
 public:
  static size_t shared_bytes(int slots) { return SharedTile<Key>::padded(slots) * (sizeof(uint32_t) + sizeof(Key)); }

  __device__ __forceinline__ Tile(const SortRows<Key>& job, RowSlots row, void* shared)
      : job_(job),
        row_(row),
        sources_{static_cast<uint32_t*>(shared)},
        bits_{reinterpret_cast<Key*>(&sources_[slots()])} {}

  template <class Walk>
  __device__ __forceinline__ void load(const Walk& walk) const {
    const Key* input = job_.input + walk.start;
    Key loaded[thread_slots] = {};
#pragma unroll
    for (int item = 0; item < thread_slots; ++item) {
      const Place place = walk.place(first_element(), item * warp_threads);
      if (place.exists) loaded[item] = input[place.offset];
    }
#pragma unroll
    for (int item = 0; item < thread_slots; ++item) bits_.blocked(item) = job_.order.last_value();
    __syncthreads();
#pragma unroll
    for (int item = 0; item < thread_slots; ++item) {
      const Place place = walk.place(first_element(), item * warp_threads);
      Key* slot = &bits_[place.row * row_.slots + place.column];
      *(place.exists ? slot : &bits_.own_gap()) = loaded[item];  // cheaper than a branch
    }
    __syncthreads();
  }

  __device__ __forceinline__ void sort() const { TileOrder<Key>(bits_, sources_, row_, job_.order).find(); }

  /// Puts the first NaN of each row that has one in the window.
  __device__ __forceinline__ void prefer_nans() const {
    for (uint32_t start = threadIdx.x * row_.slots; start < slots(); start += blockDim.x * row_.slots) {
      const uint32_t end = start + row_.longest;
      uint32_t slot = end;
      while (slot > start && job_.order.encode(bits_[sources_[slot - 1]]) == job_.order.nan_key()) --slot;
      if (slot < end) sources_[start + job_.window.first] = sources_[slot];
    }
    __syncthreads();
  }

  template <class Walk>
  __device__ __forceinline__ void store(const Walk& walk) const {
    constexpr int batch = 8;
    const uint32_t end = min(walk.size, first_element() + warp_slots);
#pragma unroll 1
    for (uint32_t first = first_element(); first < end; first += batch * warp_threads) {
      Place places[batch];
      uint32_t columns[batch];
      Key values[batch];
#pragma unroll
      for (int item = 0; item < batch; ++item) {
        places[item] = walk.place(first, item * warp_threads);
        const uint32_t row_start = places[item].row * row_.slots;
        const uint32_t slot = row_start + static_cast<uint32_t>(job_.window.first) + places[item].column;
        const uint32_t source = sources_[places[item].exists ? slot : 0];
        columns[item] = source - row_start;
        values[item] = bits_[source];
      }
      store_batch(job_.values, walk.start, places, values);
      store_batch(job_.indices, walk.start, places, columns);
    }
  }

 private:
  static __device__ __forceinline__ uint32_t slots() { return blockDim.x * thread_slots; }
  static __device__ __forceinline__ uint32_t first_element() { return this_warp() * warp_slots + this_lane(); }

  template <class Stored, class T, int batch>
  static __device__ __forceinline__ void store_batch(Stored* output, int64_t start, const Place (&places)[batch],
                                                     const T (&items)[batch]) {
    if (output == nullptr) return;
#pragma unroll
    for (int item = 0; item < batch; ++item) {
      if (places[item].exists) (output + start)[places[item].offset] = items[item];
    }
  }

  const SortRows<Key>& job_;
  RowSlots row_;
  SharedTile<uint32_t> sources_;
  SharedTile<Key> bits_;
};

template <class Key, class Layout>
__global__ void __maxnreg__(sizeof(Key) == 8 ? tuning::wide_tile_registers : tuning::tile_registers)
    tile_kernel(SortRows<Key> job, RowSlots row, Layout input, Layout output) {
  extern __shared__ uint64_t shared[];
  const Tile<Key> tile(job, row, shared);
  tile.load(input.walk());
  tile.sort();
  if (job.window.nan_wins) tile.prefer_nans();
  tile.store(output.walk());
}

/// Each row is padded to a power of two within a warp, and to whole warps beyond.
struct TileShape {
  RowSlots row;
  int rows;

  TileShape(uint32_t length, uint32_t most_slots)
      : row{length <= warp_slots ? std::bit_ceil(length) : ceil_div(length, warp_slots) * warp_slots, length},
        rows(std::max(most_slots / row.slots, 1U)) {}

  int slots() const { return rows * row.slots; }
};

template <class Key, class Layout>
void launch_tiles(const Context& context, const SortRows<Key>& job, TileShape shape, Layout input, Layout output) {
  context.launch(tile_kernel<Key, Layout>, input.tiles(), shape.slots() / thread_slots,
                 Tile<Key>::shared_bytes(shape.slots()), job, shape.row, input, output);
}

template <class Key>
int TileSort<Key>::longest_row(const Gpu& gpu) {
  constexpr size_t for_sketch = 2 * warp_threads * sizeof(Key);
  int slots = tuning::largest_tile;
  while (Tile<Key>::shared_bytes(slots) + for_sketch > gpu.shared_memory_limit) slots /= 2;
  return slots;
}

template <class Key>
void TileSort<Key>::sort_rows(const Context& context, const SortRows<Key>& job) {
  const int largest = longest_row(context.gpu());
  const int usual = std::min(tuning::usual_tile, largest);
  TileShape shape(job.length, usual);
  if (job.inner == 1) {
    const auto rows_of = [&](int64_t length) { return ContiguousRows{job.rows, shape.rows, SmallDivisor(length)}; };
    launch_tiles(context, job, shape, rows_of(job.length), rows_of(job.window.count));
    return;
  }
  const int side_by_side = std::min<int64_t>(job.inner, tuning::interleaved_bytes / sizeof(Key));
  const int slots = std::bit_ceil<uint32_t>(side_by_side * shape.row.slots);
  shape = TileShape(job.length, std::clamp(slots, usual, largest));
  const InterleavedRows rows(job.rows, job.length, job.inner, shape.rows);
  launch_tiles(context, job, shape, rows, rows);
}

template <class Key>
void TileSort<Key>::sort_segments(const Context& context, const SortRows<Key>& job, const ShortSegment* segments,
                                  int64_t count, int longest) {
  const TileShape shape(longest, std::min(tuning::usual_tile, longest_row(context.gpu())));
  const ListedRows rows{segments, count, shape.rows, SmallDivisor(shape.row.slots)};
  launch_tiles(context, job, shape, rows, rows);
}

}  // namespace wick::detail::cuda
