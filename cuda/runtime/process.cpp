// NVIDIA's libraries register handlers for exit when they are first used. Those would run before the destructors of
// the application's older static objects, in which the driver then fails and cuBLAS crashes. So the handlers that
// are registered within a CudaCall are held back, as if that first use had come when wick was loaded.
// wick is linked with `-z nodelete`, so neither it nor the libraries that it uses are unloaded before then.
#include "process.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <initializer_list>
#include <thread>
#include <utility>
#include <vector>

#include "core/fork.h"
#include "rebind.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names of the ABI and of `ld --wrap`
extern "C" void* __dso_handle;
extern "C" int __real___cxa_atexit(void (*run)(void*), void* argument, void* library) noexcept;
extern "C" int __wrap___cxa_atexit(void (*run)(void*), void* argument, void* library) noexcept;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace wick::detail::cuda {
namespace {

constinit std::atomic<bool> has_started = false;
constinit bool is_child = false;
constinit std::atomic<bool> is_exiting = false;
constinit std::atomic<int> calling_threads = 0;
constinit thread_local int call_depth = 0;

struct ExitHandler {
  void (*run)(void*);
  void* argument;
};

constinit std::vector<ExitHandler>* held_handlers = nullptr;

void hold(ExitHandler handler) {
  const ForkSafeLock<ExitHandler> lock;
  if (held_handlers == nullptr) held_handlers = new std::vector<ExitHandler>;
  held_handlers->push_back(handler);
}

std::vector<ExitHandler> take_held() {
  const ForkSafeLock<ExitHandler> lock;
  return held_handlers != nullptr ? std::exchange(*held_handlers, {}) : std::vector<ExitHandler>();
}

void shut_down(void* /*unused*/) {
  const CudaCall own_call;
  is_exiting = true;
  // A thread may be waiting for a kernel that never ends.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (calling_threads > 1 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  for (std::vector<ExitHandler> held = take_held(); !held.empty(); held.pop_back())
    held.back().run(held.back().argument);
  ++call_depth;  // so that this thread never stops
}

[[gnu::constructor]] void start_up() {
  // What a library registers while it is loaded cannot be held, so the driver is loaded before the application starts.
  // This does not initialise it.
  for (const char* driver : {"libcuda.so.1", "libnvidia-ptxjitcompiler.so.1"}) dlopen(driver, RTLD_LAZY);
  rebind_in_nvidia_libraries("__cxa_atexit", reinterpret_cast<void*>(__wrap___cxa_atexit));
  // The libraries that wick links were loaded before it, so this runs before what they registered then.
  __real___cxa_atexit(shut_down, nullptr, static_cast<void*>(&__dso_handle));
  pthread_atfork(nullptr, nullptr, [] {
    is_child = has_started;
    calling_threads = 0;
  });
}

}  // namespace

bool is_forked() noexcept { return is_child; }

void note_cuda_started() noexcept { has_started = true; }

CudaCall::CudaCall() noexcept {
  if (call_depth++ > 0) return;
  ++calling_threads;
  if (!is_exiting) return;
  --calling_threads;
  while (true) pause();
}

CudaCall::~CudaCall() {
  if (--call_depth == 0) --calling_threads;
}

}  // namespace wick::detail::cuda

/// wick's own handlers are always held, as those that unregister its kernels are among them.
int __wrap___cxa_atexit(void (*run)(void*), void* argument, void* library) noexcept {
  namespace cuda = wick::detail::cuda;
  if (cuda::is_exiting || (cuda::call_depth == 0 && library != static_cast<void*>(&__dso_handle)))
    return __real___cxa_atexit(run, argument, library);
  cuda::hold({run, argument});
  return 0;
}
