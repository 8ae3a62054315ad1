#include "parallel.h"

#include <pthread.h>
#include <tbb/blocked_range.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "core/error.h"
#include "core/runtime.h"
#include "pages.h"

namespace wick::detail {
namespace cpu {
namespace {

enum class Pool : uint8_t {
  Unused,
  Used,
  Lost,  ///< in a child process, which has oneTBB's locks as they were, and none of its threads
};

constinit std::atomic<Pool> pool = Pool::Unused;

[[gnu::constructor]] void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    if (pool == Pool::Used) pool = Pool::Lost;
  });
}

/// Comes before any call of oneTBB.
bool claim_pool() {
  if (pool == Pool::Unused) pool = Pool::Used;
  return pool == Pool::Used;
}

/// oneTBB starts its threads when it first needs them, and ends the process if there is then no memory for one.
/// So the first loop checks that there is, and holds each thread until all have come.
class ThreadStart {
 public:
  explicit ThreadStart(int threads) : threads_(threads > started ? threads : 0) {}

  bool has_room() const {
    constexpr int64_t stack_and_heap = int64_t{80} << 20;
    return threads_ == 0 || can_map(threads_ * stack_and_heap);
  }

  void run(tbb::task_group_context& group) const {
    if (threads_ == 0) return;
    std::atomic<int> arrived = 0;
    // Threads that the application keeps busy do not come, but have been started.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
    tbb::parallel_for(
        0, threads_,
        [&](int) {
          for (++arrived; arrived < threads_ && std::chrono::steady_clock::now() < deadline;) std::this_thread::yield();
        },
        tbb::simple_partitioner(), group);
    started = threads_;
  }

 private:
  static constinit inline std::atomic<int> started = 1;
  int threads_;  ///< 0 if as many have been started
};

/// Null until the user sets a count, and work then runs in the caller's arena. It is never destroyed, as static
/// objects may compute until the very end.
union OwnArena {
  std::atomic<std::shared_ptr<tbb::task_arena>> pointer{};
  ~OwnArena() {}  // NOLINT(modernize-use-equals-default): that would be deleted
};

constinit OwnArena own_arena;

}  // namespace

int thread_count() {
  if (!claim_pool()) return 1;
  const auto arena = own_arena.pointer.load();
  return arena ? arena->max_concurrency() : tbb::this_task_arena::max_concurrency();
}

void run_in_parallel(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& body) {
  const int threads = thread_count();
  const ThreadStart start(threads);
  if (threads == 1 || !start.has_room()) return body(0, count);
  const auto run = [&] {
    // The caller may be one of the application's tasks. Cancelling those must not skip this loop, and this thread
    // must not start another of them while it waits. All threads round as the caller does.
    tbb::task_group_context own_group(tbb::task_group_context::isolated, tbb::task_group_context::fp_settings);
    tbb::this_task_arena::isolate([&] {
      start.run(own_group);
      // A few long ranges for each thread: short ones would have threads fault on the same huge page.
      tbb::parallel_for(
          tbb::blocked_range<int64_t>(0, count, std::max(grain, count / (int64_t{8} * threads))),
          [&](const tbb::blocked_range<int64_t>& range) { body(range.begin(), range.end()); }, own_group);
    });
  };
  const auto arena = own_arena.pointer.load();
  try {
    arena ? arena->execute(run) : run();
  } catch (const std::bad_alloc&) {
    throw OutOfMemory("the CPU's memory ran out during a call");
  }
}

}  // namespace cpu

int cpu_thread_count() { return cpu::thread_count(); }

void set_cpu_thread_count(int count) {
  if (cpu::claim_pool())
    cpu::own_arena.pointer = std::make_shared<tbb::task_arena>(std::min(count, tbb::info::default_concurrency()));
}

}  // namespace wick::detail
