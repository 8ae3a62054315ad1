// Writes a sequence. Each thread makes a few batches, and stores each as a whole. A value depends only on its
// position, so the launch configuration changes no result.
#pragma once

#include "pack.cuh"
#include "portable/sequence.h"
#include "runtime/context.h"
#include "runtime/warp.cuh"

namespace wick::detail::cuda {

inline constexpr int sequence_threads = 256;
inline constexpr int batches_in_sequence_thread = 4;

/// For batches of 32 bytes, which take two stores. They pass through shared memory, so that each store fills sectors.
template <class Whole>
__device__ __forceinline__ void store_in_halves(uint4* output, int64_t index, int64_t batches, const Whole& batch) {
  __shared__ Whole of_warps[sequence_threads / warp_threads][warp_threads];
  of_warps[this_warp()][this_lane()] = batch;
  __syncwarp();
  const int64_t first = 2 * (index - this_lane());
#pragma unroll
  for (int turn = 0; turn < 2; ++turn) {
    const int half = turn * warp_threads + this_lane();
    if (first + half < 2 * batches) output[first + half] = reinterpret_cast<const uint4*>(of_warps[this_warp()])[half];
  }
  __syncwarp();
}

template <class T, class Source>
__global__ void __launch_bounds__(sequence_threads) sequence_kernel(SequenceWriter<T, Source> writer) {
  using Values = typename SequenceWriter<T, Source>::Values;
  using Whole = Pack<T, Values::size>;
  const int64_t whole_batches = writer.count / Values::size;
  for (int turn = 0; turn < batches_in_sequence_thread; ++turn) {
    const int64_t index = (int64_t{blockIdx.x} * batches_in_sequence_thread + turn) * sequence_threads + threadIdx.x;
    const auto batch = [&] { return Whole::of(writer.source.template batch<T>(index).values); };
    if constexpr (sizeof(Whole) == 2 * sizeof(uint4)) {
      store_in_halves(reinterpret_cast<uint4*>(writer.output), index, whole_batches, batch());
    } else if (index < whole_batches) {
      reinterpret_cast<Whole*>(writer.output)[index] = batch();
    }
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) writer.write_rest();
}

/// Calls `use` with the launch that writes the sequence.
template <class Sequence>
void plan_sequence(const Sequence& sequence, DType dtype, void* output, int64_t count,
                   FunctionRef<void(const cudaKernelNodeParams&)> use) {
  visit_writer(sequence, dtype, output, count, [&]<class T, class Source>(SequenceWriter<T, Source> writer) {
    void* arguments[] = {&writer};
    const auto blocks =
        static_cast<unsigned>(ceil_div(writer.batches(), sequence_threads * batches_in_sequence_thread));
    use({reinterpret_cast<void*>(sequence_kernel<T, Source>), blocks, sequence_threads, 0, arguments, nullptr});
  });
}

template <class Sequence>
void write_sequence(const Context& context, const Sequence& sequence, const Array& output) {
  plan_sequence(sequence, output.dtype, output.data, output.numel(), [&](const cudaKernelNodeParams& launch) {
    context.launch(launch.func, launch.gridDim.x, sequence_threads, 0, launch.kernelParams);
  });
}

}  // namespace wick::detail::cuda
