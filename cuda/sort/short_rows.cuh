// Rows that fit in registers: CUB's merge sort within a warp, and its radix sort within a block.
// Each row is padded to the kernel's capacity with the largest key, and carries 16-bit indices.
#pragma once

#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/warp/warp_exchange.cuh>
#include <cub/warp/warp_merge_sort.cuh>

#include "sort.h"

namespace wick::detail::cuda {

template <int row_threads, int thread_items>
struct Capacity {
  static constexpr int threads = row_threads;
  static constexpr int items = thread_items;
  static constexpr int size = threads * items;
};

/// A row takes the first that holds it. Up to 32 threads are part of a warp; more are a block.
using Capacities =
    Types<Capacity<1, 4>, Capacity<2, 4>, Capacity<4, 4>, Capacity<8, 4>, Capacity<8, 8>, Capacity<16, 8>,
          Capacity<32, 8>, Capacity<64, 8>, Capacity<64, 16>, Capacity<128, 16>, Capacity<256, 16>, Capacity<512, 16>>;

inline constexpr int warp_threads = 32;
inline constexpr int warps_in_block = 4;

template <class Key, class Row>
__global__ void __launch_bounds__(warps_in_block* warp_threads) warp_sort_kernel(SortRows<Key> job) {
  constexpr int rows_in_warp = warp_threads / Row::threads;
  using Sort = cub::WarpMergeSort<Key, Row::items, Row::threads, uint16_t>;
  using KeyExchange = cub::WarpExchange<Key, Row::items>;
  using IndexExchange = cub::WarpExchange<uint16_t, Row::items>;
  __shared__ union {
    typename Sort::TempStorage sort[rows_in_warp];
    typename KeyExchange::TempStorage keys;
    typename IndexExchange::TempStorage indices;
  } shared[warps_in_block];

  const int warp = threadIdx.x / warp_threads;
  const int lane = threadIdx.x % warp_threads;
  const int64_t first_row = (int64_t{blockIdx.x} * warps_in_block + warp) * rows_in_warp;
  const int rows = min(int64_t{rows_in_warp}, max(job.rows - first_row, int64_t{0}));
  const int length = job.length;
  const int64_t start = first_row * length;

  // Memory is read and written striped, so that it coalesces; the sort wants each thread's items side by side.
  Key keys[Row::items];
  uint16_t indices[Row::items];
#pragma unroll
  for (int item = 0; item < Row::items; ++item) {
    const int row = (item * warp_threads + lane) / Row::size;
    const int column = (item * warp_threads + lane) % Row::size;
    keys[item] = row < rows && column < length ? job.input[start + row * length + column] : Key{0};
  }
  KeyExchange(shared[warp].keys).StripedToBlocked(keys, keys);
#pragma unroll
  for (int item = 0; item < Row::items; ++item) {
    indices[item] = lane % Row::threads * Row::items + item;
    keys[item] = indices[item] < length ? job.order.encode(keys[item]) : KeyOrder<Key>::all_ones;
  }
  __syncwarp();
  Sort(shared[warp].sort[lane / Row::threads]).StableSort(keys, indices, ::cuda::std::less<Key>{});
  __syncwarp();
  KeyExchange(shared[warp].keys).BlockedToStriped(keys, keys);
  __syncwarp();
  IndexExchange(shared[warp].indices).BlockedToStriped(indices, indices);
#pragma unroll
  for (int item = 0; item < Row::items; ++item) {
    const int row = (item * warp_threads + lane) / Row::size;
    const int column = (item * warp_threads + lane) % Row::size;
    if (row < rows && column < length) job.store(start + row * length, column, keys[item], indices[item]);
  }
}

template <class Key, class Row>
struct BlockSort {
  static constexpr int digit_bits = sizeof(Key) == 1 ? 4 : 6;
  using Load = cub::BlockLoad<Key, Row::threads, Row::items, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Sort = cub::BlockRadixSort<Key, Row::threads, Row::items, uint16_t, digit_bits>;
  union Shared {
    typename Load::TempStorage load;
    typename Sort::TempStorage sort;
  };
};

template <class Key, class Row>
__global__ void __launch_bounds__(Row::threads) block_sort_kernel(SortRows<Key> job) {
  using Block = BlockSort<Key, Row>;
  extern __shared__ __align__(16) char shared_bytes[];
  auto& shared = *reinterpret_cast<typename Block::Shared*>(shared_bytes);
  const int length = job.length;
  const int64_t start = int64_t{blockIdx.x} * length;

  Key keys[Row::items];
  uint16_t indices[Row::items];
  typename Block::Load(shared.load).Load(job.input + start, keys, length, Key{0});
#pragma unroll
  for (int item = 0; item < Row::items; ++item) {
    indices[item] = threadIdx.x * Row::items + item;
    keys[item] = indices[item] < length ? job.order.encode(keys[item]) : KeyOrder<Key>::all_ones;
  }
  __syncthreads();
  typename Block::Sort(shared.sort).SortBlockedToStriped(keys, indices);
#pragma unroll
  for (int item = 0; item < Row::items; ++item) {
    const int column = item * Row::threads + threadIdx.x;
    if (column < length) job.store(start, column, keys[item], indices[item]);
  }
}

template <class Row, class Key>
bool sort_if_it_fits(const Context& context, const SortRows<Key>& job) {
  if (job.length > Row::size) return false;
  if constexpr (Row::threads <= warp_threads) {
    constexpr int threads = warps_in_block * warp_threads;
    context.launch(warp_sort_kernel<Key, Row>, ceil_div(job.rows, threads / Row::threads), threads, 0, job);
  } else {
    constexpr int shared_bytes = sizeof(typename BlockSort<Key, Row>::Shared);
    if (shared_bytes > context.gpu().shared_memory_limit) return false;
    context.launch(block_sort_kernel<Key, Row>, job.rows, Row::threads, shared_bytes, job);
  }
  return true;
}

template <class Key, class... Rows>
bool sort_in_first_that_fits(const Context& context, const SortRows<Key>& job, Types<Rows...> /*capacities*/) {
  return (sort_if_it_fits<Rows>(context, job) || ...);
}

template <class Key>
bool sort_short_rows(const Context& context, const SortRows<Key>& job) {
  return sort_in_first_that_fits(context, job, Capacities{});
}

}  // namespace wick::detail::cuda
