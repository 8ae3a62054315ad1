module;

#include <algorithm>
#include <format>

#include "backend/function_id.h"
#include "backend/run.h"
#include "backend/signal.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick.signal;

import :overlap_save;

namespace wick::detail {
namespace {

void check_operands(std::string_view operation, const Array& x, const Array& kernel, ConvolveMode mode) {
  check_same_device(operation, x, kernel);
  if (kernel.ndim() < 1 || kernel.ndim() > std::min(x.ndim(), 3)) {
    throw ShapeError(
        format_text("{}: the kernel must have 1 to 3 dimensions, and no more than x, but their shapes are {} and {}",
                    operation, kernel.shape, x.shape));
  }
  bool is_longer = false;
  bool is_shorter = false;
  for (int dim = -kernel.ndim(); dim < 0; ++dim) {
    if (x.shape[dim] == 0 || kernel.shape[dim] == 0) {
      throw ShapeError(
          format_text("{}: only a dimension of the batch may be empty, but x has the shape {} and the kernel {}",
                      operation, x.shape, kernel.shape));
    }
    is_longer |= kernel.shape[dim] > x.shape[dim];
    is_shorter |= kernel.shape[dim] < x.shape[dim];
  }
  if (mode == ConvolveMode::Valid && is_longer && is_shorter) {
    throw ShapeError(format_text(
        "{}: with ConvolveMode::Valid, one of x and the kernel must fit in the other, but their shapes are {} and {}",
        operation, x.shape, kernel.shape));
  }
}

/// With its batch as one dimension, and ones in front.
Array as_volumes(const Array& array, int rank) {
  Shape shape{1, 1, 1, 1};
  std::copy(array.shape.end() - rank, array.shape.end(), shape.end() - rank);
  shape[-rank - 1] = -1;
  return reshape(array, shape);
}

/// Slides the taps over x as they are.
Array slide(std::string_view operation, const Array& x, const Array& taps, ConvolveMode mode) {
  Shape shape = x.shape;
  dsp::Extents origin{};
  for (int dim = -taps.ndim(); dim < 0; ++dim) {
    const int64_t reach = taps.shape[dim] - 1;
    int64_t skipped = reach / 2;  // of the full result
    if (mode == ConvolveMode::Full) {
      skipped = 0;
      if (__builtin_add_overflow(shape[dim], reach, &shape[dim]))
        throw ShapeError(format_text("{}: the size of the result overflows", operation));
    } else if (mode == ConvolveMode::Valid) {
      skipped = std::min(x.shape[dim] - 1, reach);
      shape[dim] = std::abs(x.shape[dim] - taps.shape[dim]) + 1;
    }
    origin[dsp::Extents::count + dim] = reach - skipped;
  }
  Array result = allocate(operation, shape, promote(x.dtype, taps.dtype), x.device);
  if (result.numel() == 0) return result;
  const Array input = as_volumes(x, taps.ndim());
  const Array kernel = as_volumes(taps, taps.ndim());
  const Array output = as_volumes(result, taps.ndim());
  const auto try_blocks = [&](double cost, const backend::BlockCosts& costs) {
    return try_overlap_save({input, kernel, output, origin, nullptr, {}}, cost, costs);
  };
  backend::run(x.device, backend::Correlate{input, kernel, output, origin, nullptr, try_blocks});
  return result;
}

}  // namespace

Array convolve(const Array& x, const Array& kernel, const ConvolveOptions& options) {
  const TraceScope traced("convolve");
  check_operands("convolve", x, kernel, options.mode);
  Array taps = kernel;
  for (int dim = 0; dim < taps.ndim(); ++dim) taps = flip(taps, dim);
  return slide("convolve", x, taps, options.mode);
}

Array correlate(const Array& x, const Array& kernel, const ConvolveOptions& options) {
  const TraceScope traced("correlate");
  check_operands("correlate", x, kernel, options.mode);
  return slide("correlate", x, kind_of(kernel.dtype) == Kind::Complex ? compute<fn::Conj>(kernel) : kernel,
               options.mode);
}

}  // namespace wick::detail
