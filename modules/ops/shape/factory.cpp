module;

#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

namespace wick::detail {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): one level for each dimension
std::byte* write_literal(const Literal& literal, const Array& array, int dim, std::byte* next) {
  if (literal.is_list() != (dim < array.ndim()) ||
      (literal.is_list() && std::ssize(literal.items()) != array.shape[dim])) {
    throw ShapeError(
        format_text("tensor: the lists are ragged: the first ones give the shape {}, but one at depth {} differs",
                    array.shape, dim));
  }
  if (!literal.is_list()) {
    write_element(next, literal.number(), array.dtype);
    return next + array.element_size();
  }
  for (const Literal& item : literal.items()) next = write_literal(item, array, dim + 1, next);
  return next;
}

}  // namespace

Array full(std::string_view operation, const Shape& shape, const Scalar& value, DType dtype, DeviceId device) {
  const TraceScope traced(operation);
  to_constant(operation, value, dtype);
  Array result = allocate(operation, shape, dtype, device);
  assign(result, value);
  return result;
}

Array eye(int64_t rows, int64_t columns, DType dtype, DeviceId device) {
  const TraceScope traced("eye");
  Array result = full("eye", {rows, columns}, 0, dtype, device);
  assign(diagonal(result, 0, 0, 1), 1);
  return result;
}

void write_element(void* element, const Scalar& number, DType dtype) {
  const Constant constant = to_constant("tensor", number, dtype);
  std::memcpy(element, &constant, size_of(dtype));
}

Array from_literal(const Literal& literal, DType dtype, DeviceId device) {
  const TraceScope traced("tensor");
  Shape shape;
  for (const Literal* first = &literal; first->is_list(); first = first->items().data()) {
    shape.push_back(std::ssize(first->items()));
    if (first->items().empty()) break;
  }
  const Array result = allocate("tensor", shape, dtype, DeviceId::Cpu);
  write_literal(literal, result, 0, result.data);
  return to_device(result, device);
}

Array from_elements(const void* elements, int64_t count, DType dtype, DeviceId device) {
  const TraceScope traced("tensor");
  // The view is only read.
  const Array borrowed{.data = static_cast<std::byte*>(const_cast<void*>(elements)), .shape = {count}, .dtype = dtype};
  Array copy = allocate("tensor", {count}, dtype, device);
  assign(copy, borrowed);
  return copy;
}

Release own_release(void* callable, void (*run)(void* callable, void* data), void (*destroy)(void* callable)) {
  return [owned = std::shared_ptr<void>(callable, destroy), run](void* data) { run(owned.get(), data); };
}

Array from_pointer(std::string_view operation, void* data, const Shape& shape, const Strides& strides, DType dtype,
                   DeviceId device, const Release& on_release) {
  Array array =
      with_layout(operation, {.data = static_cast<std::byte*>(data), .dtype = dtype, .device = device}, shape, strides);
  Extent extent{0, 0};
  if (array.numel() > 0) {
    if (data == nullptr) throw ValueError(format_text("{}: the pointer is null, with the shape {}", operation, shape));
    const int64_t alignment = required_alignment(array);
    if (reinterpret_cast<uintptr_t>(data) % alignment != 0) {
      throw ValueError(
          format_text("{}: {} needs a pointer aligned to {} bytes, got {}", operation, dtype, alignment, data));
    }
    extent = extent_of(operation, array);
  }
  std::function<void()> release;
  if (on_release) release = [on_release, data] { on_release(data); };
  try {
    array.memory = adopt_memory(array, extent, std::move(release));
  } catch (const ValueError& cause) {
    throw ValueError(format_text("{}: {}", operation, cause.what()));
  }
  return array;
}

}  // namespace wick::detail
