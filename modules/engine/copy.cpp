// Copies within one device: programs with no call.
module;

#include <optional>

#include "core/array.h"
#include "core/trace.h"

module wick;

import :program_builder;

namespace wick::detail {

void copy_elements(const Array& target, const Array& source) {
  ProgramBuilder builder("assign");
  builder.store(target, builder.input(source));
}

void assign(const Array& target, const Scalar& value) {
  const TraceScope traced("assign");
  ProgramBuilder builder("assign");
  builder.store(target, builder.constant(value, target.dtype));
}

Array cast(const Array& array, DType dtype) {
  if (array.dtype == dtype) return array;
  const TraceScope traced("cast");
  ProgramBuilder builder("cast");
  return builder.evaluate(builder.cast(builder.input(array), dtype));
}

Array clone(const Array& array) {
  const TraceScope traced("clone");
  Array copy = allocate("clone", array.shape, array.dtype, array.device);
  copy_elements(copy, array);
  return copy;
}

Array contiguous(const Array& array) { return is_contiguous(array) ? array : clone(array); }

Array reshape(const Array& array, const Shape& shape) {
  if (std::optional<Array> result = try_view("reshape", array, shape)) return *std::move(result);
  return view(clone(array), shape);
}

}  // namespace wick::detail
