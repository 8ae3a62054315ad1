#include "backend/shape.h"

namespace wick::detail::cpu {

template <>
void run(const backend::Concatenate& job) {
  job.decomposition();
}

}  // namespace wick::detail::cpu
