
#include "backend/random.h"
#include "cpu/pointwise/sequence.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/random/draw.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::detail::cpu::HWY_NAMESPACE {
namespace {

template <class Writer>
HWY_NOINLINE void write_whole_batches(const Writer writer, int64_t begin, int64_t end) {
  for (int64_t index = begin; index < end; ++index) writer.write(index, Writer::Values::size);
}

void fill(const RandomSequence& sequence, const Array& output) {
  write_sequence(sequence, output,
                 [](const auto& writer, int64_t begin, int64_t end) { write_whole_batches(writer, begin, end); });
}

}  // namespace
}  // namespace wick::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::detail::cpu {

HWY_EXPORT(fill);

template <>
void run(const backend::Draw& job) {
  HWY_DYNAMIC_DISPATCH(fill)(drawn_from(job.sequence, job.next()), job.output);
}

}  // namespace wick::detail::cpu
#endif
