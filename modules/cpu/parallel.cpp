#include "parallel.h"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

namespace wick::detail::cpu {

int thread_count() { return tbb::this_task_arena::max_concurrency(); }

void run_in_parallel(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body) {
  // A few long ranges for each thread: short ones would have threads fault on the same huge page.
  const int64_t share = count / (int64_t{8} * thread_count());
  tbb::parallel_for(tbb::blocked_range<int64_t>(0, count, std::max(grain, share)),
                    [&](const tbb::blocked_range<int64_t>& range) { body(range.begin(), range.end()); });
}

}  // namespace wick::detail::cpu
