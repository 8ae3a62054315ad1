// Copies between devices.
module;

#include <complex>
#include <cstring>
#include <optional>
#include <vector>

#include "backend/run.h"
#include "backend/transfer.h"
#include "core/dispatch.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/runtime.h"
#include "core/trace.h"

module wick;

namespace wick::detail {
namespace {

DeviceId gpu_of(const Array& source, const Array& target) {
  return source.device == DeviceId::Cpu ? target.device : source.device;
}

/// The driver moves ordinary host memory through pinned buffers with one thread. Here all threads fill or empty one
/// buffer while the GPU copies the other.
class StagedCopy {
 public:
  static constexpr int64_t buffer_bytes = int64_t{4} << 20;

  /// None for a copy that is short, stays on one side or is made by the GPU alone, or if no memory can be pinned.
  static std::optional<StagedCopy> plan(const Array& source, const Array& target) {
    const Array& host = source.device == DeviceId::Cpu ? source : target;
    const bool crosses = (source.device == DeviceId::Cpu) != (target.device == DeviceId::Cpu);
    if (!crosses || host.numel() * host.element_size() < 2 * buffer_bytes ||
        gpu_can_reach(static_cast<int>(gpu_of(source, target)), host.data))
      return {};
    try {
      return StagedCopy(source, target);
    } catch (const OutOfMemory&) {
      return {};
    }
  }

  void run() const {
    const int64_t parts = ceil_div(source_.numel(), length_);
    for (int64_t part = 0; part <= parts; ++part) {
      // An upload runs one part behind the threads, and a download one ahead.
      const bool uploads = source_.device == DeviceId::Cpu;
      if (uploads && part < parts) copy_elements(buffer(part), piece(source_, part));
      stream_->synchronize();
      if (part < parts) uploads ? queue(buffer(part), piece(target_, part)) : queue(piece(source_, part), buffer(part));
      if (!uploads && part > 0) copy_elements(piece(target_, part - 1), buffer(part - 1));
    }
  }

 private:
  StagedCopy(const Array& source, const Array& target)
      : source_(view(source, {-1})),
        target_(view(target, {-1})),
        length_(buffer_bytes / source.element_size()),
        buffers_(allocate_pinned("to", {2, length_}, source.dtype)),
        stream_(current_stream(static_cast<int>(gpu_of(source, target)))) {}

  static void queue(const Array& source, const Array& target) {
    backend::run(gpu_of(source, target), backend::Transfer{source, target, false});
  }

  Array piece(const Array& whole, int64_t part) const {
    return slice(whole, 0, {part * length_, (part + 1) * length_});
  }
  Array buffer(int64_t part) const { return narrow(select(buffers_, 0, part % 2), 0, 0, piece(source_, part).numel()); }

  Array source_;
  Array target_;
  int64_t length_;
  Array buffers_;
  std::shared_ptr<StreamImpl> stream_;
};

void transfer(const Array& source, const Array& target, const CopyOptions& options = {}) {
  if (source.numel() == 0) return;
  if (const auto staged = StagedCopy::plan(source, target)) return staged->run();
  backend::run(gpu_of(source, target), backend::Transfer{source, target, !options.non_blocking});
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
    source = is_capturing(target.device) ? held_by_graph(target.device, source) : pinned_copy("to", source);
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

void read_item_as(const Array& array, void* item, DType dtype) {
  const Scalar value = visit_type(Elements{}, static_cast<size_t>(array.dtype),
                                  [&]<class T>(Tag<T>) { return Scalar(item_of<T>(array)); });
  const Constant constant = to_constant("item", value, dtype);
  std::memcpy(item, &constant, size_of(dtype));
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
