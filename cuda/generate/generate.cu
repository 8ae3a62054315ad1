#include "generate.h"
#include "pointwise/pack.cuh"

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
    } else if (index < writer.batches()) {
      writer.write_rest();
    }
  }
}

}  // namespace

void generate(const Context& context, const Sequence& sequence, DType dtype, void* output, int64_t count) {
  visit_writer(sequence, dtype, output, count, [&]<class T, class Source>(const SequenceWriter<T, Source>& writer) {
    context.launch(generate_kernel<T, Source>, ceil_div(writer.batches(), threads * batches_in_thread), threads, 0,
                   writer);
  });
}

}  // namespace wick::detail::cuda
