// NVIDIA's libraries register handlers for exit when they are first used. Those would run before the destructors of
// the application's older static objects, in which the driver then fails and cuBLAS crashes. So the handlers that
// are registered within a CudaCall are held back until wick is unloaded, as if that first use had come before `main`.
#include "process.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <thread>
#include <vector>

#include "backend/fork.h"
#include "rebind.h"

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
  void* library;
};

constinit std::vector<ExitHandler>* held_handlers = nullptr;

void hold(ExitHandler handler) {
  const ForkSafeLock<ExitHandler> lock;
  if (held_handlers == nullptr) held_handlers = new std::vector<ExitHandler>;
  held_handlers->push_back(handler);
}

/// The latest of a library, or with null of any.
std::optional<ExitHandler> take_held(void* library) {
  const ForkSafeLock<ExitHandler> lock;
  for (size_t end = held_handlers != nullptr ? held_handlers->size() : 0; end > 0; --end) {
    const ExitHandler handler = (*held_handlers)[end - 1];
    if (library != nullptr && handler.library != library) continue;
    held_handlers->erase(held_handlers->begin() + static_cast<ptrdiff_t>(end) - 1);
    return handler;
  }
  return std::nullopt;
}

void run_held(void* library) {
  while (const std::optional<ExitHandler> handler = take_held(library)) handler->run(handler->argument);
}

/// Other libraries call these two before wick's constructors have run.
template <class Function>
Function* from_libc(std::atomic<Function*>& known, const char* name) {
  if (known == nullptr) known = reinterpret_cast<Function*>(dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), name));
  return known;
}

constinit std::atomic<int (*)(void (*)(void*), void*, void*)> libc_atexit = nullptr;
constinit std::atomic<void (*)(void*)> libc_finalize = nullptr;

int register_handler(void (*run)(void*), void* argument, void* library) noexcept {
  if (call_depth > 0 && !is_exiting) {
    hold({run, argument, library});
    return 0;
  }
  return from_libc(libc_atexit, "__cxa_atexit")(run, argument, library);
}

void finalize(void* library) {
  run_held(library);
  from_libc(libc_finalize, "__cxa_finalize")(library);
}

/// Unless wick is linked to the executable itself, the dynamic linker finds the C library's functions first.
void intercept_handlers() {
  rebind_in_nvidia_libraries("__cxa_atexit", reinterpret_cast<void*>(register_handler));
  rebind_in_nvidia_libraries("__cxa_finalize", reinterpret_cast<void*>(finalize));
}

[[gnu::constructor]] void start_up() {
  intercept_handlers();
  from_libc(libc_finalize, "__cxa_finalize");  // dlopen must not be called during exit
  pthread_atfork(nullptr, nullptr, [] {
    is_child = has_started;
    calling_threads = 0;
  });
}

[[gnu::destructor]] void shut_down() {
  const CudaCall own_call;
  is_exiting = true;
  // A thread may be waiting for a kernel that never ends.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (calling_threads > 1 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  run_held(nullptr);
  ++call_depth;  // so that this thread never stops
}

}  // namespace

bool is_forked() noexcept { return is_child; }

void note_cuda_started() noexcept {
  has_started = true;
  if (dlopen("libcuda.so.1", RTLD_NOW) != nullptr) intercept_handlers();
}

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

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the C++ ABI's names
extern "C" int __cxa_atexit(void (*run)(void*), void* argument, void* library) noexcept {
  return register_handler(run, argument, library);
}

extern "C" void __cxa_finalize(void* library) { finalize(library); }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace wick::detail::cuda
