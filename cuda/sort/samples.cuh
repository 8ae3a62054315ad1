// A sample sort of long rows. Splitters from a sorted sample cut each row into leaves that fit a block, in one level
// or two, and the interpolation sort finishes each leaf. So an element moves two or three times, however wide its key.
//
// If a bucket overflows, or the keys differ in so few bytes that sweeps are faster, those sort the rows instead. The
// GPU decides that, so the kernels of both methods are launched.
#pragma once

#include <cmath>

#include "core/error.h"
#include "interpolation.cuh"
#include "partition.cuh"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {

struct SamplePlan {
  uint32_t first_fan_out;
  uint32_t second_fan_out;  ///< 1 if there is one level
  BucketSizes leaf_sizes;
  BucketSizes first_sizes;
  SampleColumns columns;

  SamplePlan(int64_t length, int64_t largest_leaf) {
    const int64_t fewest = ceil_div(length, std::min<int64_t>(tuning::mean_leaf, largest_leaf / 2));
    first_fan_out = fewest <= partition_threads ? fewest : std::ceil(std::sqrt(fewest));
    second_fan_out = ceil_div(fewest, first_fan_out);
    columns = {length, int64_t{leaves()} * tuning::samples_for_leaf};
    const auto in_whole_warps = [&](double share) -> uint32_t {
      return InterpolatedSlots::threads_for(static_cast<int>(share * static_cast<double>(length) / leaves())) *
             tuning::interpolation_items;
    };
    first_sizes = leaf_sizes = {in_whole_warps(tuning::usual_leaf_share),
                                std::max(in_whole_warps(tuning::largest_leaf_share), partition_tile)};
    if (second_fan_out == 1) return;
    const double deviation = 1 / std::sqrt(static_cast<double>(columns.count) / first_fan_out);
    const auto room = static_cast<uint32_t>(static_cast<double>(length) / first_fan_out *
                                            (1 + tuning::deviations_of_room * deviation));
    first_sizes = {room, room};
  }

  __host__ __device__ uint32_t leaves() const { return first_fan_out * second_fan_out; }
};

template <class Key>
struct DrawSample {
  SortRows<Key> job;
  SampleColumns columns;
  Key* samples;

  __device__ __forceinline__ void operator()(Point point) const {
    samples[point.outer * columns.count + point.position] =
        job.input[point.outer * job.length + columns[point.position]];
  }
};

template <class Key>
struct PickSplitter {
  SortRows<Key> samples;
  SamplePlan plan;
  Records<Key> splitters;
  SampleGuard guard;

  __device__ __forceinline__ void operator()(Point point) const {
    const int64_t first = point.outer * samples.length;
    const int64_t sample = first + point.position * (samples.length / plan.leaves());
    const Key key = samples.order.encode(samples.values[sample]);
    const bool is_rare = key != samples.order.encode(samples.values[sample + tuning::samples_of_frequent_key - 1]);
    const auto column = is_rare ? after_all_columns : static_cast<uint32_t>(plan.columns[samples.indices[sample]]);
    splitters.store(point.outer * plan.leaves() + point.position, {{key, column}, {}});
    report_difference(guard, key ^ samples.order.encode(samples.values[first]));
  }
};

template <class Key>
Records<Key> find_splitters(Context& outer, const SortRows<Key>& job, const SamplePlan& plan, SampleGuard guard) {
  const Records<Key> splitters(outer, job.rows * plan.leaves());
  Context context(outer.gpu());
  SortRows<Key> samples = job.part(0, job.rows, plan.columns.count);
  Key* const drawn = context.scratch<Key>(samples.rows * samples.length);
  samples.input = drawn;
  samples.values = context.scratch<Key>(samples.rows * samples.length);
  samples.indices = context.scratch<int64_t>(samples.rows * samples.length);
  for_each_point(context, {samples.rows, samples.length, 1}, DrawSample<Key>{job, plan.columns, drawn});
  sort_whole_rows(context, samples);
  for_each_point(context, {job.rows, plan.leaves(), 1}, PickSplitter<Key>{samples, plan, splitters, guard});
  return splitters;
}

/// A block for each leaf of the usual size, or for each on the list of large ones.
template <class Key, class Payload>
__global__ void __maxnreg__(tuning::interpolation_registers)
    leaf_kernel(RecordRows<Key, Payload> rows, Buckets<Key, Payload> leaves, bool takes_large, uint32_t first_leaf,
                uint32_t leaves_in_row, SampleGuard guard) {
  if (takes_large && blockIdx.x >= *leaves.large.count) return;
  const uint32_t number = takes_large ? leaves.large.numbers[blockIdx.x] : blockIdx.x;
  const uint32_t size = leaves.size_of(number);
  const int64_t start = leaves.start_of(number);
  const uint32_t threads = InterpolatedSlots::threads_for(size);
  if (wants_sweeps(guard) | (threadIdx.x >= threads) | (threads > blockDim.x)) return;
  const auto length = static_cast<uint32_t>(rows.job.length);
  const Records<Key, Payload> leaf = leaves[number];
  const KeyAndColumn<Key> first = leaf.load(0);
  const RecordDistance<Key> distance(length);
  BlockInterpolation<Key, Payload>(size, length)
      .sort(
          leaf, [&](KeyAndColumn<Key> record) { return distance(first, record); },
          rows.from(int64_t{(first_leaf + number) / leaves_in_row} * length, start));
}

/// The scratch memory stays within `budget` bytes, if a tenth of the second level does.
template <class Key, class Payload>
void sort_by_samples(const Gpu& gpu, RecordRows<Key, Payload> rows, const SamplePlan& plan, SampleGuard guard,
                     int64_t budget) {
  Context context(gpu);
  SortRows<Key>& job = rows.job;
  const int64_t count = job.rows * job.length;
  if (job.is_in_place()) job.input = context.copy(job.input, context.scratch<Key>(count), count);
  const Records<Key> splitters = find_splitters(context, job, plan, guard);
  const auto sort_leaves = [&](const Buckets<Key, Payload>& leaves, int64_t first, int64_t leaf_count) {
    for (const bool takes_large : {true, false}) {
      const int threads = InterpolatedSlots::threads_for(takes_large ? leaves.capacity : leaves.large.usual_size);
      const int64_t blocks = takes_large ? leaves.large.most : leaf_count;
      context.launch(leaf_kernel<Key, Payload>, blocks, threads,
                     BlockInterpolation<Key, Payload>::shared_bytes(threads), rows, leaves, takes_large, first,
                     plan.leaves(), guard);
    }
  };
  const Buckets<Key, Payload> buckets =
      partition<Key, Payload>(context, WholeRows<Key, Payload>{rows, static_cast<uint32_t>(job.length)}, job.rows,
                              {splitters, plan.first_fan_out, plan.second_fan_out, 0, guard}, plan.first_sizes);
  const int64_t segments = job.rows * plan.first_fan_out;
  if (plan.second_fan_out == 1) return sort_leaves(buckets, 0, segments);

  const int64_t room = budget / Records<Key, Payload>::bytes - segments * plan.first_sizes.capacity;
  const int64_t most = std::max(room / (plan.second_fan_out * plan.leaf_sizes.capacity), ceil_div(segments, 10));
  const int64_t at_once = even_part(segments, most);
  for (uint32_t first = 0; first < segments; first += at_once) {
    Context turn(gpu);
    const int64_t taken = std::min(at_once, segments - first);
    sort_leaves(partition<Key, Payload>(turn, buckets, taken, {splitters, plan.second_fan_out, 1, first, guard},
                                        plan.leaf_sizes),
                first * plan.second_fan_out, taken * plan.second_fan_out);
  }
}

template <class Key, class Payload>
__global__ void __launch_bounds__(point_threads)
    gather_payloads_kernel(RecordRows<Key, Payload> rows, SampleGuard guard) {
  if (!wants_sweeps(guard)) return;
  const SortRows<Key>& job = rows.job;
  for (int64_t offset = blockIdx.x * point_threads + threadIdx.x; offset < job.rows * job.length;
       offset += gridDim.x * point_threads)
    rows.sorted_payloads[offset] = rows.payloads[offset - offset % job.length + job.indices[offset]];
}

template <class Key, class Payload>
void sweep_if_wanted(const Gpu& gpu, RecordRows<Key, Payload> rows, SampleGuard guard) {
  Context context(gpu);
  if constexpr (rows.has_payload) rows.job.indices = context.scratch<int64_t>(rows.job.rows * rows.job.length);
  SweepSort<Key>::sort_rows(context, rows.job, guard);
  if constexpr (rows.has_payload)
    context.launch(gather_payloads_kernel<Key, Payload>, 8 * gpu.multiprocessors, point_threads, 0, rows, guard);
}

/// Rows take turns, so that the scratch memory is smaller than the result.
template <class Key, class Payload>
void sort_rows_by_samples(const Gpu& gpu, const RecordRows<Key, Payload>& rows) {
  const SortRows<Key>& job = rows.job;
  const SamplePlan plan(job.length, most_interpolated<Key>(gpu, Records<Key, Payload>::payload_bytes));
  const bool has_two_levels = plan.second_fan_out > 1;
  const int64_t full_result = sizeof(Key) + sizeof(int64_t) + 2 * Records<Key, Payload>::payload_bytes;
  const int64_t unwanted =
      rows.has_payload ? 0 : (job.values == nullptr ? sizeof(Key) : (job.indices == nullptr ? 8 : 0));
  const int64_t budget = job.length * std::max(job.rows * (full_result - unwanted), full_result) * 49 / 50;
  const int64_t for_row = int64_t{plan.first_fan_out} * plan.first_sizes.capacity * Records<Key, Payload>::bytes +
                          (job.is_in_place() ? job.length * sizeof(Key) : 0);
  const int64_t most = std::max<int64_t>(budget / (has_two_levels ? for_row * 4 / 3 : for_row), 1);
  const int64_t at_once = even_part(job.rows, most);
  for (int64_t first = 0; first < job.rows; first += at_once) {
    Context context(gpu);
    RecordRows<Key, Payload> part = rows.from(first * job.length, first * job.length);
    part.job.rows = std::min(at_once, job.rows - first);
    SampleGuard guard{context.zeros<uint32_t>(1), rows.has_payload ? -1 : (has_two_levels ? 2 : 1)};
    try {
      sort_by_samples(gpu, part, plan, guard, budget);
    } catch (const OutOfMemory&) {
      guard = {};  // sweeps need less, and the input is as it was
    }
    sweep_if_wanted(gpu, part, guard);
  }
}

template <class Key>
bool SampleSort<Key>::fits(const Gpu& gpu, int payload_bytes) {
  const size_t partition_bytes = sizeof(PartitionMemory<Key, NoPayload>) + partition_tile * payload_bytes;
  return partition_bytes <= gpu.shared_memory_limit && most_interpolated<Key>(gpu, payload_bytes) >= partition_tile;
}

template <class Key>
bool SampleSort<Key>::suits(const Gpu& gpu, const SortRows<Key>& job, int payload_bytes) {
  const int64_t bytes = job.rows * job.length * (sizeof(Key) + payload_bytes);
  const int64_t largest = most_interpolated<Key>(gpu, payload_bytes);
  if (sizeof(Key) < 4 || bytes < tuning::fewest_bytes_to_sample || !fits(gpu, payload_bytes) ||
      job.length > SweepSort<Key>::longest_row(gpu) ||
      job.length > int64_t{partition_threads} * partition_threads * (largest / 2))
    return false;
  // With one level, a gather of the payloads finds them in the cache, and the leaves of a row are larger than a few
  // rows' results.
  if (SamplePlan(job.length, largest).second_fan_out == 1) return payload_bytes == 0 && job.rows >= 4;
  if (bytes < tuning::fewest_bytes_for_two_levels) return false;
  // The second level starts to write before it knows of an overflow. Narrow keys alone are swept faster.
  return !job.is_in_place() && (sizeof(Key) == 8 || job.indices != nullptr || payload_bytes > 0);
}

template <class Key>
void SampleSort<Key>::sort_rows(const Context& context, const SortRows<Key>& job) {
  if constexpr (sizeof(Key) >= 4) sort_rows_by_samples(context.gpu(), RecordRows<Key>{job});
}

template <class Key>
void SampleSort<Key>::sort_by_key(const Context& context, const SortRows<Key>& job, const Array& payloads,
                                  const Array& sorted_payloads) {
  if constexpr (sizeof(Key) >= 4) {
    visit_type(Types<uint32_t, uint64_t>{}, payloads.element_size() / 8, [&]<class Payload>(Tag<Payload>) {
      sort_rows_by_samples(context.gpu(),
                           RecordRows<Key, Payload>{job, payloads.as<Payload>(), sorted_payloads.as<Payload>()});
    });
  }
}

}  // namespace wick::detail::cuda
