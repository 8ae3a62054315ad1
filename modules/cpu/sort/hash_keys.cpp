// Threads insert ranges of the keys, and stop once the table has given up.
#include "backend/sort.h"
#include "cpu/runtime/parallel.h"

namespace wick::detail::cpu {

template <>
void run(const backend::HashKeys& job) {
  constexpr int64_t between_checks = 4096;
  job.visit([&](const auto& shared_table) {
    parallel_for(job.keys.numel(), 4, [&](int64_t begin, int64_t end) {
      const auto table = shared_table;  // a copy that the stores cannot alias
      for (int64_t first = begin; first < end && !table.has_given_up(); first += between_checks) {
        for (int64_t position = first; position < std::min(first + between_checks, end); ++position)
          table.insert(position, table.keys[position]);
      }
    });
  });
}

}  // namespace wick::detail::cpu
