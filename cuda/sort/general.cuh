// The general path: values are encoded as keys, ordered by one of CUB's radix sorts, and restored. Those sorts are
// stable, and a key that several values share is looked up in the input, so values keep their bits.
#pragma once

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>

#include "core/error.h"
#include "runtime/for_each.cuh"
#include "sort.h"

namespace wick::detail::cuda {

template <class Key, class Index>
struct Encode {
  SortRows<Key> job;
  Key* keys;
  Index* columns;

  __device__ __forceinline__ void operator()(Point point) const {
    const int64_t offset = point.outer * job.length + point.position;
    keys[offset] = job.order.encode(job.input[offset]);
    columns[offset] = point.position;
  }
};

template <class Key, class Index>
struct Restore {
  SortRows<Key> job;
  const Key* keys;
  const Index* columns;

  __device__ __forceinline__ void operator()(Point point) const {
    const int64_t start = point.outer * job.length;
    const int64_t offset = start + point.position;
    job.store(offset, job.order.restore(keys[offset], job.input + start, columns[offset]), columns[offset]);
  }
};

/// `sort(scratch, bytes, keys, columns)` is the call to CUB.
template <class Index, class Key, class Sort>
void sort_encoded(const Gpu& gpu, SortRows<Key> job, const Sort& sort) {
  Context context(gpu);
  const int64_t count = job.rows * job.length;
  if (job.is_in_place()) job.input = context.copy(job.input, context.scratch<Key>(count), count);
  // The outputs serve as CUB's second buffers.
  Index* spare_columns = context.scratch<Index>(count);
  cub::DoubleBuffer<Key> keys(context.scratch<Key>(count),
                              job.values != nullptr ? job.values : context.scratch<Key>(count));
  cub::DoubleBuffer<Index> columns(
      spare_columns, job.indices != nullptr ? reinterpret_cast<Index*>(job.indices) : context.scratch<Index>(count));
  const Point sizes{job.rows, job.length, 1};
  for_each_point(context, sizes, Encode<Key, Index>{job, keys.Current(), spare_columns});
  context.run_cub([&](void* scratch, size_t& bytes) { return sort(scratch, bytes, keys, columns); });
  if (columns.Current() != spare_columns) context.copy(columns.Current(), spare_columns, count);
  for_each_point(context, sizes, Restore<Key, Index>{job, keys.Current(), spare_columns});
}

template <class Index, class Key>
void sort_one_row(const Context& context, const SortRows<Key>& job) {
  sort_encoded<Index>(context.gpu(), job, [&](void* scratch, size_t& bytes, auto& keys, auto& columns) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, columns, static_cast<Index>(job.length), 0,
                                           8 * sizeof(Key), context.stream());
  });
}

struct RowStart {
  int length;
  __host__ __device__ int operator()(int row) const { return row * length; }
};

/// CUB counts the elements here in an int.
template <class Key>
void sort_many_rows(const Context& context, const SortRows<Key>& job) {
  const auto rows = static_cast<int>(job.rows);
  const auto length = static_cast<int>(job.length);
  const auto starts = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), RowStart{length});
  sort_encoded<uint32_t>(context.gpu(), job, [&](void* scratch, size_t& bytes, auto& keys, auto& columns) {
    return cub::DeviceSegmentedRadixSort::SortPairs(scratch, bytes, keys, columns, rows * length, rows, starts,
                                                    starts + 1, 0, 8 * sizeof(Key), context.stream());
  });
}

template <class Key>
void GeneralSort<Key>::sort_rows(const Context& context, const SortRows<Key>& job) {
  const int64_t fewest_segments = tuning::fewest_segments_in_multiprocessor * context.gpu().multiprocessors;
  for (int64_t row = 0; row < job.rows;) {
    int64_t rows = std::min(job.rows - row, highest<int> / job.length);
    if (rows < fewest_segments && job.length > tuning::longest_row_for_lone_block) rows = 1;
    const SortRows<Key> group = job.part(row * job.length, rows, job.length);
    if (rows > 1) {
      sort_many_rows(context, group);
    } else if (job.length <= highest<uint32_t>) {
      sort_one_row<uint32_t>(context, group);
    } else {
      sort_one_row<uint64_t>(context, group);
    }
    row += rows;
  }
}

/// Makes each index count from the start of its segment.
struct CountFromSegment {
  const int64_t* offsets;
  int64_t segments;
  int64_t* indices;

  __device__ __forceinline__ void operator()(Point point) const {
    const int64_t later = count_leading(segments, [&](int64_t number) { return offsets[number] <= point.position; });
    if (later > 0) indices[point.position] -= offsets[later - 1];
  }
};

template <class Key>
void GeneralSort<Key>::sort_segments(const Context& context, const SortRows<Key>& job, const Array& offsets) {
  const int64_t* const starts = offsets.as<int64_t>();
  const int64_t segments = offsets.numel() - 1;
  if (std::max(job.length, segments) > highest<int>)
    throw ShapeError("segmented_sort: SortMethod::Cub takes at most 2^31 - 1 elements, and as many segments");
  sort_encoded<uint32_t>(context.gpu(), job, [&](void* scratch, size_t& bytes, auto& keys, auto& columns) {
    // CUB writes nothing outside the segments, so both buffers must have valid columns there.
    if (scratch != nullptr) context.copy(columns.Current(), columns.Alternate(), job.length);
    return cub::DeviceSegmentedRadixSort::SortPairs(scratch, bytes, keys, columns, job.length, segments, starts,
                                                    starts + 1, 0, 8 * sizeof(Key), context.stream());
  });
  for_each_point(context, {1, job.length, 1}, CountFromSegment{starts, segments, job.indices});
}

}  // namespace wick::detail::cuda
