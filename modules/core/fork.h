// Locks that a child process can use.
#pragma once

#include <pthread.h>

#include <mutex>

namespace wick::detail {

/// Locks the process's one mutex for `Owner`. `fork` waits for it, so no child finds it locked by a thread that is
/// gone. Its holder must take no other such lock.
template <class Owner>
class ForkSafeLock {
 public:
  ForkSafeLock() { static_cast<void>(registration); }

 private:
  static void lock() { mutex.lock(); }
  static void unlock() { mutex.unlock(); }

  static constinit inline std::mutex mutex;
  static inline const int registration = pthread_atfork(lock, unlock, unlock);

  std::scoped_lock<std::mutex> lock_{mutex};
};

}  // namespace wick::detail
