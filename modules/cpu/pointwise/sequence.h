// Shares the batches of a sequence out among the threads.
#pragma once

#include "core/array.h"
#include "cpu/runtime/parallel.h"
#include "portable/sequence.h"

namespace wick::detail::cpu {

/// `write_batches(writer, begin, end)` writes whole ones. The caller compiles it for each instruction set.
template <class Sequence, class WriteBatches>
void write_sequence(const Sequence& sequence, const Array& output, const WriteBatches& write_batches) {
  visit_writer(sequence, output.dtype, output.data, output.numel(), [&]<class Writer>(const Writer& writer) {
    const int64_t whole = writer.count / Writer::Values::size;
    parallel_for(whole, Writer::Values::size, [&](int64_t begin, int64_t end) { write_batches(writer, begin, end); });
    if (whole < writer.batches()) writer.write_rest();
  });
}

}  // namespace wick::detail::cpu
