#include "generate.h"
#include "pointwise/pack.cuh"
#include "runtime/recording.h"

namespace wick::detail::cuda {
namespace {

constexpr int threads = 256;
constexpr int batches_in_thread = 4;

template <class T, class Source>
__global__ void __launch_bounds__(threads) generate_kernel(SequenceWriter<T, Source> writer) {
  using Values = typename SequenceWriter<T, Source>::Values;
  for (int turn = 0; turn < batches_in_thread; ++turn) {
    const int64_t index = (int64_t{blockIdx.x} * batches_in_thread + turn) * threads + threadIdx.x;
    if (index < writer.count / Values::size) {
      // A whole batch goes out in one store.
      using Whole = Pack<T, Values::size>;
      reinterpret_cast<Whole*>(writer.output)[index] = Whole::of(writer.source.template batch<T>(index).values);
    }
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) writer.write_rest();
}

/// Calls `use` with the launch that writes the sequence.
void plan_launch(const Sequence& sequence, DType dtype, void* output, int64_t count,
                 const std::function<void(const cudaKernelNodeParams&)>& use) {
  visit_writer(sequence, dtype, output, count, [&]<class T, class Source>(SequenceWriter<T, Source> writer) {
    void* arguments[] = {&writer};
    const auto blocks = static_cast<unsigned>(ceil_div(writer.batches(), threads * batches_in_thread));
    use({reinterpret_cast<void*>(generate_kernel<T, Source>), blocks, threads, 0, arguments, nullptr});
  });
}

}  // namespace

void generate(const Context& context, const Sequence& sequence, DType dtype, void* output, int64_t count) {
  plan_launch(sequence, dtype, output, count, [&](const cudaKernelNodeParams& launch) {
    context.launch(launch.func, launch.gridDim.x, threads, 0, launch.kernelParams);
  });
}

void draw(const Context& context, const Sequence& sequence, DType dtype, void* output, int64_t count,
          const std::function<Philox()>& next) {
  Recording* recording = context.stream_state().recording();
  generate(context, recording != nullptr ? sequence : drawn_from(sequence, next()), dtype, output, count);
  if (recording == nullptr) return;
  recording->amend_last_launch([=](cudaGraphExec_t graph, cudaGraphNode_t node) {
    plan_launch(drawn_from(sequence, next()), dtype, output, count, [&](const cudaKernelNodeParams& launch) {
      check(cudaGraphExecKernelNodeSetParams(graph, node, &launch), "renew a graph's random numbers");
    });
  });
}

}  // namespace wick::detail::cuda
