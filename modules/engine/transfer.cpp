// Copies between devices.
module;

#include <complex>
#include <vector>

#include "backend/run.h"
#include "backend/transfer.h"
#include "core/format_text.h"
#include "core/runtime.h"
#include "core/trace.h"

module wick;

namespace wick::detail {
namespace {

void transfer(const Array& source, const Array& target, const CopyOptions& options = {}) {
  if (source.numel() == 0) return;
  backend::run(source.device == DeviceId::Cpu ? target.device : source.device,
               backend::Transfer{source, target, !options.non_blocking});
}

Array pinned_copy(std::string_view operation, const Array& array) {
  Array copy = allocate_pinned(operation, array.shape, array.dtype);
  copy_elements(copy, array);
  return copy;
}

/// Pinned memory as a GPU's kernels see it. They read and write it in the stream's order, which the CPU cannot.
Array seen_from(DeviceId gpu, Array pinned_array) {
  pinned_array.device = gpu;
  return pinned_array;
}

/// A graph reads its source at each replay. So that must be pinned, by whomever, and the graph must keep it.
Array held_by_graph(DeviceId gpu, Array source) {
  const Extent extent = extent_of("to", source);
  try {
    source.memory = adopt_memory(seen_from(gpu, source), extent, [kept = source.memory] {});
  } catch (const ValueError&) {
    throw ValueError(
        "to: a graph cannot capture a copy from memory that is not pinned, as replays would not see it change; use "
        "empty_pinned or pin_memory");
  }
  return source;
}

/// Copies into a contiguous array of the same shape and dtype, on another device.
void send(Array source, const Array& target, const CopyOptions& options) {
  if (!options.non_blocking || source.device != DeviceId::Cpu) return transfer(contiguous(source), target, options);
  if (!source.is_pinned() && source.numel() > 0) {
    const bool is_captured = is_capturing(static_cast<int>(target.device));
    source = is_captured ? held_by_graph(target.device, source) : pinned_copy("to", source);
  }
  is_contiguous(source) ? transfer(source, target, options) : copy_elements(target, seen_from(target.device, source));
}

/// Writes the elements in row-major order to host memory.
void read_elements(const Array& array, void* elements) {
  transfer(contiguous(array), {.data = static_cast<std::byte*>(elements),
                               .shape = array.shape,
                               .strides = contiguous_strides(array.shape),
                               .dtype = array.dtype});
}

}  // namespace

Array to_device(const Array& array, DeviceId device, const CopyOptions& options) {
  if (array.device == device) return array;
  const TraceScope traced("to");
  Array copy = options.non_blocking && device == DeviceId::Cpu ? allocate_pinned("to", array.shape, array.dtype)
                                                               : allocate("to", array.shape, array.dtype, device);
  send(array, copy, options);
  return copy;
}

Array pinned(const Array& array) {
  const TraceScope traced("pin_memory");
  return array.is_pinned() ? array : pinned_copy("pin_memory", array);
}

void assign(const Array& target, const Array& source, const CopyOptions& options) {
  const TraceScope traced("assign");
  if (source.device == target.device) return copy_elements(target, source);
  const bool arrives_later = options.non_blocking && target.device == DeviceId::Cpu && target.numel() > 0;
  if (arrives_later && !target.is_pinned())
    throw ValueError("assign: a non-blocking copy to the CPU needs a target from empty_pinned or pin_memory");
  const bool is_alike = target.shape == source.shape && target.dtype == source.dtype;
  if (is_alike && is_contiguous(target) && is_writable(target) && unexpanded(source).shape == source.shape)
    return send(source, target, options);
  if (arrives_later) return copy_elements(seen_from(source.device, target), source);
  copy_elements(target, expand(to_device(unexpanded(source), target.device, options), source.shape));
}

void read_item(const Array& array, void* item) {
  const TraceScope traced("item");
  if (array.numel() != 1) {
    throw ShapeError(format_text("item: the tensor must have one element, but has the shape {}", array.shape));
  }
  read_elements(array, item);
}

template <class T>
std::vector<T> to_vector(const Array& array) {
  const TraceScope traced("to_vector");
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
