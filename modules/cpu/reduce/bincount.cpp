#include <span>

#include "backend/reduce.h"

namespace wick::detail::cpu {

template <>
void run(const backend::Bincount& job) {
  const auto bins = static_cast<uint64_t>(job.counts.numel());
  auto* const counts = job.counts.as<int64_t>();
  for (const uint64_t index : std::span(job.indices.as<uint64_t>(), job.indices.numel())) {
    if (index < bins) ++counts[index];
  }
}

}  // namespace wick::detail::cpu
