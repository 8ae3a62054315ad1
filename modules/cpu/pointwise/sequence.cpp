#include "sequence.h"

#include <algorithm>

#include "cpu/runtime/parallel.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pointwise/sequence.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::detail::cpu::HWY_NAMESPACE {
namespace {

template <class Writer>
HWY_NOINLINE void write_whole_batches(const Writer writer, int64_t begin, int64_t end) {
  if constexpr (requires { writer.source.random; }) {
    // Each round of Philox waits for the one before, so several vectors of counters go through them together.
#pragma omp simd simdlen(16)
    for (int64_t index = begin; index < end; ++index) writer.write(index, Writer::Values::size);
  } else {
    for (int64_t index = begin; index < end; ++index) writer.write(index, Writer::Values::size);
  }
}

/// A loop over attempts cannot be vectorised. So each batch takes its first, and one with a rejection is written again.
template <class T, class Word>
HWY_NOINLINE void write_whole_batches(const SequenceWriter<T, UniformIntegers<Word>> writer, int64_t begin,
                                      int64_t end) {
  constexpr int lanes = Philox::yield<Word>;
  constexpr int64_t batches_at_once = 128;
  const UniformIntegers<Word> source = writer.source;
  for (int64_t first = begin; first < end; first += batches_at_once) {
    const int64_t batches = std::min(batches_at_once, end - first);
    Word rejected[batches_at_once];
#pragma omp simd simdlen(16)
    for (int64_t batch = 0; batch < batches; ++batch) {
      const auto words = source.random.template bits<Word>(first + batch);
      rejected[batch] = 0;
      for (int lane = 0; lane < lanes; ++lane) {
        writer.output[(first + batch) * lanes + lane] = static_cast<T>(source.value_of(words.values[lane]));
        rejected[batch] += source.is_rejected(words.values[lane]);
      }
    }
    for (int64_t batch = 0; batch < batches; ++batch) {
      if (rejected[batch] > 0) writer.write(first + batch, lanes);
    }
  }
}

void write_any(const AnySequence& any, const Array& output) {
  const auto write = []<class Writer>(const Writer& writer) {
    const int64_t whole = writer.count / Writer::Values::size;
    parallel_for(whole, Writer::Values::size,
                 [&](int64_t begin, int64_t end) { write_whole_batches(writer, begin, end); });
    if (whole < writer.batches()) writer.write_rest();
  };
  std::visit([&](const auto& sequence) { visit_writer(sequence, output.dtype, output.data, output.numel(), write); },
             any);
}

}  // namespace
}  // namespace wick::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::detail::cpu {

HWY_EXPORT(write_any);

void write_sequence(const AnySequence& sequence, const Array& output) {
  HWY_DYNAMIC_DISPATCH(write_any)(sequence, output);
}

}  // namespace wick::detail::cpu
#endif
