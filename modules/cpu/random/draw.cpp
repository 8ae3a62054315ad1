#include "backend/random.h"
#include "cpu/pointwise/sequence.h"

namespace wick::detail::cpu {

template <>
void run(const backend::Draw& job) {
  int error_flag = 0;
  write_sequence(drawn_from(job.sequence, job.next(), &error_flag), job.output);
  if (job.are_valid != nullptr) *job.are_valid = error_flag == 0;
}

}  // namespace wick::detail::cpu
