// Writes a sequence. Each thread makes a few batches, and stores each with one instruction. A value depends only on its
// position, so the launch configuration changes no result.
#pragma once

#include "pack.cuh"
#include "portable/sequence.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

inline constexpr int sequence_threads = 256;
inline constexpr int batches_in_sequence_thread = 4;

template <class T, class Source>
__global__ void __launch_bounds__(sequence_threads) sequence_kernel(SequenceWriter<T, Source> writer) {
  using Values = typename SequenceWriter<T, Source>::Values;
  for (int turn = 0; turn < batches_in_sequence_thread; ++turn) {
    const int64_t index = (int64_t{blockIdx.x} * batches_in_sequence_thread + turn) * sequence_threads + threadIdx.x;
    if (index < writer.count / Values::size) {
      // A whole batch goes out in one store.
      using Whole = Pack<T, Values::size>;
      reinterpret_cast<Whole*>(writer.output)[index] = Whole::of(writer.source.template batch<T>(index).values);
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
