#include "backend/random.h"
#include "cpu/pointwise/sequence.h"

namespace wick::detail::cpu {

template <>
void run(const backend::Draw& job) {
  write_sequence(drawn_from(job.sequence, job.next()), job.output);
}

}  // namespace wick::detail::cpu
