// What one primitive runs in.
#pragma once

#include <algorithm>
#include <cstring>

#include <span>
#include <vector>

#include "backend/primitive.h"
#include "memory.h"
#include "stream.h"

namespace wick::detail::cuda {

/// Raises the kernel's limit of dynamic shared memory as far as it goes: all threads share that setting, so a lower one
/// could spoil another's launch. The GPU must be current.
void allow_all_shared_memory(const Gpu& gpu, const void* kernel);

/// Makes the GPU current, finds the thread's stream, and holds the call's temporary memory.
class Context {
 public:
  explicit Context(const Gpu& gpu);

  const Gpu& gpu() const { return gpu_; }
  cudaStream_t stream() const { return stream_; }
  StreamState& stream_state() const { return state_; }

  /// Never null. It lasts for the work that is queued while this context lives.
  template <class T = std::byte>
  T* scratch(int64_t count) {
    return static_cast<T*>(scratch_bytes(std::max<int64_t>(count, 1) * sizeof(T)));
  }

  template <class T>
  T* filled(int64_t count, uint8_t each_byte) {
    T* data = scratch<T>(count);
    check(cudaMemsetAsync(data, each_byte, count * sizeof(T), stream_), "fill memory");
    return data;
  }

  template <class T>
  T* zeros(int64_t count) {
    return filled<T>(count, 0);
  }

  /// Returns `target`.
  template <class T>
  T* copy(const T* source, T* target, int64_t count) const {
    check(cudaMemcpyAsync(target, source, count * sizeof(T), cudaMemcpyDefault, stream_), "copy memory");
    return target;
  }

  /// Copies to scratch memory through pinned memory, so the caller may free the items as soon as this returns.
  template <class T>
  T* upload(std::span<const T> items) {
    const std::shared_ptr<Memory> staged = allocate_pinned(items.size_bytes());
    std::memcpy(staged->data(), items.data(), items.size_bytes());
    staged->record_stream();
    return copy(reinterpret_cast<const T*>(staged->data()), scratch<T>(items.size()), items.size());
  }

  /// Keeps something for as long as this context lives.
  void keep(std::shared_ptr<const void> held) { held_.push_back(std::move(held)); }

  /// Waits for the stream.
  template <class T>
  std::vector<T> download(const T* source, int64_t count) const {
    state_.refuse_in_capture("waits for the GPU");
    std::vector<T> items(count);
    copy(source, items.data(), count);
    state_.synchronize();
    return items;
  }

  /// Calls `launch(error_flag)`, whose kernels set that word of pinned memory if they find a fault. Then it waits for
  /// them, and returns whether none did. If not `checks`, the flag is null and nothing waits.
  template <class Launch>
  bool launch_checked(bool checks, const Launch& launch) const {
    if (!checks) {
      launch(nullptr);
      return true;
    }
    state_.refuse_in_capture("waits for the GPU to check; pass {.check = false}");
    const HostFlag flag(gpu_);
    launch(flag.address());
    check(cudaStreamSynchronize(stream_), "finish a stream's work");
    return *flag.address() == 0;
  }

  /// Runs a CUB call, which takes its scratch memory and that memory's size, after asking it how much it needs.
  template <class Call>
  void run_cub(const Call& call) {
    size_t bytes = 0;
    check(call(nullptr, bytes), "size a CUB call");
    check(call(scratch(bytes), bytes), "run a CUB call");
  }

  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), int64_t blocks, int threads, size_t shared_bytes,
              std::type_identity_t<Parameters>... arguments) const {
    void* addresses[] = {static_cast<void*>(&arguments)...};
    launch(reinterpret_cast<const void*>(kernel), blocks, threads, shared_bytes, addresses);
  }

  void launch(const void* kernel, int64_t blocks, int threads, size_t shared_bytes, void** arguments) const;

  /// For a kernel that starts with `wait_for_earlier_kernel`. In a `Graph`, its launch overlaps the kernel before it.
  void launch_early(const void* kernel, int64_t blocks, int threads, void** arguments) const;

  /// All blocks are resident at once, so they may wait for each other. Returns false, and runs nothing, if the
  /// stream has too small a part of the GPU for that, as in a green context.
  [[nodiscard]] bool launch_cooperatively(const void* kernel, int64_t blocks, int threads, void** arguments) const;

 private:
  void* scratch_bytes(size_t bytes);

  const Gpu& gpu_;
  DeviceScope scope_;
  StreamState& state_;
  cudaStream_t stream_;
  std::vector<std::shared_ptr<const void>> held_;
};

}  // namespace wick::detail::cuda
