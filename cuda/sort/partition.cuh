// One level of a sample sort: the records of each segment go to the buckets between its splitters. A block orders its
// tile by bucket in shared memory, and reserves each run's place with an atomic addition. Every bucket has room for
// more than its share, so nothing is counted beforehand.
#pragma once

#include <cub/block/block_scan.cuh>

#include "records.cuh"
#include "runtime/occupancy.cuh"
#include "sample_guard.cuh"

namespace wick::detail::cuda {

using tuning::partition_items;
using tuning::partition_threads;
inline constexpr uint32_t partition_tile = partition_threads * partition_items;

/// A list of the buckets that are larger than usual. One too many counts as an overflow.
struct LargeBuckets {
  uint32_t usual_size;
  uint32_t most;
  uint32_t* count;  ///< starts as 0
  uint32_t* numbers;
};

/// Bucket number b has the records from b * capacity on.
template <class Key, class Payload>
struct Buckets {
  Records<Key, Payload> records;
  uint32_t capacity;
  uint32_t* counts;  ///< start as zeros
  int64_t* starts;   ///< in the outputs
  LargeBuckets large;

  __device__ __forceinline__ uint32_t size_of(uint32_t bucket) const { return min(counts[bucket], capacity); }
  __device__ __forceinline__ int64_t start_of(uint32_t bucket) const { return starts[bucket]; }
  __device__ __forceinline__ Records<Key, Payload> operator[](uint32_t bucket) const {
    return records.from(uint64_t{bucket} * capacity);
  }
};

/// The segments of the first level.
template <class Key, class Payload>
struct WholeRows {
  RecordRows<Key, Payload> rows;
  uint32_t capacity;

  __device__ __forceinline__ uint32_t size_of(uint32_t /*row*/) const { return capacity; }
  __device__ __forceinline__ int64_t start_of(uint32_t row) const { return int64_t{row} * capacity; }
  __device__ __forceinline__ RecordRows<Key, Payload> operator[](uint32_t row) const {
    return rows.from(start_of(row), 0);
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

/// The column of a splitter whose key is so rare that all records which have it may go below.
inline constexpr uint32_t after_all_columns = highest<uint32_t>;

/// A segment's splitters as a binary tree in which node n has the children 2 n and 2 n + 1. The lanes of a warp then
/// share no bank in the first steps of a search.
template <class Key>
struct SplitterTree {
  Key keys[partition_threads];
  uint32_t columns[partition_threads];

  /// Of the node that has this thread's number.
  static __device__ __forceinline__ KeyAndColumn<Key> splitter_of(const Level<Key>& level, uint32_t segment,
                                                                  int depth) {
    const uint32_t node = threadIdx.x;
    const int height = max(depth - (32 - __clz(static_cast<int>(node))), 0);
    const uint32_t number = ((2 * node + 1) << height) - (1U << depth);
    if (number >= level.fan_out) return {highest<Key>, after_all_columns};
    return level.splitters.key_and_column((uint64_t{segment} * level.fan_out + number) * level.leaves_in_bucket);
  }

  /// For each record, how many splitters are not above it.
  template <class Item>
  __device__ __forceinline__ void search(const Item (&records)[partition_items], int depth, bool needs_columns,
                                         uint32_t (&buckets)[partition_items]) const {
    // Nodes are counted in bytes, which saves a step of each address.
    const auto descend = [&](const auto& goes_right) {
#pragma unroll
      for (uint32_t& node : buckets) node = sizeof(Key);
#pragma unroll 1
      for (int step = 0; step < depth; ++step) {
#pragma unroll
        for (int item = 0; item < partition_items; ++item) {
          const Key key = *reinterpret_cast<const Key*>(reinterpret_cast<const char*>(keys) + buckets[item]);
          const uint32_t side = goes_right(records[item], key, buckets[item] / sizeof(Key)) ? sizeof(Key) : 0;
          buckets[item] = 2 * buckets[item] + side;
        }
      }
    };
    if (needs_columns) {
      descend([&](const Item& record, Key key, uint32_t node) {
        return !(record < KeyAndColumn<Key>{key, columns[node]});
      });
    } else {
      descend([&](const Item& record, Key key, uint32_t /*node*/) { return key < record.key; });
    }
#pragma unroll
    for (uint32_t& node : buckets) node = node / sizeof(Key) - (1U << depth);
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
  bool gives_up;
};

/// A third block in each multiprocessor pays only where no register spills for it.
template <class Key, class Payload, class Segments>
__global__ void __launch_bounds__(partition_threads, is_same<Segments, Buckets<uint32_t, NoPayload>> &&
                                                             3 * partition_threads <= resident_threads
                                                         ? 3
                                                         : 2)
    partition_kernel(Segments segments, Level<Key> level, Buckets<Key, Payload> output, uint32_t tiles_in_segment) {
  extern __shared__ uint4 partition_memory[];
  auto& shared = *reinterpret_cast<PartitionMemory<Key, Payload>*>(partition_memory);
  const Records<Key, Payload> ordered(shared.records, partition_tile);
  const uint32_t first_bucket = blockIdx.x / tiles_in_segment * level.fan_out;
  const uint32_t segment = level.first_segment + blockIdx.x / tiles_in_segment;
  const auto first = static_cast<int>(blockIdx.x % tiles_in_segment * partition_tile);
  const int depth = 32 - __clz(static_cast<int>(level.fan_out - 1));
  const uint32_t segment_size = segments.size_of(segment);
  const KeyAndColumn<Key> splitter = SplitterTree<Key>::splitter_of(level, segment, depth);
  const bool gives_up = threadIdx.x == 0 && wants_sweeps(level.guard);
  const int size = min(static_cast<int>(segment_size - first), static_cast<int>(partition_tile));
  if (size <= 0) return;

  const OwnSlots<partition_items> own(size);
  Record<Key, Payload> records[partition_items];
  own.for_all([&, source = segments[segment]](int item, int slot, bool exists) {
    records[item] = source.load(first + slot, exists);
  });
  shared.tree.keys[threadIdx.x] = splitter.key;
  shared.tree.columns[threadIdx.x] = splitter.column;
  shared.starts[threadIdx.x] = 0;
  if (threadIdx.x == 0) shared.gives_up = gives_up;
  const bool needs_columns = __syncthreads_or(threadIdx.x > 0 && splitter.column != after_all_columns) != 0;
  if (shared.gives_up) return;

  uint32_t buckets[partition_items] = {};  // and in the high half, how many of the bucket come before
  if (threadIdx.x < own.threads_for(size)) {
    shared.tree.search(records, depth, needs_columns, buckets);
    own.for_all([&](int item, int /*slot*/, bool exists) {
      buckets[item] = exists ? buckets[item] : this_lane();
      buckets[item] += atomicAdd(&shared.starts[buckets[item]], exists ? 1 : 0) << 16;
    });
  }
  __syncthreads();

  const uint32_t count = shared.starts[threadIdx.x];
  const uint32_t place = count > 0 ? atomicAdd(&output.counts[first_bucket + threadIdx.x], count) : 0;
  uint32_t start = 0;
  typename PartitionMemory<Key, Payload>::Scan(shared.scan).ExclusiveSum(count, start);
  shared.starts[threadIdx.x] = start;
  __syncthreads();

  own.for_all(
      [&](int item, int /*slot*/, bool /*exists*/) { buckets[item] += shared.starts[buckets[item] & 0xffff] << 16; });
  own.for_each([&](int item, int /*slot*/) {
    ordered.store(buckets[item] >> 16, records[item]);
    shared.bucket_of_slot[buckets[item] >> 16] = buckets[item];
  });
  // A run that does not fit goes to the bucket's start, as nothing will read it.
  const bool overflows = place + count > output.capacity;
  if (overflows) report_overflow(level.guard);
  shared.slot_to_place[threadIdx.x] = threadIdx.x * output.capacity + (overflows ? 0 : place) - start;
  __syncthreads();

  const Records<Key, Payload> places = output[first_bucket];
#pragma unroll
  for (int item = 0; item < partition_items; ++item) {
    // A slot past the end holds anything, but is read so that no load waits for a branch.
    const int slot = item * partition_threads + threadIdx.x;
    buckets[item] = shared.slot_to_place[shared.bucket_of_slot[slot] % partition_threads] + slot;
    records[item] = ordered.load(slot);
  }
#pragma unroll
  for (int item = 0; item < partition_items; ++item) {
    if (item * partition_threads < size - static_cast<int>(threadIdx.x)) places.store(buckets[item], records[item]);
  }
}

/// Where each bucket of a segment starts in the outputs.
template <class Key, class Payload, class Segments>
__global__ void __launch_bounds__(partition_threads)
    place_buckets_kernel(Segments segments, Level<Key> level, Buckets<Key, Payload> output) {
  using Scan = typename PartitionMemory<Key, Payload>::Scan;
  __shared__ typename Scan::TempStorage scan;
  const uint32_t bucket = blockIdx.x * level.fan_out + threadIdx.x;
  const uint32_t size = threadIdx.x < level.fan_out ? output.counts[bucket] : 0;
  uint32_t start = 0;
  Scan(scan).ExclusiveSum(size, start);
  if (threadIdx.x < level.fan_out) output.starts[bucket] = segments.start_of(level.first_segment + blockIdx.x) + start;
  if (size <= output.large.usual_size) return;
  if (const uint32_t place = atomicAdd(output.large.count, 1); place < output.large.most) {
    output.large.numbers[place] = bucket;
  } else {
    report_overflow(level.guard);
  }
}

/// The capacity is a tile or more.
struct BucketSizes {
  uint32_t usual;
  uint32_t capacity;
};

template <class Key, class Payload, class Segments>
Buckets<Key, Payload> partition(Context& context, const Segments& segments, int64_t count, const Level<Key>& level,
                                BucketSizes sizes) {
  const int64_t buckets = count * level.fan_out;
  const auto most_large = static_cast<uint32_t>(buckets / tuning::leaves_for_large_one + 32);
  uint32_t* const zeros = context.zeros<uint32_t>(buckets + 1 + most_large);
  const Buckets<Key, Payload> output{{context, buckets * sizes.capacity},
                                     sizes.capacity,
                                     zeros,
                                     context.scratch<int64_t>(buckets),
                                     {sizes.usual, most_large, zeros + buckets, zeros + buckets + 1}};
  const uint32_t tiles = ceil_div(segments.capacity, partition_tile);
  context.launch(partition_kernel<Key, Payload, Segments>, count * tiles, partition_threads,
                 sizeof(PartitionMemory<Key, Payload>), segments, level, output, tiles);
  context.launch(place_buckets_kernel<Key, Payload, Segments>, count, partition_threads, 0, segments, level, output);
  return output;
}

}  // namespace wick::detail::cuda
