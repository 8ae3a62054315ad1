// Where tensors live.

export namespace wick {

using wick::DeviceProperties;
using wick::MemoryStats;

struct Cpu {
  /// Does nothing: work on the CPU is done when its call returns.
  void synchronize() const {}

  /// How many threads work on a call: those of the caller's oneTBB arena, until `set_thread_count` gives wick its own.
  [[nodiscard]] static int thread_count();

  /// Gives wick an arena of so many threads. Call it while no other call is running.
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

  /// How many GPUs the process can use.
  [[nodiscard]] static int count() noexcept { return detail::gpu_count(); }

  /// Its number, or for `Cuda{}` that of the thread's current GPU.
  [[nodiscard]] int index() const { return index_ < 0 ? detail::current_gpu() : index_; }

  /// Waits for all work on this GPU.
  void synchronize() const;

  /// The GPU's name, architecture and sizes.
  [[nodiscard]] DeviceProperties properties() const;

  /// What wick has allocated and cached on this GPU.
  [[nodiscard]] MemoryStats memory_stats() const;

  /// Lowers `peak_allocated` to what is allocated now.
  void reset_peak_memory() const;

  /// An allocation that would take the allocated bytes above the limit throws OutOfMemory. None lifts it.
  void set_memory_limit(std::optional<int64_t> bytes) const;

  /// Waits for the queued work, and gives the freed memory that wick keeps for reuse back, pinned memory too.
  void release_memory() const;

  /// Whether both name the same GPU now.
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

export namespace wick::detail {

inline DeviceId device_id(Cpu /*device*/) { return DeviceId::Cpu; }

/// Throws DeviceError if there is no such GPU.
DeviceId device_id(Cuda device);

std::string device_name(DeviceId device);

}  // namespace wick::detail
