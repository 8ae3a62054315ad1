// A tensor with its element type and device erased: what operations and backends work on.
#pragma once

#include <cstddef>
#include <memory>

#include "dtype.h"
#include "shape.h"

namespace wick::detail {

/// The CPU, or the index of a GPU.
enum class DeviceId : int8_t { Cpu = -1, FirstGpu = 0 };

/// Bytes on a device, released with this object.
class Memory {
 public:
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;

  /// Notes that the thread's current stream is about to use the bytes, so that their release waits for it.
  virtual void record_stream() {}

  virtual bool is_pinned() const { return false; }

  /// Operations then refuse to write the bytes.
  void make_read_only() { is_read_only_ = true; }
  bool is_read_only() const { return is_read_only_; }

  std::byte* data() const { return data_; }
  int64_t size() const { return size_; }

 protected:
  Memory(void* data, int64_t size) : data_(static_cast<std::byte*>(data)), size_(size) {}

 private:
  std::byte* data_;
  int64_t size_;
  bool is_read_only_ = false;
};

Strides contiguous_strides(const Shape& shape);

struct Array {
  std::shared_ptr<Memory> memory{};  ///< may be null if there are no elements
  std::byte* data = nullptr;         ///< the element whose indices are all zero
  Shape shape{0};
  Strides strides{1};
  DType dtype = DType::Float32;
  DeviceId device = DeviceId::Cpu;

  int ndim() const { return shape.size(); }
  int64_t numel() const { return shape.numel(); }
  int64_t element_size() const { return size_of(dtype); }
  bool is_pinned() const { return memory && memory->is_pinned(); }
  bool is_read_only() const { return memory && memory->is_read_only(); }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

/// A backend's scratch memory, as a contiguous operand of another primitive.
template <class T>
Array array_over(T* data, const Shape& shape) {
  return {.data = reinterpret_cast<std::byte*>(data),
          .shape = shape,
          .strides = contiguous_strides(shape),
          .dtype = kernel_dtype<T>};
}

}  // namespace wick::detail
