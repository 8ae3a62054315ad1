// Evenly spaced values, each computed from its position. With no contraction they round as they do on the CPU.
#include "backend/shape.h"
#include "pointwise/sequence.cuh"

namespace wick::detail::cuda {

template <>
void run(Context& context, const backend::FillRamp& job) {
  write_sequence(context, job.ramp, job.output);
}

}  // namespace wick::detail::cuda
