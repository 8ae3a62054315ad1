module;

#include <algorithm>
#include <functional>

#include "core/format_text.h"
#include "core/runtime.h"

module wick;

namespace wick {

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  for (const Shape* shape : {&a, &b}) detail::check_shape("broadcast_shapes", *shape, DType::Bool);
  return detail::broadcast("broadcast_shapes", a, b);
}

namespace detail {
namespace {

template <class Allocate>
Array allocate_with(std::string_view operation, const Shape& shape, DType dtype, DeviceId device,
                    const Allocate& take) {
  check_shape(operation, shape, dtype);
  Array array{.shape = shape, .strides = contiguous_strides(shape), .dtype = dtype, .device = device};
  if (shape.numel() == 0) return array;
  try {
    array.memory = take(shape.numel() * size_of(dtype));
  } catch (const OutOfMemory& cause) {
    throw OutOfMemory(
        format_text("{}: no room for a {} tensor of shape {}: {}", operation, dtype, shape, cause.what()));
  }
  array.data = array.memory->data();
  return array;
}

}  // namespace

int wrap_dim(std::string_view operation, int64_t dim, int ndim) {
  const int count = std::max(ndim, 1);
  if (dim < -count || dim >= count) {
    throw IndexError(
        format_text("{}: dimension {} is out of range: it must be from {} to {}", operation, dim, -count, count - 1));
  }
  return static_cast<int>(dim < 0 ? dim + count : dim);
}

void check_shape(std::string_view operation, const Shape& shape, DType dtype) {
  int64_t bytes = size_of(dtype);
  for (const int64_t size : shape) {
    if (size < 0) throw ShapeError(format_text("{}: the shape {} has a negative size", operation, shape));
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes)) {
      throw ShapeError(format_text("{}: the size of a {} tensor of shape {} overflows", operation, dtype, shape));
    }
  }
}

void check_same_device(std::string_view operation, const Array& a, const Array& b) {
  if (a.device == b.device) return;
  throw DeviceError(format_text("{}: the operands are on {} and {}; move one with to()", operation,
                                device_name(a.device), device_name(b.device)));
}

void check_choice(std::string_view operation, const Shape& shape, int64_t candidates) {
  if (candidates == 0)
    throw ShapeError(format_text("{}: there is nothing to choose from in the shape {}", operation, shape));
}

void check_has_matrices(std::string_view operation, const Array& array) {
  if (array.ndim() < 2) {
    throw ShapeError(format_text("{}: a matrix needs 2 dimensions or more, got the shape {}", operation, array.shape));
  }
}

void check_inner_sizes(std::string_view operation, const Shape& a, const Shape& b) {
  const int64_t rows = b[b.size() == 1 ? 0 : -2];
  if (a[-1] == rows) return;
  throw ShapeError(
      format_text("{}: cannot multiply {} by {}: the inner sizes {} and {} differ", operation, a, b, a[-1], rows));
}

Shape broadcast(std::string_view operation, const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  for (int dim = -std::min(a.size(), b.size()); dim < 0; ++dim) {
    if (a[dim] != b[dim] && a[dim] != 1 && b[dim] != 1) {
      throw ShapeError(format_text("{}: cannot broadcast {} with {}: sizes {} and {} differ in dimension {}", operation,
                                   a, b, a[dim], b[dim], shape.size() + dim));
    }
    shape[dim] = a[dim] == 1 ? b[dim] : a[dim];
  }
  return shape;
}

bool is_contiguous(const Array& array) {
  int64_t expected = 1;
  for (int dim = array.ndim() - 1; dim >= 0; --dim) {
    if (array.shape[dim] != 1 && array.strides[dim] != expected) return array.numel() == 0;
    expected *= array.shape[dim];
  }
  return true;
}

Extent extent_of(std::string_view operation, const Array& array) {
  Extent extent{0, array.element_size()};
  for (int dim = 0; dim < array.ndim(); ++dim) {
    int64_t& side = array.strides[dim] < 0 ? extent.begin : extent.end;
    int64_t reach = 0;
    int64_t length = 0;
    if (__builtin_mul_overflow((array.shape[dim] - 1) * array.element_size(), array.strides[dim], &reach) ||
        __builtin_add_overflow(side, reach, &side) || __builtin_sub_overflow(extent.end, extent.begin, &length)) {
      throw ShapeError(
          format_text("{}: the strides {} overflow with the shape {}", operation, array.strides, array.shape));
    }
  }
  return extent;
}

Array allocate(std::string_view operation, const Shape& shape, DType dtype, DeviceId device) {
  return allocate_with(operation, shape, dtype, device, [&](int64_t bytes) {
    return device == DeviceId::Cpu ? allocate_cpu_memory(bytes) : allocate_gpu_memory(static_cast<int>(device), bytes);
  });
}

Array allocate_pinned(std::string_view operation, const Shape& shape, DType dtype) {
  return allocate_with(operation, shape, dtype, DeviceId::Cpu, [](int64_t bytes) { return allocate_pinned(bytes); });
}

std::shared_ptr<Memory> adopt_memory(const Array& array, Extent extent, std::function<void()> on_release) {
  std::byte* const first = array.data + extent.begin;
  const int64_t bytes = extent.end - extent.begin;
  return array.device == DeviceId::Cpu
             ? adopt_cpu_memory(first, bytes, std::move(on_release))
             : adopt_gpu_memory(static_cast<int>(array.device), first, bytes, std::move(on_release));
}

void check_ndim(std::string_view operation, const Array& array, int ndim) {
  if (array.ndim() != ndim)
    throw ShapeError(format_text("{}: this needs {} dimensions, but the shape is {}", operation, ndim, array.shape));
}

void check_contiguous(std::string_view operation, const Array& array) {
  if (is_contiguous(array)) return;
  throw ValueError(
      format_text("{}: the tensor is not contiguous (shape {}, strides {}); contiguous() makes such a copy", operation,
                  array.shape, array.strides));
}

void refuse_read_only(std::string_view operation) {
  throw ValueError(
      format_text("{}: the memory is read-only; give the call a const element type, such as <const float>", operation));
}

Dims given_dims(std::string_view operation, const Dims& dims, std::optional<int64_t> dim) {
  if (dim && !dims.empty())
    throw ValueError(format_text("{}: give .dim or .dims, not both; got {} and {}", operation, *dim, dims));
  return dim ? Dims{*dim} : dims;
}

int64_t required_alignment(const Array& array) {
  return size_of(array.device == DeviceId::Cpu ? real_dtype(array.dtype) : array.dtype);
}

}  // namespace detail
}  // namespace wick
