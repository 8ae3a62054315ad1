// For tests of what waits and what does not. Include it last.
#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <future>
#include <thread>
#include <utility>

#include "testing.h"

/// Holds up a stream until it is opened, so that tests need no timing. It gives way in the end rather than hang one.
class Gate {
 public:
  explicit Gate(const Stream& stream) : stream_(stream) {
    const auto wait = [](void* opened) { static_cast<std::future<void>*>(opened)->wait_for(std::chrono::seconds(10)); };
    REQUIRE(cudaLaunchHostFunc(stream.native_handle(), wait, &opened_) == cudaSuccess);
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    opening_.set_value();
    cudaStreamSynchronize(stream_.native_handle());
  }

 private:
  Stream stream_;
  std::promise<void> opening_;
  std::future<void> opened_ = opening_.get_future();
};

/// Calls that block until the GPU is idle would wait at a Gate.
inline bool launches_block() { return environment("CUDA_LAUNCH_BLOCKING") == "1" || under_compute_sanitizer(); }

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GATED_TEST(name) \
  TEST_CASE(name* doctest::test_suite("cuda") * doctest::skip(!Cuda::available() || launches_block()))
// NOLINTEND(bugprone-macro-parentheses)
