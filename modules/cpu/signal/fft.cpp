// A transform is a pass along each of its dimensions.
#include "backend/signal.h"
#include "pass.h"

namespace wick::detail::cpu {

template <>
void run(const backend::Fft& job) {
  const Shape sizes = job.sizes();
  const int last = job.output.ndim() - 1;
  const bool is_to_real = kind_of(job.output.dtype) == Kind::Real;
  const Pass rows{job.input, job.output, last, sizes[-1], job.is_inverse, job.scale};
  const bool is_long = has_long_lines(rows);
  if (job.from_copy && ((is_to_real && job.rank > 1) || (is_long && job.input.strides[-1] != 1)))
    return job.from_copy();
  const auto transform_others = [&](const Array& spectrum) {
    for (int back = 1; back < job.rank; ++back)
      Pass{spectrum, spectrum, last - back, sizes[-1 - back], job.is_inverse}.run();
  };
  if (is_to_real) transform_others(job.input);
  is_long ? transform_long_lines(rows) : rows.run();
  if (!is_to_real) transform_others(job.output);
}

template <>
void run(const backend::FindPartSize& job) {
  job.bytes = 8 << 20;  // which stay in the cache, whatever the count of threads
}

}  // namespace wick::detail::cpu
