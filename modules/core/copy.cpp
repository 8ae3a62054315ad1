// Copies that leave a device. Those within one are pointwise programs.
module;

#include <complex>
#include <format>
#include <vector>

#include "backend/backend.h"

module wick;

namespace wick::detail {
namespace {

void transfer(const Array& source, const Array& target, const CopyOptions& options = {}) {
  if (source.numel() == 0) return;
  backend_of(source.device == DeviceId::Cpu ? target.device : source.device)
      .transfer(source, target, !options.non_blocking);
}

Array pinned_copy(std::string_view operation, const Array& array) {
  Array copy = allocate_pinned(operation, array.shape, array.dtype);
  assign(copy, array);
  return copy;
}

/// The array as `transfer` takes it.
Array to_send(const Array& array, const CopyOptions& options) {
  const bool needs_pinning = options.non_blocking && array.device == DeviceId::Cpu;
  return needs_pinning && !(array.is_pinned() && is_contiguous(array)) ? pinned_copy("to", array) : contiguous(array);
}

/// Writes the elements in row-major order to host memory.
void read_elements(const Array& array, void* elements) {
  transfer(contiguous(array), {.data = static_cast<std::byte*>(elements),
                               .shape = array.shape,
                               .strides = contiguous_strides(array.shape),
                               .dtype = array.dtype});
}

}  // namespace

Array clone(const Array& array) {
  const Traced traced("clone");
  Array copy = allocate("clone", array.shape, array.dtype, array.device);
  assign(copy, array);
  return copy;
}

Array contiguous(const Array& array) { return is_contiguous(array) ? array : clone(array); }

Array to_device(const Array& array, DeviceId device, const CopyOptions& options) {
  if (array.device == device) return array;
  const Traced traced("to");
  Array copy = options.non_blocking && device == DeviceId::Cpu ? allocate_pinned("to", array.shape, array.dtype)
                                                               : allocate("to", array.shape, array.dtype, device);
  transfer(to_send(array, options), copy, options);
  return copy;
}

Array pinned(const Array& array) {
  const Traced traced("pin_memory");
  return array.is_pinned() ? array : pinned_copy("pin_memory", array);
}

void assign_across(const Array& target, const Array& source, const CopyOptions& options) {
  const bool is_plain = is_contiguous(target) && is_writable(target);
  if (is_plain && target.shape == source.shape && target.dtype == source.dtype &&
      unexpanded(source).shape == source.shape && (!options.non_blocking || target.device != DeviceId::Cpu)) {
    return transfer(to_send(source, options), target, options);
  }
  if (!options.non_blocking || target.device != DeviceId::Cpu || target.numel() == 0)
    return assign(target, expand(to_device(unexpanded(source), target.device, options), source.shape));
  // The CPU cannot convert or spread what has not arrived.
  check_writable("assign", target, "a view");
  if (!is_plain || !target.is_pinned())
    throw ValueError("assign: a non-blocking copy to the CPU needs a target that is pinned and contiguous");
  Array ready = source;
  if (target.shape != source.shape || target.dtype != source.dtype)
    assign(ready = allocate("assign", target.shape, target.dtype, source.device), source);
  transfer(contiguous(ready), target, options);
}

void read_item(const Array& array, void* item) {
  const Traced traced("item");
  if (array.numel() != 1) {
    throw ShapeError(std::format("item: the tensor must have one element, but has the shape {}", array.shape));
  }
  read_elements(array, item);
}

template <class T>
std::vector<T> to_vector(const Array& array) {
  const Traced traced("to_vector");
  std::vector<If<is_same<T, bool>, uint8_t, T>> elements(array.numel());
  read_elements(array, elements.data());
  if constexpr (is_same<T, bool>) {
    return {elements.begin(), elements.end()};
  } else {
    return elements;
  }
}

template std::vector<bool> to_vector(const Array&);
template std::vector<int8_t> to_vector(const Array&);
template std::vector<int16_t> to_vector(const Array&);
template std::vector<int32_t> to_vector(const Array&);
template std::vector<int64_t> to_vector(const Array&);
template std::vector<uint8_t> to_vector(const Array&);
template std::vector<uint16_t> to_vector(const Array&);
template std::vector<uint32_t> to_vector(const Array&);
template std::vector<uint64_t> to_vector(const Array&);
template std::vector<Half> to_vector(const Array&);
template std::vector<BFloat16> to_vector(const Array&);
template std::vector<float> to_vector(const Array&);
template std::vector<double> to_vector(const Array&);
template std::vector<std::complex<float>> to_vector(const Array&);
template std::vector<std::complex<double>> to_vector(const Array&);

}  // namespace wick::detail
