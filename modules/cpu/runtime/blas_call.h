// The rules for a thread that is inside OpenBLAS.
//
// wick links a copy of OpenBLAS of its own, which starts no threads: `blas.h` divides large calls among wick's. That
// copy ends the process if it cannot map a thread's buffer or has too many, and must not be running when the process
// forks or unloads it. So its buffers are mapped beforehand, and only as many threads are let in.
#pragma once

namespace wick::detail::cpu {

/// Lets the thread call OpenBLAS, and may wait for its turn. The process's first one throws OutOfMemory if no buffer
/// fits.
class BlasCall {
 public:
  /// What the thread calls meanwhile is divided among at most this many threads.
  explicit BlasCall(int threads = 1);
  BlasCall(const BlasCall&) = delete;
  BlasCall& operator=(const BlasCall&) = delete;
  ~BlasCall();

  /// Of the calling thread's.
  static int threads();

 private:
  int outer_threads_;
};

/// Gives the thread's turn up while it waits for other threads, which may need it.
class BlasPause {
 public:
  BlasPause();
  BlasPause(const BlasPause&) = delete;
  BlasPause& operator=(const BlasPause&) = delete;
  ~BlasPause();
};

}  // namespace wick::detail::cpu
