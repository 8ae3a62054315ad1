// What the CUDA backend provides beyond the primitives: its devices, streams, events and graphs.
#pragma once

#include <memory>
#include <string>

#include "array.h"

// NOLINTBEGIN(readability-identifier-naming): cudaStream_t and cudaEvent_t point to these
struct CUstream_st;
struct CUevent_st;
// NOLINTEND(readability-identifier-naming)

namespace wick {

struct DeviceProperties {
  std::string name;
  int architecture;  ///< such as 90
  int multiprocessors;
  // In bytes:
  int64_t total_memory;
  int64_t l2_cache;
  int64_t shared_memory_per_block;
};

/// Of one GPU, in bytes.
struct MemoryStats {
  int64_t allocated;       ///< in tensors and in running calls
  int64_t peak_allocated;  ///< since the last reset
  int64_t reserved;        ///< what is allocated or cached
  int64_t available;       ///< what no program holds
  int64_t limit;
  int64_t allocation_count;
  int64_t pinned;  ///< of the host's memory, for all GPUs, in tensors or cached
};

}  // namespace wick

namespace wick::detail {

/// Zero without a driver, or in a build without CUDA. Everything else here then throws DeviceError.
int gpu_count() noexcept;

int current_gpu();
/// Makes a GPU the thread's current one, until `leave_gpu`.
void enter_gpu(int index);
void leave_gpu() noexcept;
DeviceProperties gpu_properties(int index);

/// Waits for all its work.
void synchronize_gpu(int index);

MemoryStats gpu_memory_stats(int index);
void reset_gpu_peak(int index);
void limit_gpu_memory(int index, int64_t bytes);
void release_gpu_memory(int index);

/// Host memory that GPUs copy to and from while the host goes on.
std::shared_ptr<Memory> allocate_pinned(int64_t bytes);

/// A CUDA stream.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual int gpu_index() const = 0;
  virtual CUstream_st* handle() const = 0;
  virtual bool is_done() = 0;
  virtual void synchronize() = 0;
  virtual void wait_for(CUevent_st* event) = 0;

  /// Becomes the thread's current stream on its GPU, and returns what to pass to `leave`.
  virtual Queue* enter() = 0;
  virtual void leave(Queue* previous) noexcept = 0;
};

std::shared_ptr<Queue> create_queue(int gpu_index);
std::shared_ptr<Queue> borrow_queue(CUstream_st* stream);
std::shared_ptr<Queue> current_queue(int gpu_index);

/// A CUDA event.
class Marker {
 public:
  virtual ~Marker() = default;

  virtual int gpu_index() const = 0;
  virtual CUevent_st* handle() const = 0;
  virtual void record(Queue& queue) = 0;
  virtual bool is_reached() = 0;
  virtual void synchronize() = 0;
  virtual double milliseconds_to(Marker& end) = 0;
};

std::shared_ptr<Marker> create_marker(int gpu_index);

/// Makes one stream's further work wait for what another has been given so far.
inline void follow(Queue& later, Queue& earlier) {
  const std::shared_ptr<Marker> marker = create_marker(earlier.gpu_index());
  marker->record(earlier);
  later.wait_for(marker->handle());
}

/// A CUDA graph, with all that it needs.
class Replayer {
 public:
  virtual ~Replayer() = default;
  virtual void replay() = 0;
};

/// Whether the thread's work on this GPU goes into a graph.
bool is_capturing(int gpu_index);

/// Records the GPU work of `run(work)`.
std::shared_ptr<Replayer> capture(int gpu_index, void (*run)(void* work), void* work);

}  // namespace wick::detail
