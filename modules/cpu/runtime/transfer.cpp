#include <cstring>

#include "backend/transfer.h"

namespace wick::detail::cpu {

template <>
void run(const backend::Transfer& job) {
  std::memcpy(job.target.data, job.source.data, job.source.numel() * job.source.element_size());
}

}  // namespace wick::detail::cpu
