#include "parallel.h"
#include "primitives.h"

namespace wick::detail::cpu {

void generate(const Sequence& sequence, const Array& output) {
  visit_writer(sequence, output.dtype, output.data, output.numel(), []<class Writer>(const Writer& writer) {
    parallel_for(writer.batches(), Writer::Values::size, [&](int64_t begin, int64_t end) {
      const Writer write = writer;  // a copy that the stores cannot alias
      for (int64_t index = begin; index < end; ++index) write(index);
    });
  });
}

}  // namespace wick::detail::cpu
