// Where tensors live.
module;

#include <concepts>
#include <optional>
#include <string>

#include "../backend/array.h"
#include "../backend/gpu.h"

export module wick:device;

export namespace wick {

using wick::DeviceProperties;
using wick::MemoryStats;

struct Cpu {
  /// Does nothing: work on the CPU is done when its call returns.
  void synchronize() const {}

  /// How many threads work on a call: at first, and at most, one for each core. Set it while no call is running.
  [[nodiscard]] static int thread_count();
  static void set_thread_count(int count);

  /// Gives the freed memory that wick keeps for reuse back to the system.
  void release_memory() const;

  bool operator==(const Cpu&) const = default;
};

class Cuda {
 public:
  /// Whichever GPU is the thread's current one when this is used.
  constexpr Cuda() = default;
  explicit Cuda(int index);

  /// False without a GPU or its driver, and in a build without CUDA.
  [[nodiscard]] static bool available() noexcept { return count() > 0; }
  [[nodiscard]] static int count() noexcept { return detail::gpu_count(); }

  [[nodiscard]] int index() const { return index_ < 0 ? detail::current_gpu() : index_; }

  /// Waits for all work on this GPU.
  void synchronize() const;

  [[nodiscard]] DeviceProperties properties() const;
  [[nodiscard]] MemoryStats memory_stats() const;
  void reset_peak_memory() const;

  /// An allocation that would take the allocated bytes above the limit throws OutOfMemory. None lifts it.
  void set_memory_limit(std::optional<int64_t> bytes) const;

  /// Waits for the queued work, and gives the freed memory that wick keeps for reuse back, pinned memory too.
  void release_memory() const;

  [[nodiscard]] bool operator==(const Cuda& other) const { return index_ == other.index_ || index() == other.index(); }

 private:
  int index_ = -1;
};

template <class D>
concept Device = std::same_as<D, Cpu> || std::same_as<D, Cuda>;

/// "cpu".
[[nodiscard]] std::string to_string(Cpu device);
/// Such as "cuda:0".
[[nodiscard]] std::string to_string(Cuda device);

/// While it lives, that GPU is this thread's current one.
class [[nodiscard]] DeviceGuard {
 public:
  [[nodiscard]] explicit DeviceGuard(Cuda device) { detail::enter_gpu(device.index()); }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard() { detail::leave_gpu(); }
};

}  // namespace wick

namespace wick::detail {

inline DeviceId device_id(Cpu /*device*/) { return DeviceId::Cpu; }

/// Throws DeviceError if there is no such GPU.
DeviceId device_id(Cuda device);

std::string device_name(DeviceId device);

}  // namespace wick::detail
