#include "sequence.h"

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
  for (int64_t index = begin; index < end; ++index) writer.write(index, Writer::Values::size);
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
