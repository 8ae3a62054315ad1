// Whole rows by the interpolation sort, with a block for each.
#pragma once

#include "interpolation.cuh"

namespace wick::detail::cuda {

/// Floats are spread more evenly than their bits. NaNs count as infinite.
template <class Key>
__device__ __forceinline__ float value_of(const KeyOrder<Key>& order, Key key) {
  const Key bits = min(order.magnitude(key), order.extreme_magnitude());
  const auto magnitude = static_cast<float>(bit_cast<If<sizeof(Key) == 8, double, float>>(bits));
  return key < order.zero_key() ? -magnitude : magnitude;
}

template <class Key, bool is_real, int registers>
__global__ void __maxnreg__(registers) interpolated_rows_kernel(RecordRows<Key> rows, uint32_t ahead) {
  extern __shared__ uint4 interpolation_memory[];
  const auto length = static_cast<uint32_t>(rows.job.length);
  const int64_t start = int64_t{blockIdx.x} * length;
  if (blockIdx.x + ahead < gridDim.x && threadIdx.x * records_in_cache_line < length)
    rows.from(start + ahead * length, 0).prefetch(threadIdx.x * records_in_cache_line);
  const RecordRows<Key> row = rows.from(start, start);
  const KeyAndColumn<Key> first = row.load(0);
  const auto position = [&](KeyAndColumn<Key> record) {
    return is_real ? value_of(row.job.order, record.key) : RecordDistance<Key>(length)(first, record);
  };
  BlockInterpolation<Key, NoPayload>(interpolation_memory, blockDim.x, length, length).sort(row, position, row);
}

template <class Key>
bool InterpolationSort<Key>::takes(const Gpu& gpu, const SortRows<Key>& job) {
  constexpr int most_threads = 1024;
  constexpr size_t for_sums = 1024;
  return sizeof(Key) >= 4 && !job.is_in_place() && job.inner == 1 &&
         job.length <= most_threads * tuning::interpolation_items &&
         BlockInterpolation<Key, NoPayload>::shared_bytes(InterpolatedSlots::threads_for(job.length)) + for_sums <=
             gpu.shared_memory_limit;
}

template <class Key>
void InterpolationSort<Key>::sort_rows(const Context& context, const SortRows<Key>& job) {
  if constexpr (sizeof(Key) >= 4) {
    const int threads = InterpolatedSlots::threads_for(job.length);
    const int regs = knob("ROWREGS", 48);
    context.launch(!job.order.is_real() ? interpolated_rows_kernel < Key, false,
                   sizeof(Key) == 8 ? 64 : 48 >
               : regs == 64 ? interpolated_rows_kernel<Key, true, 64>
               : regs == 56 ? interpolated_rows_kernel<Key, true, 56>
               : regs == 48 ? interpolated_rows_kernel<Key, true, 48>
                            : interpolated_rows_kernel<Key, true, 40>,
                   job.rows, threads, BlockInterpolation<Key, NoPayload>::shared_bytes(threads), {job},
                   knob("AHEAD", 1) ? knob("AHEAD", 1) * context.gpu().multiprocessors * 1024 / threads : job.rows);
  }
}

}  // namespace wick::detail::cuda
