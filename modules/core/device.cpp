module;

#include <string>

#include "backend/backend.h"

module wick;

namespace wick {

Cuda::Cuda(int index) : index_(index) {
  if (index < 0) throw DeviceError("Cuda: a GPU's index cannot be negative, got " + std::to_string(index));
}

void Cuda::synchronize() const { detail::gpu_backend(index()).synchronize(); }

std::string to_string(Cpu /*device*/) { return "cpu"; }
std::string to_string(Cuda device) { return "cuda:" + std::to_string(device.index()); }

namespace detail {

DeviceId device_id(Cuda device) {
  const int index = device.index();
  gpu_backend(index);
  return static_cast<DeviceId>(index);
}

std::string device_name(DeviceId device) {
  return device == DeviceId::Cpu ? to_string(Cpu{}) : to_string(Cuda{static_cast<int>(device)});
}

}  // namespace detail
}  // namespace wick
