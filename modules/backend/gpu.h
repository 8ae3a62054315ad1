// What the CUDA backend provides beyond the primitives: its devices and streams.
#pragma once

#include <memory>

struct CUstream_st;  // NOLINT(readability-identifier-naming): a cudaStream_t points to this

namespace wick::detail {

/// Zero without a driver, or in a build without CUDA. Everything else here then throws DeviceError.
int gpu_count() noexcept;

int current_gpu();

/// A CUDA stream.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual int gpu_index() const = 0;
  virtual CUstream_st* handle() const = 0;
  virtual void synchronize() = 0;

  /// Becomes the thread's current stream on its GPU, and returns what to pass to `leave`.
  virtual Queue* enter() = 0;
  virtual void leave(Queue* previous) noexcept = 0;
};

std::shared_ptr<Queue> create_queue(int gpu_index);
std::shared_ptr<Queue> borrow_queue(CUstream_st* stream);
std::shared_ptr<Queue> current_queue(int gpu_index);

}  // namespace wick::detail
