#include "blas_call.h"

#include <cblas.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

#include "core/error.h"
#include "pages.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names
extern "C" {

void* blas_memory_alloc(int position);
void blas_memory_free(void* buffer);
char* __real_getenv(const char* name);

/// The linker sends this library's calls of getenv here. Any other OpenBLAS in the process keeps its threads.
[[gnu::visibility("hidden")]] const char* __wrap_getenv(const char* name) {
  return std::strcmp(name, "OPENBLAS_NUM_THREADS") == 0 ? "1" : __real_getenv(name);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace wick::detail::cpu {
namespace {

constexpr int64_t buffer_bytes = int64_t{129} << 20;
constexpr int closed = 1 << 24;

constinit std::atomic<int> buffers = 0;

/// How many threads are inside, plus `closed` while none may come in.
constinit std::atomic<int> inside = 0;

constinit thread_local int threads_for_call = 0;

void enter() {
  for (int seen = inside; seen >= buffers || !inside.compare_exchange_weak(seen, seen + 1); seen = inside) {
    if (seen >= buffers) inside.wait(seen);
  }
}

void leave() { --inside >= closed ? inside.notify_all() : inside.notify_one(); }

/// Waits until no thread is inside.
void close() {
  for (int seen = inside.fetch_or(closed); seen >= closed; seen = inside.fetch_or(closed)) inside.wait(seen);
  for (int seen = inside; seen != closed; seen = inside) inside.wait(seen);
}

void open() {
  inside = 0;
  inside.notify_all();
}

[[gnu::constructor]] void watch_for_forks() { pthread_atfork(close, open, open); }

/// This runs after the application's static objects are destroyed, and before OpenBLAS is. Its other threads then wait
/// for the end.
[[gnu::destructor]] void close_at_exit() { close(); }

/// OpenBLAS has room for the buffers of as many threads as its configuration names.
int most_buffers() {
  const char* setting = std::strstr(openblas_get_config(), "MAX_THREADS=");
  const int most = setting != nullptr ? std::stoi(std::strchr(setting, '=') + 1) : 1;
  return std::clamp(2 * static_cast<int>(std::thread::hardware_concurrency()), 1, most);
}

/// OpenBLAS keeps a buffer once it has mapped it. All but the first must leave the application room.
void map_buffers() {
  std::array<void*, 1024> mapped{};
  close();
  if (buffers == 0) {
    const int wanted = std::min<int>(most_buffers(), mapped.size());
    int count = 0;
    while (count < wanted && can_map((count == 0 ? 1 : 8) * buffer_bytes)) mapped.at(count++) = blas_memory_alloc(0);
    std::for_each_n(mapped.begin(), count, blas_memory_free);
    buffers = count;
  }
  open();
  if (buffers == 0)
    throw OutOfMemory("BLAS's buffer of " + std::to_string(buffer_bytes) + " bytes does not fit in the CPU's memory");
}

}  // namespace

BlasCall::BlasCall(int threads) : outer_threads_(threads_for_call) {
  if (buffers == 0) map_buffers();
  enter();
  threads_for_call = threads;
}

BlasCall::~BlasCall() {
  threads_for_call = outer_threads_;
  leave();
}

int BlasCall::threads() { return threads_for_call; }

BlasPause::BlasPause() { leave(); }
BlasPause::~BlasPause() { enter(); }

}  // namespace wick::detail::cpu
