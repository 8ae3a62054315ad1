// Stream compaction. A first kernel counts the true elements of each warp's stretch, and CUB sums the counts. In the
// second, a ballot gives each true element its place, so the lanes write side by side.
#include <cub/device/device_scan.cuh>

#include "backend/index.h"
#include "runtime/context.h"
#include "runtime/warp.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int threads = 256;
constexpr int items = 32;
constexpr int stretch = items * warp_threads;

struct Mask {
  const bool* data;
  int64_t size;

  static __device__ __forceinline__ int64_t own_stretch() {
    return int64_t{blockIdx.x} * (threads / warp_threads) + this_warp();
  }

  /// Bit i is for the lane's element at `own_stretch() * stretch + i * warp_threads + this_lane()`.
  __device__ __forceinline__ uint32_t own_bits() const {
    const int64_t first = own_stretch() * stretch + this_lane();
    const auto left = static_cast<int>(min(size - first, int64_t{stretch}));
    uint8_t loaded[items];
#pragma unroll
    for (int item = 0; item < items; ++item) {
      loaded[item] =
          item * warp_threads < left ? reinterpret_cast<const uint8_t*>(data + first)[item * warp_threads] : 0;
    }
    uint32_t bits = 0;
#pragma unroll
    for (int item = 0; item < items; ++item) bits |= loaded[item] != 0 ? 1U << item : 0;
    return bits;
  }
};

__global__ void __launch_bounds__(threads) count_true_kernel(Mask mask, int64_t* counts) {
  const int count = warp_sum(__popc(mask.own_bits()));
  if (this_lane() == 0) counts[Mask::own_stretch()] = count;
}

__global__ void __launch_bounds__(threads)
    compact_kernel(Mask mask, const int64_t* starts, int64_t* positions, int64_t* numbers) {
  const int64_t start = starts != nullptr ? starts[Mask::own_stretch()] : 0;
  const uint32_t bits = mask.own_bits();
  const int64_t first = Mask::own_stretch() * stretch + this_lane();
  int count = 0;
#pragma unroll
  for (int item = 0; item < items; ++item) {
    const bool is_true = (bits >> item & 1) != 0;
    const uint32_t lanes = lanes_where(is_true);
    const int earlier = count + count_earlier(lanes);
    const int64_t position = first + item * warp_threads;
    if (is_true) (positions + start)[earlier] = position;
    if (numbers != nullptr && position < mask.size) numbers[position] = start + earlier - (is_true ? 0 : 1);
    count += __popc(lanes);
  }
}

}  // namespace

template <>
void run(Context& context, const backend::Compact& job) {
  const Mask mask{job.mask.as<bool>(), job.mask.numel()};
  const int64_t blocks = ceil_div(mask.size, items * threads);
  const int64_t stretches = blocks * (threads / warp_threads);
  int64_t* starts = nullptr;
  if (mask.size > stretch) {
    starts = context.scratch<int64_t>(stretches);
    context.launch(count_true_kernel, blocks, threads, 0, mask, starts);
    context.run_cub([&](void* scratch, size_t& bytes) {
      return cub::DeviceScan::ExclusiveSum(scratch, bytes, starts, stretches, context.stream());
    });
  }
  context.launch(compact_kernel, blocks, threads, 0, mask, starts, job.positions.as<int64_t>(),
                 job.numbers != nullptr ? job.numbers->as<int64_t>() : nullptr);
}

}  // namespace wick::detail::cuda
