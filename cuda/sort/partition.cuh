// One level of a sample sort: the records of each segment go to the buckets between its splitters. A block orders its
// tile by bucket in shared memory, and reserves each run's place with an atomic addition. Every bucket has room for
// more than its share, so nothing is counted beforehand.
#pragma once

#include <cub/block/block_scan.cuh>

#include "records.cuh"
#include "sample_guard.cuh"

namespace wick::detail::cuda {

using tuning::partition_items;
using tuning::partition_threads;
inline constexpr uint32_t partition_tile = partition_threads * partition_items;

/// Bucket number b has the records from b * capacity on.
template <class Key, class Payload>
struct Buckets {
  Records<Key, Payload> records;
  uint32_t capacity;
  uint32_t* counts;  ///< start as zeros
  int64_t* starts;   ///< in the outputs

  __device__ __forceinline__ uint32_t size_of(uint32_t bucket) const { return min(counts[bucket], capacity); }
  __device__ __forceinline__ int64_t start_of(uint32_t bucket) const { return starts[bucket]; }
  __device__ __forceinline__ Record<Key, Payload> load(uint32_t bucket, uint32_t slot) const {
    return records.load(uint64_t{bucket} * capacity + slot);
  }
};

/// The segments of the first level.
template <class Key, class Payload>
struct WholeRows {
  RecordRows<Key, Payload> rows;
  uint32_t capacity;

  __device__ __forceinline__ uint32_t size_of(uint32_t /*row*/) const { return capacity; }
  __device__ __forceinline__ int64_t start_of(uint32_t row) const { return int64_t{row} * capacity; }
  __device__ __forceinline__ Record<Key, Payload> load(uint32_t row, uint32_t column) const {
    return rows.load(start_of(row), column);
  }
};

template <class Key>
struct Level {
  Records<Key> splitters;  ///< the least record that each leaf of each row may have
  uint32_t fan_out;        ///< at most `partition_threads`
  uint32_t leaves_in_bucket;
  uint32_t first_segment;  ///< whose buckets are the first
  SampleGuard guard;
};

/// A segment's splitters as a binary tree in which node n has the children 2 n and 2 n + 1. The lanes of a warp then
/// share no bank in the first steps of a search.
template <class Key>
struct SplitterTree {
  Key keys[partition_threads];
  uint32_t columns[partition_threads];

  __device__ __forceinline__ void load(const Level<Key>& level, uint32_t segment, int depth) {
    const uint32_t node = threadIdx.x;
    if (node >> depth != 0) return;
    const int height = depth - (32 - __clz(static_cast<int>(node)));
    const uint32_t number = ((2 * node + 1) << height) - (1U << depth);
    KeyAndColumn<Key> splitter{highest<Key>, highest<uint32_t>};
    if (number < level.fan_out)
      splitter = level.splitters.key_and_column((uint64_t{segment} * level.fan_out + number) * level.leaves_in_bucket);
    keys[node] = splitter.key;
    columns[node] = splitter.column;
  }

  /// For each record, how many splitters are not above it. Columns are looked at only where a key ties.
  template <class Item>
  __device__ __forceinline__ void search(const Item (&records)[partition_items], int depth,
                                         uint32_t (&buckets)[partition_items]) const {
#pragma unroll
    for (uint32_t& node : buckets) node = 1;
#pragma unroll 1
    for (int step = 0; step < depth; ++step) {
#pragma unroll
      for (int item = 0; item < partition_items; ++item)
        buckets[item] = 2 * buckets[item] + (keys[buckets[item]] < records[item].key ? 1 : 0);
    }
    bool ties = false;
#pragma unroll
    for (int item = 0; item < partition_items; ++item)
      ties |= keys[buckets[item] >> __ffs(static_cast<int>(~buckets[item]))] == records[item].key;
    if (ties) {
#pragma unroll
      for (uint32_t& node : buckets) node = 1;
#pragma unroll 1
      for (int step = 0; step < depth; ++step) {
#pragma unroll
        for (int item = 0; item < partition_items; ++item) {
          const uint32_t node = buckets[item];
          buckets[item] = 2 * node + (records[item] < KeyAndColumn<Key>{keys[node], columns[node]} ? 0 : 1);
        }
      }
    }
#pragma unroll
    for (uint32_t& node : buckets) node -= 1U << depth;
  }
};

template <class Key, class Payload>
struct PartitionMemory {
  using Scan = cub::BlockScan<uint32_t, partition_threads, cub::BLOCK_SCAN_WARP_SCANS>;

  alignas(16) std::byte records[partition_tile * Records<Key, Payload>::bytes];
  uint16_t bucket_of_slot[partition_tile];
  SplitterTree<Key> tree;
  uint32_t starts[partition_threads];         ///< first each bucket's count, and then its first slot
  uint32_t slot_to_place[partition_threads];  ///< what to add, for each bucket
  typename Scan::TempStorage scan;
};

template <class Key, class Payload, class Segments, int blocks>
__global__ void __launch_bounds__(partition_threads, blocks)
    partition_kernel(Segments segments, Level<Key> level, Buckets<Key, Payload> output, uint32_t tiles_in_segment) {
  extern __shared__ uint4 partition_memory[];
  auto& shared = *reinterpret_cast<PartitionMemory<Key, Payload>*>(partition_memory);
  const Records<Key, Payload> ordered(shared.records, partition_tile);
  const uint32_t first_bucket = blockIdx.x / tiles_in_segment * level.fan_out;
  const uint32_t segment = level.first_segment + blockIdx.x / tiles_in_segment;
  const uint32_t first = blockIdx.x % tiles_in_segment * partition_tile;
  const int size = min(static_cast<int>(segments.size_of(segment) - first), static_cast<int>(partition_tile));
  const int depth = 32 - __clz(static_cast<int>(level.fan_out - 1));
  shared.tree.load(level, segment, depth);
  shared.starts[threadIdx.x] = 0;
  if (__syncthreads_or(size <= 0 || wants_sweeps(level.guard))) return;

  const auto for_each_item = [&](const auto& action) {
#pragma unroll
    for (int item = 0; item < partition_items; ++item) {
      if (const int slot = item * partition_threads + threadIdx.x; slot < size) action(item, slot);
    }
  };
  Record<Key, Payload> records[partition_items] = {};
  uint32_t buckets[partition_items];  // and in the high half, how many of the bucket come before
  for_each_item([&](int item, int slot) { records[item] = segments.load(segment, first + slot); });
  if (static_cast<int>(threadIdx.x) < size) shared.tree.search(records, depth, buckets);
  for_each_item([&](int item, int /*slot*/) { buckets[item] |= atomicAdd(&shared.starts[buckets[item]], 1) << 16; });
  __syncthreads();

  const uint32_t count = shared.starts[threadIdx.x];
  const uint32_t place = count > 0 ? atomicAdd(&output.counts[first_bucket + threadIdx.x], count) : 0;
  uint32_t start = 0;
  typename PartitionMemory<Key, Payload>::Scan(shared.scan).ExclusiveSum(count, start);
  shared.starts[threadIdx.x] = start;
  __syncthreads();

  for_each_item([&](int item, int /*slot*/) { buckets[item] += shared.starts[buckets[item] & 0xffff] << 16; });
  for_each_item([&](int item, int /*slot*/) {
    ordered.store(buckets[item] >> 16, records[item]);
    shared.bucket_of_slot[buckets[item] >> 16] = buckets[item];
  });
  // A run that does not fit goes to the bucket's start, as nothing will read it.
  const bool overflows = place + count > output.capacity;
  if (overflows) report_overflow(level.guard);
  shared.slot_to_place[threadIdx.x] = threadIdx.x * output.capacity + (overflows ? 0 : place) - start;
  __syncthreads();

  const uint64_t first_place = uint64_t{first_bucket} * output.capacity;
  for_each_item([&](int /*item*/, int slot) {
    output.records.store(first_place + (shared.slot_to_place[shared.bucket_of_slot[slot]] + slot), ordered.load(slot));
  });
}

/// Where each bucket of a segment starts in the outputs.
template <class Key, class Payload, class Segments>
__global__ void __launch_bounds__(partition_threads)
    place_buckets_kernel(Segments segments, Level<Key> level, Buckets<Key, Payload> output) {
  using Scan = typename PartitionMemory<Key, Payload>::Scan;
  __shared__ typename Scan::TempStorage scan;
  const uint32_t bucket = blockIdx.x * level.fan_out + threadIdx.x;
  uint32_t start = threadIdx.x < level.fan_out ? output.counts[bucket] : 0;
  Scan(scan).ExclusiveSum(start, start);
  if (threadIdx.x < level.fan_out) output.starts[bucket] = segments.start_of(level.first_segment + blockIdx.x) + start;
}

/// Each bucket has room for a tile or more.
template <class Key, class Payload, class Segments>
Buckets<Key, Payload> partition(Context& context, const Segments& segments, int64_t count, const Level<Key>& level,
                                uint32_t capacity) {
  const int64_t buckets = count * level.fan_out;
  const Buckets<Key, Payload> output{
      {context, buckets * capacity}, capacity, context.zeros<uint32_t>(buckets), context.scratch<int64_t>(buckets)};
  const uint32_t tiles = ceil_div(segments.capacity, partition_tile);
  context.launch(knob("PARTBLOCKS", 2) == 2 ? partition_kernel<Key, Payload, Segments, 2>
                                            : partition_kernel<Key, Payload, Segments, 3>,
                 count * tiles, partition_threads, sizeof(PartitionMemory<Key, Payload>), segments, level, output,
                 tiles);
  context.launch(place_buckets_kernel<Key, Payload, Segments>, count, partition_threads, 0, segments, level, output);
  return output;
}

}  // namespace wick::detail::cuda
