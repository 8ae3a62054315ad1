module;

#include <algorithm>

#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

namespace wick::detail {
namespace {

/// A width for each dimension of x.
Shape all_widths(const Array& x, Shape widths) {
  if (widths.size() > x.ndim())
    throw ShapeError(format_text("pad: there are more widths, {}, than dimensions in {}", widths, x.shape));
  if (std::ranges::any_of(widths, [](int64_t width) { return width < 0; }))
    throw ValueError(format_text("pad: the widths must be 0 or more, got {}; to crop, take a slice", widths));
  while (widths.size() < x.ndim()) widths.insert(0, 0);
  return widths;
}

/// Fills what follows the first `size` positions along `dim`.
void extend(const Array& lines, int dim, int64_t size, PadMode mode, const Scalar& value) {
  const int64_t end = lines.shape[dim];
  if (size == end) return;
  const auto part = [&](int64_t start, int64_t length) { return narrow(lines, dim, start, length); };
  if (mode == PadMode::Constant) return assign(part(size, end - size), value);
  if (mode == PadMode::Edge || size == 1) return assign(part(size, end - size), part(size - 1, 1));
  int64_t filled = size;
  if (mode != PadMode::Wrap) {
    const int64_t skipped = mode == PadMode::Reflect ? 1 : 0;
    const int64_t mirrored = std::min(size - 2 * skipped, end - size);
    assign(part(size, mirrored), flip(part(size - skipped - mirrored, mirrored), dim));
    filled += mirrored;
  }
  // That is one period.
  for (; filled < end; filled *= 2) {
    const int64_t length = std::min(filled, end - filled);
    assign(part(filled, length), part(0, length));
  }
}

}  // namespace

Array pad(const Array& x, const PadOptions& options) {
  const TraceScope traced("pad");
  if (!options.before.empty() && !options.after.empty() && options.before.size() != options.after.size()) {
    throw ValueError(
        format_text("pad: before and after must have as many widths, got {} and {}", options.before, options.after));
  }
  const Shape before = all_widths(x, options.before);
  const Shape after = all_widths(x, options.after);
  if (options.mode == PadMode::Constant) static_cast<void>(to_constant("pad", options.value, x.dtype));
  Shape shape = x.shape;
  for (int dim = 0; dim < x.ndim(); ++dim) {
    if (__builtin_add_overflow(shape[dim], before[dim], &shape[dim]) ||
        __builtin_add_overflow(shape[dim], after[dim], &shape[dim])) {
      throw ShapeError(format_text("pad: the size of dimension {} overflows", dim));
    }
    if (options.mode != PadMode::Constant && x.shape[dim] == 0 && shape[dim] > 0)
      throw ShapeError(format_text("pad: dimension {} of {} is empty, so only a constant can pad it", dim, x.shape));
  }
  Array result = allocate("pad", shape, x.dtype, x.device);
  if (result.numel() == 0) return result;
  const auto inside = [&](int dims) {
    Array part = result;
    for (int dim = 0; dim < dims; ++dim) part = narrow(part, dim, before[dim], x.shape[dim]);
    return part;
  };
  assign(inside(x.ndim()), x);
  for (int dim = x.ndim() - 1; dim >= 0; --dim) {
    const Array lines = inside(dim);
    const int64_t size = x.shape[dim];
    extend(narrow(lines, dim, before[dim], size + after[dim]), dim, size, options.mode, options.value);
    extend(flip(narrow(lines, dim, 0, before[dim] + size), dim), dim, size, options.mode, options.value);
  }
  return result;
}

}  // namespace wick::detail
