#include "backend/shape.h"
#include "cpu/pointwise/sequence.h"

namespace wick::detail::cpu {

template <>
void run(const backend::FillRamp& job) {
  write_sequence(job.ramp, job.output);
}

}  // namespace wick::detail::cpu
