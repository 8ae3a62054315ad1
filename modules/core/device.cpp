module;

#include <optional>
#include <string>

#include "core/runtime.h"

module wick;

namespace wick {

int Cpu::thread_count() { return detail::cpu_thread_count(); }

void Cpu::set_thread_count(int count) {
  if (count < 1) throw ValueError("set_thread_count: there must be 1 thread or more, got " + std::to_string(count));
  detail::set_cpu_thread_count(count);
}

void Cpu::release_memory() const { detail::release_cpu_memory(); }

Cuda::Cuda(int index) : index_(index) {
  if (index < 0) throw DeviceError("Cuda: a GPU's index cannot be negative, got " + std::to_string(index));
}

void Cuda::synchronize() const { detail::synchronize_gpu(index()); }
DeviceProperties Cuda::properties() const { return detail::gpu_properties(index()); }
MemoryStats Cuda::memory_stats() const { return detail::gpu_memory_stats(index()); }
void Cuda::reset_peak_memory() const { detail::reset_gpu_peak(index()); }
void Cuda::release_memory() const { detail::release_gpu_memory(index()); }

void Cuda::set_memory_limit(std::optional<int64_t> bytes) const {
  const int64_t limit = bytes.value_or(detail::highest<int64_t>);
  if (limit < 0) throw ValueError("set_memory_limit: the limit must be 0 or more, got " + std::to_string(limit));
  detail::limit_gpu_memory(index(), limit);
}

std::string to_string(Cpu /*device*/) { return "cpu"; }
std::string to_string(Cuda device) { return "cuda:" + std::to_string(device.index()); }

namespace detail {

DeviceId device_id(Cuda device) {
  const int index = device.index();
  initialise_gpu(index);
  return static_cast<DeviceId>(index);
}

std::string device_name(DeviceId device) {
  return device == DeviceId::Cpu ? to_string(Cpu{}) : to_string(Cuda{static_cast<int>(device)});
}

}  // namespace detail
}  // namespace wick
