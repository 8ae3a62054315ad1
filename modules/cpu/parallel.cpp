#include "parallel.h"

#include <cblas.h>
#include <tbb/blocked_range.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <memory>

#include "backend/backend.h"

namespace wick::detail {
namespace cpu {
namespace {

/// Null until the user sets a count, and work then runs in the caller's arena. It is never destroyed, as static
/// objects may compute until the very end.
std::atomic<std::shared_ptr<tbb::task_arena>>& own_arena() {
  static auto* const arena = new std::atomic<std::shared_ptr<tbb::task_arena>>;
  return *arena;
}

}  // namespace

int thread_count() {
  const auto arena = own_arena().load();
  return arena ? arena->max_concurrency() : tbb::this_task_arena::max_concurrency();
}

void run_in_parallel(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body) {
  const int threads = thread_count();
  if (threads == 1) return body(0, count);
  const auto run = [&] {
    // A few long ranges for each thread: short ones would have threads fault on the same huge page.
    tbb::parallel_for(tbb::blocked_range<int64_t>(0, count, std::max(grain, count / (int64_t{8} * threads))),
                      [&](const tbb::blocked_range<int64_t>& range) { body(range.begin(), range.end()); });
  };
  const auto arena = own_arena().load();
  arena ? arena->execute(run) : run();
}

}  // namespace cpu

int cpu_thread_count() { return cpu::thread_count(); }

void set_cpu_thread_count(int count) {
  count = std::min(count, tbb::info::default_concurrency());
  cpu::own_arena() = std::make_shared<tbb::task_arena>(count);
  openblas_set_num_threads(count);
}

}  // namespace wick::detail
