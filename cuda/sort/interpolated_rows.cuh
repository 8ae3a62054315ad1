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

template <class Key, int registers>
__global__ void __maxnreg__(registers) interpolated_rows_kernel(RecordRows<Key> rows) {
  extern __shared__ uint4 interpolation_memory[];
  const auto length = static_cast<uint32_t>(rows.job.length);
  const int64_t start = int64_t{blockIdx.x} * length;
  const KeyAndColumn<Key> first = rows.load(start, 0);
  const KeyOrder<Key>& order = rows.job.order;
  BlockInterpolation<Key, NoPayload>(interpolation_memory, blockDim.x, length, length)
      .sort([&](uint32_t column) { return rows.load(start, column); },
            [&](KeyAndColumn<Key> record) {
              return order.is_real() ? value_of(order, record.key) : RecordDistance<Key>(length)(first, record);
            },
            [&](uint32_t place, const auto& record) { rows.store(start, start + place, record); });
}

inline int interpolation_threads(int64_t length) {
  return ceil_div(length, tuning::interpolation_items * warp_threads) * warp_threads;
}

template <class Key>
bool InterpolationSort<Key>::takes(const Gpu& gpu, const SortRows<Key>& job) {
  constexpr int most_threads = 1024;
  constexpr size_t for_sums = 1024;
  return sizeof(Key) >= 4 && !job.is_in_place() && job.inner == 1 &&
         job.length <= most_threads * tuning::interpolation_items &&
         BlockInterpolation<Key, NoPayload>::shared_bytes(interpolation_threads(job.length)) + for_sums <=
             gpu.shared_memory_limit;
}

template <class Key>
void InterpolationSort<Key>::sort_rows(const Context& context, const SortRows<Key>& job) {
  if constexpr (sizeof(Key) >= 4) {
    const int threads = interpolation_threads(job.length);
    const int regs = knob("ROWREGS", 64);
    context.launch(regs == 64   ? interpolated_rows_kernel<Key, 64>
                   : regs == 48 ? interpolated_rows_kernel<Key, 48>
                                : interpolated_rows_kernel<Key, 40>,
                   job.rows, threads, BlockInterpolation<Key, NoPayload>::shared_bytes(threads), {job});
  }
}

}  // namespace wick::detail::cuda
