// What core needs of the devices: memory, threads, streams, events and graphs. cpu/runtime and cuda/runtime define it.
#pragma once

#include <functional>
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

int cpu_thread_count();
void set_cpu_thread_count(int count);
std::shared_ptr<Memory> allocate_cpu_memory(int64_t bytes);
void release_cpu_memory();

/// Wraps the user's memory. `on_release`, if any, runs once the device is done with it.
std::shared_ptr<Memory> adopt_cpu_memory(void* data, int64_t bytes, std::function<void()> on_release);

/// Zero without a driver, or in a build without CUDA. Everything else here then throws DeviceError.
int gpu_count() noexcept;

/// Throws DeviceError if there is no such GPU.
void initialise_gpu(int index);

int current_gpu();
/// Makes a GPU the thread's current one, until `leave_gpu`.
void enter_gpu(int index);
void leave_gpu() noexcept;
DeviceProperties gpu_properties(int index);

/// Waits for all its work.
void synchronize_gpu(int index);

std::shared_ptr<Memory> allocate_gpu_memory(int index, int64_t bytes);
std::shared_ptr<Memory> adopt_gpu_memory(int index, void* data, int64_t bytes, std::function<void()> on_release);

/// Whether the pointer is to its memory, or to pinned or managed memory.
bool gpu_can_reach(int index, const void* pointer);

MemoryStats gpu_memory_stats(int index);
void reset_gpu_peak(int index);
void limit_gpu_memory(int index, int64_t bytes);
void release_gpu_memory(int index);

/// Host memory that GPUs copy to and from while the host goes on.
std::shared_ptr<Memory> allocate_pinned(int64_t bytes);

class StreamImpl {
 public:
  virtual ~StreamImpl() = default;

  virtual int gpu_index() const = 0;
  virtual CUstream_st* handle() const = 0;
  virtual bool query() = 0;
  virtual void synchronize() = 0;
  virtual void wait_for(CUevent_st* event) = 0;

  /// Becomes the thread's current stream on its GPU, and returns what to pass to `leave`.
  virtual StreamImpl* enter() = 0;
  virtual void leave(StreamImpl* previous) noexcept = 0;
};

std::shared_ptr<StreamImpl> create_stream(int gpu_index);
std::shared_ptr<StreamImpl> borrow_stream(CUstream_st* stream);
std::shared_ptr<StreamImpl> current_stream(int gpu_index);

class EventImpl {
 public:
  virtual ~EventImpl() = default;

  virtual int gpu_index() const = 0;
  virtual CUevent_st* handle() const = 0;
  virtual void record(StreamImpl& stream) = 0;
  virtual bool query() = 0;
  virtual void synchronize() = 0;
  virtual double elapsed_time(EventImpl& end) = 0;
};

std::shared_ptr<EventImpl> create_event(int gpu_index);

/// Makes one stream's further work wait for what another has been given so far.
inline void wait_for_stream(StreamImpl& later, StreamImpl& earlier) {
  const std::shared_ptr<EventImpl> event = create_event(earlier.gpu_index());
  event->record(earlier);
  later.wait_for(event->handle());
}

/// It keeps the memory and the kernels that it uses.
class GraphImpl {
 public:
  virtual ~GraphImpl() = default;
  virtual void replay() = 0;
};

/// Whether the thread's work on this GPU goes into a graph.
bool is_capturing(int gpu_index);
inline bool is_capturing(DeviceId device) { return device != DeviceId::Cpu && is_capturing(static_cast<int>(device)); }

/// Records the GPU work of `run(work)`.
std::shared_ptr<GraphImpl> capture_graph(int gpu_index, void (*run)(void* work), void* work);

}  // namespace wick::detail
