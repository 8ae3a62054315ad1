// Selection by a threshold, in three regimes:
// - a row that fits a block's registers is read once;
// - the k least of a longer row lie in the k chunks with the least minima, so for a small k the row is read once too;
// - otherwise the row is cut into parts, and read once for each byte of the threshold, and once for the winners.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "threshold.cuh"

namespace wick::detail::cuda {

inline constexpr int most_candidates_in_block = tuning::most_select_threads * slab_items;
static_assert(most_candidates_in_block < 1 << 16, "a block's tallies take half a word each");

/// `chunks`, unless null, lists as many for each row as the window has positions.
template <class Key, int items, int most_threads>
__global__ void __launch_bounds__(most_threads, sizeof(Key) == 8 || items < slab_items ? 1 : 2)
    block_select_kernel(SortRows<Key> job, const int64_t* chunks) {
  __shared__ uint32_t counts[sizeof(Key)][radix];
  __shared__ uint32_t nans;
  const int64_t row = blockIdx.x;
  const Candidates candidates{chunks != nullptr ? chunks + row * job.window.count : nullptr, job.window.count};
  for (int bin = threadIdx.x; bin < sizeof(Key) * radix; bin += blockDim.x) counts[bin / radix][bin % radix] = 0;
  if (threadIdx.x == 0) nans = 0;
  const Slab<Key, items> slab(job, row, this_warp() * Slab<Key, items>::size, candidates);
  __syncthreads();
  if (job.window.nan_wins) {
    const uint32_t in_slab = count_nans(job, slab);
    if (this_lane() == 0) atomicAdd(&nans, in_slab);
    __syncthreads();
  }

  Threshold<Key, uint32_t> threshold(job, nans);
#pragma unroll 1
  for (int pass = 0; !threshold.is_final(); ++pass) {
    threshold.count_digits(slab, counts[pass]);
    __syncthreads();
    threshold.narrow(counts[pass]);
  }
  Tally<uint32_t> before;
  threshold.write_winners(job, row, slab, candidates, before);
}

template <class Key>
void select_in_blocks(const Context& context, const SortRows<Key>& job, int64_t candidates, const int64_t* chunks) {
  using tuning::thin_slab_items, tuning::most_thin_select_threads;
  const auto launch = [&](auto kernel, int items) {
    context.launch(kernel, job.rows, ceil_div(candidates, warp_threads * items) * warp_threads, 0, job, chunks);
  };
  // Rows too few to fill the GPU take as long as one thread does, so each thread gets less to do.
  const bool are_few = job.rows * candidates <= int64_t{context.gpu().multiprocessors} * tuning::few_in_multiprocessor;
  if (are_few && candidates <= most_thin_select_threads * thin_slab_items) {
    launch(block_select_kernel<Key, thin_slab_items, most_thin_select_threads>, thin_slab_items);
  } else {
    launch(block_select_kernel<Key, slab_items, tuning::most_select_threads>, slab_items);
  }
}

using tuning::part_threads;

/// Writes a value with the least key of each chunk.
template <class Key>
__global__ void __launch_bounds__(part_threads)
    chunk_minima_kernel(SortRows<Key> job, Key* minima, uint32_t row_slabs) {
  const uint32_t number = blockIdx.x * (part_threads / warp_threads) + this_warp();
  const int64_t row = number / row_slabs;
  if (row >= job.rows) return;
  const Slab<Key> slab(job, row, (number - row * row_slabs) * Slab<Key>::size);
  Wide<Key> own = 0;
#pragma unroll
  for (int chunk = 0; chunk < Slab<Key>::chunks; ++chunk) {
    const Wide<Key> least = warp_min(slab.least_in_lane(chunk * chunk_items, chunk_items));
    if (this_lane() == chunk) own = least;
  }
  const int64_t chunks = ceil_div(job.length, tuning::chunk);
  const int64_t chunk = slab.start / tuning::chunk + this_lane();
  if (this_lane() < Slab<Key>::chunks && chunk < chunks) minima[row * chunks + chunk] = job.order.decode(own);
}

template <class Key>
// NOLINTNEXTLINE(misc-no-recursion): the minima are fewer than the elements
void select_by_chunks(const Gpu& gpu, const SortRows<Key>& job) {
  Context context(gpu);
  SortRows<Key> best_chunks = job;
  best_chunks.length = ceil_div(job.length, tuning::chunk);
  Key* minima = context.scratch<Key>(job.rows * best_chunks.length);
  best_chunks.input = minima;
  best_chunks.values = nullptr;
  best_chunks.indices = context.scratch<int64_t>(job.rows * job.window.count);
  const int64_t row_slabs = ceil_div(job.length, Slab<Key>::size);
  context.launch(chunk_minima_kernel<Key>, ceil_div(job.rows * row_slabs, part_threads / warp_threads), part_threads, 0,
                 job, minima, row_slabs);
  RadixSelect<Key>::select(context, best_chunks);
  select_in_blocks(context, job, job.window.count * tuning::chunk, best_chunks.indices);
}

using LongCount = unsigned long long;  // as atomicAdd spells it
inline constexpr int part_step = part_threads * slab_items;

/// What passes over long rows tell each other.
template <class Key>
struct Parts {
  struct RowCounts {
    LongCount digits[sizeof(Key)][radix];
    LongCount nans;
  };

  struct Part {
    Threshold<Key, LongCount> threshold;
    Tally<LongCount> tally;
    uint32_t digits[radix];  ///< from the latest pass
  };

  SortRows<Key> job;
  RowCounts* rows;  ///< these start as zeros
  Part* parts;
  uint32_t in_row;
  int64_t length;

  __device__ __forceinline__ int64_t row() const { return blockIdx.x / in_row; }

  /// Calls `visit(slab)` equally often in each warp of the block.
  template <class Visit>
  __device__ __forceinline__ void for_each_slab(const Visit& visit) const {
    const int64_t first = blockIdx.x % in_row * length;
    for (int64_t start = first; start < min(first + length, job.length); start += part_step) {
      visit(Slab<Key>(job, row(), start + this_warp() * Slab<Key>::size));
    }
  }
};

/// Narrows the threshold by the counts of the pass before, and then counts the next digit unless it is final.
template <class Key>
__global__ void __launch_bounds__(part_threads) count_part_kernel(Parts<Key> parts, int pass) {
  static_assert(part_threads == radix, "a thread for each digit");
  using Sum = cub::BlockReduce<uint32_t, part_threads>;
  __shared__ typename Sum::TempStorage sum;
  __shared__ uint32_t counts[radix];
  auto& row = parts.rows[parts.row()];
  auto& part = parts.parts[blockIdx.x];
  auto threshold = pass > 1 ? part.threshold : Threshold<Key, LongCount>(parts.job, pass > 0 ? row.nans : 0);
  if (threshold.is_final()) return;
  counts[threadIdx.x] = 0;
  __syncthreads();
  if (pass > 0) {
    const int digit = threshold.narrow(row.digits[pass - 1]);
    const uint32_t below = Sum(sum).Sum(threadIdx.x < digit ? part.digits[threadIdx.x] : 0);
    if (threadIdx.x == 0) {
      part.threshold = threshold;
      part.tally = {(pass > 1 ? part.tally.below : 0) + below, part.digits[digit]};
    }
    if (threshold.is_final()) return;
  }
  parts.for_each_slab([&](const Slab<Key>& slab) {
    threshold.count_digits(slab, counts);
    if (pass > 0 || !parts.job.window.nan_wins) return;
    const uint32_t nans = count_nans(parts.job, slab);
    if (nans > 0 && this_lane() == 0) atomicAdd(&row.nans, nans);
  });
  __syncthreads();
  part.digits[threadIdx.x] = counts[threadIdx.x];
  if (counts[threadIdx.x] > 0) atomicAdd(&row.digits[pass][threadIdx.x], counts[threadIdx.x]);
}

template <class Key>
__global__ void __launch_bounds__(part_threads) write_part_kernel(Parts<Key> parts) {
  const auto& part = parts.parts[blockIdx.x];
  Tally<LongCount> before;
  for (uint32_t earlier = parts.row() * parts.in_row + this_lane(); earlier < blockIdx.x; earlier += warp_threads) {
    before.below += parts.parts[earlier].tally.below;
    before.ties += parts.parts[earlier].tally.ties;
  }
  before = {warp_sum(before.below), warp_sum(before.ties)};
  const auto threshold = part.threshold;
  if (!threshold.has_winners(before, part.tally)) return;
  parts.for_each_slab(
      [&](const Slab<Key>& slab) { threshold.write_winners(parts.job, parts.row(), slab, {}, before); });
}

template <class Key>
void select_in_parts(const Gpu& gpu, const SortRows<Key>& job) {
  Context context(gpu);
  const int64_t most_in_row = ceil_div<int64_t>(tuning::parts_in_multiprocessor * gpu.multiprocessors, job.rows);
  const int64_t length = ceil_div(ceil_div(job.length, most_in_row), part_step) * part_step;
  const auto in_row = static_cast<uint32_t>(ceil_div(job.length, length));
  const Parts<Key> parts{job, context.zeros<typename Parts<Key>::RowCounts>(job.rows),
                         context.scratch<typename Parts<Key>::Part>(job.rows * in_row), in_row, length};
  for (int pass = 0; pass <= sizeof(Key); ++pass) {
    context.launch(count_part_kernel<Key>, job.rows * in_row, part_threads, 0, parts, pass);
  }
  context.launch(write_part_kernel<Key>, job.rows * in_row, part_threads, 0, parts);
}

template <class Key>
// NOLINTNEXTLINE(misc-no-recursion): through select_by_chunks
void RadixSelect<Key>::select(const Context& context, const SortRows<Key>& job) {
  const bool is_few_first =
      job.window.first == 0 && !job.window.nan_wins && job.window.count * tuning::chunk <= most_candidates_in_block;
  if (job.length <= most_candidates_in_block) {
    select_in_blocks(context, job, job.length, nullptr);
  } else if (is_few_first) {
    select_by_chunks(context.gpu(), job);
  } else {
    select_in_parts(context.gpu(), job);
  }
}

}  // namespace wick::detail::cuda
