module;

#include <cmath>
#include <cstring>
#include <format>
#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "backend/backend.h"

module wick;

namespace wick::detail {
namespace {

__extension__ using WideInteger = __int128;

Array generated(std::string_view operation, int64_t count, const Sequence& sequence, DType dtype, DeviceId device) {
  Array result = allocate(operation, {count}, dtype, device);
  if (count > 0) backend_of(device).generate(sequence, result);
  return result;
}

/// The scalar's value if it is a whole number that a 64-bit integer holds.
std::optional<WideInteger> as_integer(const Scalar& scalar) {
  if (const auto* value = std::get_if<int64_t>(&scalar.value())) return *value;
  if (const auto* value = std::get_if<uint64_t>(&scalar.value())) return *value;
  const double value = to_double(scalar);
  if (value != std::trunc(value) || std::abs(value) >= 0x1p63) return std::nullopt;
  return static_cast<int64_t>(value);
}

int64_t arange_length(double length) {
  if (length < 0x1p63) return static_cast<int64_t>(std::max(length, 0.0));
  throw ShapeError(std::format("arange: {} elements overflow a size", length));
}

Array integer_arange(WideInteger start, WideInteger stop, WideInteger step, DType dtype, DeviceId device) {
  const WideInteger length = std::max<WideInteger>((stop - start + step + (step > 0 ? -1 : 1)) / step, 0);
  arange_length(static_cast<double>(length));
  if (length > 0) {
    for (const WideInteger end : {start, start + (length - 1) * step}) {
      to_constant("arange", end < 0 ? Scalar(static_cast<int64_t>(end)) : Scalar(static_cast<uint64_t>(end)), dtype);
    }
  }
  return generated("arange", static_cast<int64_t>(length),
                   IntegerRamp{static_cast<uint64_t>(start), static_cast<uint64_t>(step)}, dtype, device);
}

RealRamp ramp_between(std::string_view operation, double start, double stop, int64_t steps) {
  if (steps < 0) throw ValueError(std::format("{}: the number of steps cannot be negative, got {}", operation, steps));
  const auto intervals = static_cast<double>(steps - 1);
  const double step = std::isfinite(stop - start) ? (stop - start) / intervals : stop / intervals - start / intervals;
  return {
      .start = start, .step = steps > 1 ? step : 0, .turn = steps - steps / 2, .last = stop, .last_index = steps - 1};
}

// NOLINTNEXTLINE(misc-no-recursion): one level for each dimension
std::byte* write_literal(const Literal& literal, const Array& array, int dim, std::byte* next) {
  if (literal.is_list() != (dim < array.ndim()) ||
      (literal.is_list() && std::ssize(literal.items()) != array.shape[dim])) {
    throw ShapeError(
        std::format("tensor: the lists are ragged: the first ones give the shape {}, but one at depth {} differs",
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
  const Traced traced(operation);
  to_constant(operation, value, dtype);
  Array result = allocate(operation, shape, dtype, device);
  assign(result, value);
  return result;
}

Array eye(int64_t rows, int64_t columns, DType dtype, DeviceId device) {
  const Traced traced("eye");
  Array result = full("eye", {rows, columns}, 0, dtype, device);
  assign(diagonal(result, 0, 0, 1), 1);
  return result;
}

Array arange(const Scalar& start, const Scalar& stop, const Scalar& step, DType dtype, DeviceId device) {
  const Traced traced("arange");
  const double first = to_constant("arange", start, DType::Float64).as<double>();
  const double limit = to_constant("arange", stop, DType::Float64).as<double>();
  const double stride = to_constant("arange", step, DType::Float64).as<double>();
  const auto refuse = [&](std::string_view rule) {
    return ValueError(std::format("arange: {}, got start {}, stop {} and step {}", rule, first, limit, stride));
  };
  if (stride == 0) throw refuse("the step cannot be 0");
  if (!std::isfinite(first) || !std::isfinite(limit) || !std::isfinite(stride)) throw refuse("all must be finite");
  if (kind_of(dtype) == Kind::Real) {
    const int64_t length = arange_length(std::ceil((limit - first) / stride));
    return generated("arange", length, RealRamp{.start = first, .step = stride, .turn = length}, dtype, device);
  }
  const auto whole = [&](const Scalar& scalar) {
    if (const std::optional<WideInteger> value = as_integer(scalar)) return *value;
    throw refuse(std::format("{} needs whole numbers of up to 64 bits", dtype));
  };
  return integer_arange(whole(start), whole(stop), whole(step), dtype, device);
}

Array linspace(double start, double stop, int64_t steps, DType dtype, DeviceId device) {
  const Traced traced("linspace");
  return generated("linspace", steps, ramp_between("linspace", start, stop, steps), dtype, device);
}

Array logspace(double start, double stop, int64_t steps, double base, DType dtype, DeviceId device) {
  const Traced traced("logspace");
  RealRamp exponents = ramp_between("logspace", start, stop, steps);
  exponents.is_exponent = true;
  exponents.base = base;
  return generated("logspace", steps, exponents, dtype, device);
}

void write_element(void* element, const Scalar& number, DType dtype) {
  const Constant constant = to_constant("tensor", number, dtype);
  std::memcpy(element, &constant, size_of(dtype));
}

Array from_literal(const Literal& literal, DType dtype, DeviceId device) {
  const Traced traced("tensor");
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
  const Traced traced("tensor");
  // The view is only read.
  const Array borrowed{.data = static_cast<std::byte*>(const_cast<void*>(elements)), .shape = {count}, .dtype = dtype};
  return device == DeviceId::Cpu ? clone(borrowed) : to_device(borrowed, device);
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
    if (data == nullptr) throw ValueError(std::format("{}: the pointer is null, with the shape {}", operation, shape));
    const int64_t alignment = size_of(device == DeviceId::Cpu ? real_dtype(dtype) : dtype);
    if (reinterpret_cast<uintptr_t>(data) % alignment != 0) {
      throw ValueError(
          std::format("{}: {} needs a pointer aligned to {} bytes, got {}", operation, dtype, alignment, data));
    }
    extent = extent_of(operation, array);
  }
  std::function<void()> release;
  if (on_release) release = [on_release, data] { on_release(data); };
  try {
    array.memory = backend_of(device).adopt(array.data + extent.begin, extent.end - extent.begin, std::move(release));
  } catch (const ValueError& cause) {
    throw ValueError(std::format("{}: {}", operation, cause.what()));
  }
  return array;
}

}  // namespace wick::detail
