#include "backend/index.h"

namespace wick::detail::cpu {

template <>
void run(const backend::Compact& job) {
  const Compaction compaction(job.mask, job.positions, job.numbers);
  for (int64_t position = 0, count = 0, size = job.mask.numel(); position < size; ++position) {
    count += compaction.mask[position] ? 1 : 0;
    compaction(position, count);
  }
}

}  // namespace wick::detail::cpu
