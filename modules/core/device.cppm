// Where tensors live, and the streams that GPU work is queued on.
module;

#include <concepts>
#include <memory>
#include <string>

#include "../backend/array.h"
#include "../backend/gpu.h"

export module wick:device;

export namespace wick {

struct Cpu {
  /// Does nothing: work on the CPU is done when its call returns.
  void synchronize() const {}

  bool operator==(const Cpu&) const = default;
};

class Cuda {
 public:
  /// Whichever GPU is the thread's current one when this is used.
  constexpr Cuda() = default;
  explicit Cuda(int index);

  /// False without a GPU or its driver, and in a build without CUDA.
  static bool available() noexcept { return count() > 0; }
  static int count() noexcept { return detail::gpu_count(); }

  int index() const { return index_ < 0 ? detail::current_gpu() : index_; }

  /// Waits for all work on this GPU.
  void synchronize() const;

  bool operator==(const Cuda& other) const { return index_ == other.index_ || index() == other.index(); }

 private:
  int index_ = -1;
};

template <class D>
concept Device = std::same_as<D, Cpu> || std::same_as<D, Cuda>;

/// "cpu".
std::string to_string(Cpu device);
/// Such as "cuda:0".
std::string to_string(Cuda device);

/// A CUDA stream. Copies refer to the same one.
class Stream {
 public:
  /// A new stream. As with cudaStreamCreate, its work is ordered with the default stream's.
  explicit Stream(Cuda device) : queue_(detail::create_queue(device.index())) {}
  Stream() : Stream(Cuda{}) {}

  /// The application's own stream, which must stay alive while a StreamGuard holds it.
  static Stream borrow(CUstream_st* stream) { return Stream(detail::borrow_queue(stream)); }

  /// The stream that this thread's work goes to: the default stream, outside any StreamGuard.
  static Stream current(Cuda device = {}) { return Stream(detail::current_queue(device.index())); }

  Cuda device() const { return Cuda{queue_->gpu_index()}; }

  /// The cudaStream_t.
  CUstream_st* native_handle() const { return queue_->handle(); }

  void synchronize() const { queue_->synchronize(); }

 private:
  friend class StreamGuard;

  explicit Stream(std::shared_ptr<detail::Queue> queue) : queue_(std::move(queue)) {}

  std::shared_ptr<detail::Queue> queue_;
};

/// While it lives, this thread's work on the stream's GPU goes to that stream.
class [[nodiscard]] StreamGuard {
 public:
  explicit StreamGuard(const Stream& stream) : queue_(stream.queue_), previous_(queue_->enter()) {}
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;
  ~StreamGuard() { queue_->leave(previous_); }

 private:
  std::shared_ptr<detail::Queue> queue_;
  detail::Queue* previous_;
};

}  // namespace wick

namespace wick::detail {

inline DeviceId device_id(Cpu /*device*/) { return DeviceId::Cpu; }

/// Throws DeviceError if there is no such GPU.
DeviceId device_id(Cuda device);

std::string device_name(DeviceId device);

}  // namespace wick::detail
