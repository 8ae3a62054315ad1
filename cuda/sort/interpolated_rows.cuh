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

/// A block that has just started can only wait for its loads. So each brings the row that is `ahead` of its own into
/// the L2 cache, though for 8-byte keys that costs more than it saves.
template <class Key, bool is_real>
__global__ void __maxnreg__(sizeof(Key) == 8 ? tuning::wide_interpolation_registers : tuning::interpolation_registers)
    interpolated_rows_kernel(RecordRows<Key> rows, uint32_t ahead) {
  const auto length = static_cast<uint32_t>(rows.job.length);
  const int64_t start = int64_t{blockIdx.x} * length;
  const uint32_t column = threadIdx.x * tuning::interpolation_items;
  if (sizeof(Key) == 4 && blockIdx.x + ahead < gridDim.x && column < length)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(rows.job.input + start + ahead * length + column));
  const RecordRows<Key> row = rows.from(start, start);
  const KeyAndColumn<Key> first = row.load(0);
  const auto position = [&](KeyAndColumn<Key> record) {
    return is_real ? value_of(row.job.order, record.key) : RecordDistance<Key>(length)(first, record);
  };
  BlockInterpolation<Key, NoPayload>(length, length).sort(row, position, row);
}

template <class Key>
bool InterpolationSort<Key>::takes(const Gpu& gpu, const SortRows<Key>& job) {
  return sizeof(Key) >= 4 && !job.is_in_place() && job.inner == 1 && job.length <= most_interpolated<Key>(gpu);
}

template <class Key>
void InterpolationSort<Key>::sort_rows(const Context& context, const SortRows<Key>& job) {
  if constexpr (sizeof(Key) >= 4) {
    const int threads = InterpolatedSlots::threads_for(job.length);
    context.launch(job.order.is_real() ? interpolated_rows_kernel<Key, true> : interpolated_rows_kernel<Key, false>,
                   job.rows, threads, BlockInterpolation<Key, NoPayload>::shared_bytes(threads), {job},
                   context.gpu().multiprocessors * 1024 / threads);
  }
}

}  // namespace wick::detail::cuda
