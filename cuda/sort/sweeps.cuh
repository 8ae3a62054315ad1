// A radix sort of many rows at once, from the lowest byte of the key to the highest, after Adinets and Merrill's
// Onesweep. One kernel counts each row's digits. Then each sweep reads and writes every element once: a block orders
// its tile by the digit, and learns where each digit's run goes from the earlier tiles of the same row.
//
// Elements keep their bits. Indices are made in the first sweep and widened in the last, and a byte in which no row's
// keys differ gets no sweep.
#pragma once

#include <cub/block/block_scan.cuh>
#include <cub/util_ptx.cuh>
#include <cuda/atomic>
#include <vector>

#include "runtime/warp.cuh"
#include "sample_guard.cuh"

namespace wick::detail::cuda {

using tuning::sweep_threads;
template <class Key>
inline constexpr int sweep_items = sizeof(Key) == 8 ? tuning::wide_sweep_items : tuning::sweep_items;
template <class Key>
inline constexpr uint32_t sweep_tile = sweep_threads * sweep_items<Key>;

struct NoIndex {};

/// One tile of a row.
struct RowTile {
  int64_t row_start;
  uint32_t row;
  uint32_t row_length;
  uint32_t first_column;
};

/// For the decoupled look-back, a tile's word about one digit: first its own count, and then where its run ends in the
/// row. The mark of an end alternates from step to step, so that the words need no clearing between sweeps.
class TileStatus {
 public:
  static constexpr int number_bits = 30;

  __device__ __forceinline__ TileStatus(uint32_t* words, uint32_t tile, int step)
      : word_(words + int64_t{tile} * radix + threadIdx.x), end_mark_(2 + step % 2) {}

  __device__ __forceinline__ void tell_count(uint32_t count) const { tell(count_mark, count); }
  __device__ __forceinline__ void tell_end(uint32_t end) const { tell(end_mark_, end); }

  /// Where this tile's run starts. Earlier tiles are running or done, so waiting for them is safe.
  __device__ __forceinline__ uint32_t look_back() const {
    uint32_t start = 0;
    for (uint32_t* earlier = word_ - radix;;) {
      const uint32_t word = Shared(*earlier).load(::cuda::memory_order_relaxed);
      const uint32_t mark = word >> number_bits;
      if (mark != count_mark && mark != end_mark_) continue;
      start += word - (mark << number_bits);
      if (mark == end_mark_) return start;
      earlier -= radix;
    }
  }

 private:
  using Shared = ::cuda::atomic_ref<uint32_t, ::cuda::thread_scope_device>;
  static constexpr uint32_t count_mark = 1;

  __device__ __forceinline__ void tell(uint32_t mark, uint32_t number) const {
    Shared(*word_).store(mark << number_bits | number, ::cuda::memory_order_relaxed);
  }

  uint32_t* word_;
  uint32_t end_mark_;
};

template <class Key>
struct Sweeps {
  SortRows<Key> job;
  SampleGuard guard;
  uint32_t tiles;
  const RowTile* row_tiles;  ///< null if all rows have the job's length
  // Steps go back and forth between the spare arrays and the outputs, and the last ends in the outputs.
  Key* spare_bits;
  Key* output_bits;  ///< null if there are no values, and the bits fit beside the indices
  void* spare_indices;
  // These start as zeros.
  uint32_t* varying_bytes;  ///< a mask
  uint32_t* next_tiles;     ///< [byte]
  uint32_t* row_counts;     ///< [row, byte, digit]
  uint32_t* tile_statuses;  ///< [tile, digit]

  /// Rows of one length may be cut into wider tiles.
  __device__ __forceinline__ RowTile row_tile(uint32_t tile, uint32_t width = sweep_tile<Key>) const {
    if (row_tiles != nullptr) return row_tiles[tile];
    const auto length = static_cast<uint32_t>(job.length);
    const uint32_t row = tile / ceil_div(length, width);
    return {row * job.length, row, length, (tile - row * ceil_div(length, width)) * width};
  }

  __device__ __forceinline__ uint32_t* counts_of(uint32_t row, int byte) const {
    return row_counts + (row * sizeof(Key) + byte) * radix;
  }
};

template <class Key>
__device__ __forceinline__ uint32_t digit_of(Key key, int byte) {
  return key >> (radix_bits * byte) & (radix - 1);
}

/// Every so many tiles of a row, a block counts them all. Sorting in place, it also copies them to the spare array.
template <class Key>
__global__ void __launch_bounds__(sweep_threads) count_digits_kernel(Sweeps<Key> sweeps, uint32_t columns_together) {
  constexpr int bins = sizeof(Key) * radix;
  __shared__ uint32_t counts[bins];
  const RowTile row_tile = sweeps.row_tile(blockIdx.x, columns_together);
  if (row_tile.first_column % columns_together != 0 || !wants_sweeps(sweeps.guard)) return;
  for (int bin = threadIdx.x; bin < bins; bin += sweep_threads) counts[bin] = 0;
  __syncthreads();

  const Key* row = sweeps.job.input + row_tile.row_start;
  const uint32_t end = min(row_tile.first_column + columns_together, row_tile.row_length);
  for (uint32_t first = row_tile.first_column + threadIdx.x; first < end; first += sweep_tile<Key>) {
    Key bits[sweep_items<Key>];
#pragma unroll
    for (int item = 0; item < sweep_items<Key>; ++item) {
      if (first + item * sweep_threads < end) bits[item] = row[first + item * sweep_threads];
    }
#pragma unroll
    for (int item = 0; item < sweep_items<Key>; ++item) {
      if (first + item * sweep_threads >= end) break;
      if (sweeps.job.is_in_place()) sweeps.spare_bits[row_tile.row_start + first + item * sweep_threads] = bits[item];
      const Key key = sweeps.job.order.encode(bits[item]);
#pragma unroll
      for (int byte = 0; byte < sizeof(Key); ++byte) atomicAdd(&counts[byte * radix + digit_of(key, byte)], 1);
    }
  }
  __syncthreads();

  const Key first_key = sweeps.job.order.encode(row[0]);
  uint32_t varying = 0;
  for (int bin = threadIdx.x; bin < bins; bin += sweep_threads) {
    if (counts[bin] == 0) continue;
    atomicAdd(sweeps.counts_of(row_tile.row, 0) + bin, counts[bin]);
    if (bin % radix != digit_of(first_key, bin / radix)) varying |= 1U << (bin / radix);
  }
  if (varying != 0) atomicOr(sweeps.varying_bytes, varying);
}

template <class Key, class Index>
struct alignas(2 * std::max(sizeof(Key), sizeof(Index))) SweptElement {
  Key bits;
  If<sizeof(Key) >= 4, Key, Index> index;  ///< with no gap, the element moves in one access
};

template <class Key>
struct SweptElement<Key, NoIndex> {
  Key bits;
};

template <class Key, class Index>
struct SweepMemory {
  using Scan = cub::BlockScan<uint32_t, sweep_threads, cub::BLOCK_SCAN_WARP_SCANS>;

  SweptElement<Key, Index> ordered[sweep_tile<Key>];
  uint32_t warp_slots[sweep_threads / warp_threads][radix];  ///< first counts, and then each warp's next slot
  uint32_t slot_to_column[radix];                            ///< what to add, for each digit
  typename Scan::TempStorage scan;
  uint32_t tile;
  uint32_t swept_bytes;  ///< read for each tile, so that what follows from it holds no registers in between
};

/// One block's part in one step. Each warp holds consecutive elements, with its lanes side by side.
template <class Key, class Index>
class TileSweep {
 public:
  using Memory = SweepMemory<Key, Index>;

  __device__ __forceinline__ TileSweep(const Sweeps<Key>& sweeps, Memory& shared, int byte, int step, int steps_left)
      : sweeps_(sweeps),
        shared_(shared),
        stretch_(sweeps.row_tile(shared.tile)),
        size_(min(stretch_.row_length - stretch_.first_column, sweep_tile<Key>)),
        byte_(byte),
        step_(step),
        steps_left_(steps_left) {}

  __device__ __forceinline__ void run() {
    const bool warp_has_elements = this_warp() * warp_threads * items < size_;
    if (warp_has_elements) load_and_count();
    __syncthreads();

    const bool owns_digit = threadIdx.x < radix;
    const bool starts_row = stretch_.first_column == 0;
    const TileStatus tile_status(sweeps_.tile_statuses, shared_.tile, step_);
    const uint32_t count = owns_digit ? count_in_tile() : 0;
    uint32_t first_column = 0;
    if (starts_row) {
      first_column = sum_of_lower_digits(owns_digit ? sweeps_.counts_of(stretch_.row, byte_)[threadIdx.x] : 0);
      if (owns_digit) tile_status.tell_end(first_column + count);
      __syncthreads();
    } else if (owns_digit) {
      tile_status.tell_count(count);
    }
    const uint32_t first_slot = sum_of_lower_digits(count);
    if (owns_digit) share_out_slots(first_slot);
    __syncthreads();

    if (warp_has_elements) order_by_digit();
    if (owns_digit) {
      if (!starts_row) {
        first_column = tile_status.look_back();
        tile_status.tell_end(first_column + count);
      }
      shared_.slot_to_column[threadIdx.x] = first_column - first_slot;
    }
    __syncthreads();

    if (has_indices && steps_left_ == 1) {
      store(sweeps_.job.indices + stretch_.row_start, sweeps_.job.values != nullptr);
    } else {
      store(indices_before(steps_left_ - 1), true);
    }
  }

 private:
  static constexpr int items = sweep_items<Key>;
  static constexpr bool has_indices = !is_same<Index, NoIndex>;

  /// Until the last step, a row's place in the 64-bit indices holds the narrow ones, and may hold the bits after them.
  __device__ __forceinline__ Key* bits_before(int steps_left) const {
    if (Key* array = steps_left % 2 == 1 ? sweeps_.spare_bits : sweeps_.output_bits) return array + stretch_.row_start;
    auto* narrow_indices = reinterpret_cast<uint32_t*>(sweeps_.job.indices + stretch_.row_start);
    return reinterpret_cast<Key*>(narrow_indices + stretch_.row_length);
  }

  __device__ __forceinline__ Index* indices_before(int steps_left) const {
    return steps_left % 2 == 1 ? static_cast<Index*>(sweeps_.spare_indices) + stretch_.row_start
                               : reinterpret_cast<Index*>(sweeps_.job.indices + stretch_.row_start);
  }

  __device__ __forceinline__ uint32_t digit(Key bits) const { return digit_of(sweeps_.job.order.encode(bits), byte_); }

  __device__ __forceinline__ void load_and_count() {
    const uint32_t first_slot = this_warp() * warp_threads * items + this_lane();
    const uint32_t first_column = stretch_.first_column + first_slot;
    const auto exists = [&](int item) { return item * warp_threads < static_cast<int>(size_ - first_slot); };
    const bool reads_input = step_ == 0 && !sweeps_.job.is_in_place();
    const Key* bits = (reads_input ? sweeps_.job.input + stretch_.row_start : bits_before(steps_left_)) + first_column;
#pragma unroll
    for (int item = 0; item < items; ++item) {
      elements_[item].bits = exists(item) ? bits[item * warp_threads] : Key{0};
    }
    if constexpr (has_indices) {
      const Index* indices = indices_before(steps_left_) + first_column;
#pragma unroll
      for (int item = 0; item < items; ++item) {
        const int offset = item * warp_threads;
        elements_[item].index = step_ > 0 && exists(item) ? indices[offset] : first_column + offset;
      }
    }
    // Padding has the highest digit and comes last, so it stays behind every element.
#pragma unroll
    for (int item = 0; item < items; ++item) {
      const uint32_t item_digit = digit(elements_[item].bits) | (exists(item) ? 0 : radix - 1);
      packed_digits_[item / 4] += item_digit << (item % 4 * radix_bits);
      atomicAdd(&shared_.warp_slots[this_warp()][item_digit], 1);
    }
  }

  __device__ __forceinline__ uint32_t count_in_tile() const {
    uint32_t count = 0;
#pragma unroll
    for (const auto& counts : shared_.warp_slots) count += counts[threadIdx.x];
    return count;
  }

  __device__ __forceinline__ uint32_t sum_of_lower_digits(uint32_t count) const {
    typename Memory::Scan(shared_.scan).ExclusiveSum(count, count);
    return count;
  }

  __device__ __forceinline__ void share_out_slots(uint32_t slot) const {
#pragma unroll
    for (auto& slots : shared_.warp_slots) slot += ::cuda::std::exchange(slots[threadIdx.x], slot);
  }

  __device__ __forceinline__ void order_by_digit() const {
    uint32_t* next_slots = shared_.warp_slots[this_warp()];
#pragma unroll
    for (int item = 0; item < items; ++item) {
      const uint32_t item_digit = digit_of(packed_digits_[item / 4], item % 4);
      const uint32_t peers = cub::MatchAny<radix_bits>(item_digit);
      const uint32_t slot = next_slots[item_digit] + count_earlier(peers);
      __syncwarp();
      if (peers >> this_lane() == 1) next_slots[item_digit] = slot + 1;
      __syncwarp();
      shared_.ordered[slot] = elements_[item];
    }
  }

  template <class StoredIndex>
  __device__ __forceinline__ void store(StoredIndex* indices, bool with_bits) {
    Key* bits = bits_before(steps_left_ - 1);
    uint32_t columns[items];
#pragma unroll
    for (int item = 0; item < items; ++item) {
      const uint32_t slot = item * sweep_threads + threadIdx.x;
      elements_[item] = shared_.ordered[slot];
      columns[item] = slot + shared_.slot_to_column[digit(elements_[item].bits)];
    }
#pragma unroll
    for (int item = 0; item < items; ++item) {
      if (item * sweep_threads + threadIdx.x >= size_) break;
      if (with_bits) bits[columns[item]] = elements_[item].bits;
      if constexpr (has_indices) indices[columns[item]] = elements_[item].index;
    }
  }

  const Sweeps<Key>& sweeps_;
  Memory& shared_;
  RowTile stretch_;
  uint32_t size_;
  int byte_;
  int step_;
  int steps_left_;
  SweptElement<Key, Index> elements_[items];
  uint32_t packed_digits_[items / 4] = {};
};

template <class Key, class Index>
__global__ void __launch_bounds__(sweep_threads, tuning::sweep_blocks_in_multiprocessor)
    sweep_kernel(Sweeps<Key> sweeps, int byte) {
  extern __shared__ uint4 sweep_memory[];
  auto& shared = *reinterpret_cast<SweepMemory<Key, Index>*>(sweep_memory);
  // Even constant rows need one step, to be copied.
  const uint32_t swept_bytes = max(*sweeps.varying_bytes, 1U);
  if ((swept_bytes >> byte & 1) == 0 || !wants_sweeps(sweeps.guard)) return;
  // Blocks take tiles in order. They are few, so that a step which is not needed costs little.
  for (;;) {
    if (threadIdx.x == 0) {
      shared.tile = atomicAdd(&sweeps.next_tiles[byte], 1);
      shared.swept_bytes = swept_bytes;
    }
#pragma unroll
    for (int digit = 0; digit < radix; digit += warp_threads) shared.warp_slots[this_warp()][digit + this_lane()] = 0;
    __syncthreads();
    if (shared.tile >= sweeps.tiles) return;
    const int steps_left = __popc(shared.swept_bytes >> byte);
    TileSweep<Key, Index>(sweeps, shared, byte, __popc(shared.swept_bytes) - steps_left, steps_left).run();
  }
}

/// Calls `visitor(Tag<Index>)` with the narrowest index that will do.
template <class Key, class Visitor>
auto visit_index(const SortRows<Key>& job, int64_t longest, const Visitor& visitor) {
  if (job.indices == nullptr) return visitor(Tag<NoIndex>{});
  return longest <= 1 << 16 ? visitor(Tag<uint16_t>{}) : visitor(Tag<uint32_t>{});
}

template <class Key, class Index>
void run_sweeps(const Gpu& gpu, const SortRows<Key>& job, const RowTile* row_tiles, int64_t rows, int64_t tiles,
                SampleGuard guard) {
  Context context(gpu);
  const int64_t spare = sizeof(Key) > 1 || job.is_in_place() ? job.rows * job.length : 0;
  const int64_t row_counts = rows * sizeof(Key) * radix;
  const int64_t counters = radix + row_counts + tiles * radix;
  uint32_t* zeros = context.zeros<uint32_t>(counters);
  const Sweeps<Key> sweeps{
      .job = job,
      .guard = guard,
      .tiles = static_cast<uint32_t>(tiles),
      .row_tiles = row_tiles,
      .spare_bits = context.scratch<Key>(spare),
      .output_bits = job.values != nullptr || sizeof(Key) <= 4 ? job.values : context.scratch<Key>(spare),
      .spare_indices = job.indices != nullptr ? context.scratch<Index>(spare) : nullptr,
      .varying_bytes = zeros,
      .next_tiles = zeros + 1,
      .row_counts = zeros + radix,
      .tile_statuses = zeros + radix + row_counts};
  const int64_t resident = tuning::sweep_blocks_in_multiprocessor * gpu.multiprocessors;
  const int64_t waves = tiles / (4 * resident);
  const int64_t together = std::clamp<int64_t>(waves, 1, tuning::most_tiles_counted_together) * sweep_tile<Key>;
  context.launch(count_digits_kernel<Key>, row_tiles != nullptr ? tiles : rows * ceil_div(job.length, together),
                 sweep_threads, 0, sweeps, together);
  for (int byte = 0; byte < sizeof(Key); ++byte) {
    context.launch(sweep_kernel<Key, Index>, std::min(tiles, resident), sweep_threads, sizeof(SweepMemory<Key, Index>),
                   sweeps, byte);
  }
}

template <class Key>
int64_t SweepSort<Key>::longest_row(const Gpu& gpu) {
  if (sizeof(SweepMemory<Key, uint32_t>) > gpu.shared_memory_limit) return 0;
  return (int64_t{1} << TileStatus::number_bits) - sweep_tile<Key>;
}

template <class Key>
void SweepSort<Key>::sort_rows(const Context& context, const SortRows<Key>& job, SampleGuard guard) {
  visit_index(job, job.length, [&]<class Index>(Tag<Index>) {
    run_sweeps<Key, Index>(context.gpu(), job, nullptr, job.rows, job.rows * ceil_div(job.length, sweep_tile<Key>),
                           guard);
  });
}

template <class Key>
void SweepSort<Key>::sort_segments(const Context& outer, const SortRows<Key>& job, std::span<const Segment> segments) {
  std::vector<RowTile> row_tiles;
  for (uint32_t row = 0; row < segments.size(); ++row) {
    const auto length = static_cast<uint32_t>(segments[row].length);
    for (uint32_t column = 0; column < length; column += sweep_tile<Key>) {
      row_tiles.push_back({segments[row].start, row, length, column});
    }
  }
  Context context(outer.gpu());
  const RowTile* on_gpu = context.upload<RowTile>(row_tiles);
  visit_index(job, std::ranges::max(segments, {}, &Segment::length).length, [&]<class Index>(Tag<Index>) {
    run_sweeps<Key, Index>(context.gpu(), job, on_gpu, segments.size(), row_tiles.size(), {});
  });
}

}  // namespace wick::detail::cuda
