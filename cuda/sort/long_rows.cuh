// Rows that do not fit a block, on CUB's device-wide and segmented radix sorts.
#pragma once

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>

#include "sort.h"

namespace wick::detail::cuda {

/// The segmented sort gives each row one block, so it needs many rows, and gains only while they stay in the cache.
inline constexpr int64_t longest_segment = 32768;
inline constexpr int fewest_segments_for_multiprocessor = 2;

/// Rows are sorted in groups of at most this many elements, which bounds the scratch memory.
inline constexpr int64_t largest_group = int64_t{1} << 26;

/// One radix pass orders this many rows. More are grouped only if they would be too little work.
inline constexpr int64_t rows_in_one_pass = 256;
inline constexpr int64_t smallest_group = int64_t{1} << 23;

inline constexpr int element_threads = 256;
inline constexpr int thread_elements = 4;

/// Keys, with tags that say where each came from: the column, and above it the row if the tag has room.
template <class Key, class Tag>
struct Tagged {
  SortRows<Key> job;
  Key* keys;
  Tag* tags;
  int column_bits;

  __host__ __device__ int64_t blocks_in_row() const { return ceil_div(job.length, element_threads * thread_elements); }

  __device__ __forceinline__ int64_t row() const { return blockIdx.x / static_cast<uint32_t>(blocks_in_row()); }
  __device__ __forceinline__ int64_t column(int item) const {
    return ((blockIdx.x - row() * blocks_in_row()) * thread_elements + item) * element_threads + threadIdx.x;
  }
};

template <class Key, class Tag>
__global__ void __launch_bounds__(element_threads) encode_kernel(Tagged<Key, Tag> data) {
  const int64_t start = data.row() * data.job.length;
  Key bits[thread_elements] = {};
#pragma unroll
  for (int item = 0; item < thread_elements; ++item) {
    if (data.column(item) < data.job.length) bits[item] = data.job.input[start + data.column(item)];
  }
#pragma unroll
  for (int item = 0; item < thread_elements; ++item) {
    const int64_t column = data.column(item);
    if (column >= data.job.length) break;
    data.keys[start + column] = data.job.order.encode(bits[item]);
    data.tags[start + column] = static_cast<Tag>(data.row() << data.column_bits | column);
  }
}

template <class Key, class Tag>
__global__ void __launch_bounds__(element_threads) decode_kernel(Tagged<Key, Tag> data) {
  const int64_t start = data.row() * data.job.length;
  const int64_t column_mask = (int64_t{1} << data.column_bits) - 1;
  Key keys[thread_elements] = {};
  Tag tags[thread_elements] = {};
#pragma unroll
  for (int item = 0; item < thread_elements; ++item) {
    if (data.column(item) >= data.job.length) break;
    if (data.job.values != nullptr) keys[item] = data.keys[start + data.column(item)];
    tags[item] = data.tags[start + data.column(item)];
  }
#pragma unroll
  for (int item = 0; item < thread_elements; ++item) {
    if (data.column(item) < data.job.length)
      data.job.store(start, data.column(item), keys[item], tags[item] & column_mask);
  }
}

/// Runs a CUB call, which takes its scratch memory and that memory's size, after asking it how much it needs.
template <class Call>
void run_cub(Context& context, const Call& call) {
  size_t bytes = 0;
  check(call(nullptr, bytes), "size a sort");
  check(call(context.scratch(bytes), bytes), "sort");
}

inline int bits_to_count(int64_t count) { return std::bit_width(static_cast<uint64_t>(count - 1)); }

/// Encodes the rows, has `sort(context, keys, tags)` order them, and writes the results.
template <class Tag, class Key, class Sort>
void sort_tagged(const Gpu& gpu, const SortRows<Key>& job, const Sort& sort) {
  Context context(gpu);
  const int64_t count = job.rows * job.length;
  // The values' place is free until the end, when each thread reads its keys before it writes there.
  cub::DoubleBuffer<Key> keys(context.scratch<Key>(count),
                              job.values != nullptr ? job.values : context.scratch<Key>(count));
  cub::DoubleBuffer<Tag> tags(context.scratch<Tag>(count), context.scratch<Tag>(count));
  const auto launch = [&](auto kernel) {
    const Tagged<Key, Tag> data{job, keys.Current(), tags.Current(), bits_to_count(job.length)};
    context.launch(kernel, job.rows * data.blocks_in_row(), element_threads, 0, data);
  };
  launch(encode_kernel<Key, Tag>);
  sort(context, keys, tags);
  launch(decode_kernel<Key, Tag>);
}

struct RowStart {
  int length;
  __host__ __device__ int operator()(int row) const { return row * length; }
};

template <class Key>
void sort_segments(const Gpu& gpu, const SortRows<Key>& job) {
  const auto rows = static_cast<int>(job.rows);
  const auto length = static_cast<int>(job.length);
  const auto starts = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), RowStart{length});
  sort_tagged<uint16_t>(gpu, job, [&](Context& context, auto& keys, auto& tags) {
    run_cub(context, [&](void* scratch, size_t& bytes) {
      return cub::DeviceSegmentedRadixSort::SortPairs(scratch, bytes, keys, tags, rows * length, rows, starts,
                                                      starts + 1, 0, 8 * sizeof(Key), context.stream());
    });
  });
}

/// Sorts all rows as one, and then brings each row's elements together again by a stable sort of the tags' row bits.
template <class Tag, class Key>
void sort_together(const Gpu& gpu, const SortRows<Key>& job) {
  const auto count = static_cast<Tag>(job.rows * job.length);
  sort_tagged<Tag>(gpu, job, [&](Context& context, auto& keys, auto& tags) {
    const auto sort_by = [&](auto& sorted, auto& carried, int first_bit, int bits) {
      run_cub(context, [&](void* scratch, size_t& bytes) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, sorted, carried, count, first_bit, first_bit + bits,
                                               context.stream());
      });
    };
    sort_by(keys, tags, 0, 8 * sizeof(Key));
    if constexpr (sizeof(Tag) == 4) {
      if (job.rows > 1) sort_by(tags, keys, bits_to_count(job.length), bits_to_count(job.rows));
    }
  });
}

template <class Key>
void sort_long_rows(const Context& context, const SortRows<Key>& job) {
  const Gpu& gpu = context.gpu();
  const bool is_segmented =
      job.length <= longest_segment && job.rows >= fewest_segments_for_multiprocessor * gpu.multiprocessors;
  int64_t most_rows = std::max<int64_t>(largest_group / job.length, 1);
  if (!is_segmented && rows_in_one_pass * job.length >= smallest_group)
    most_rows = std::min(most_rows, rows_in_one_pass);
  const int64_t rows_in_group = ceil_div(job.rows, ceil_div(job.rows, most_rows));
  for (int64_t first = 0; first < job.rows; first += rows_in_group) {
    const SortRows<Key> group = job.subset(first, std::min(rows_in_group, job.rows - first));
    if (is_segmented) {
      sort_segments(gpu, group);
    } else if (job.length <= highest<uint32_t>) {
      sort_together<uint32_t>(gpu, group);
    } else {
      sort_together<uint64_t>(gpu, group);
    }
  }
}

}  // namespace wick::detail::cuda
