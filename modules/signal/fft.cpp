module;

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <span>

#include "backend/function_id.h"
#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick.signal;

namespace wick::detail {
namespace {

constexpr int most_dims_at_once = 3;

Dims distinct_dims(std::string_view operation, const Array& x, const Dims& given, int default_count) {
  Dims dims;
  for (const int64_t dim : given) {
    const int wrapped = existing_dim(operation, x, dim);
    if (std::ranges::count(dims, wrapped) > 0)
      throw ValueError(format_text("{}: dimension {} is named twice in {}", operation, wrapped, given));
    dims.push_back(wrapped);
  }
  for (int dim = x.ndim() - default_count; given.empty() && dim < x.ndim(); ++dim) dims.push_back(dim);
  return dims;
}

bool is_real(Transform transform) { return transform == Transform::FromReal || transform == Transform::ToReal; }

/// The transform of up to three dimensions. `shape` has the signal's sizes along those.
Array transform_dims(std::string_view operation, Transform transform, const Array& x, const Dims& dims, Shape shape,
                     double scale) {
  Dims order;
  Shape sizes;
  for (int dim = 0; dim < x.ndim(); ++dim) {
    if (std::ranges::count(dims, dim) > 0) continue;
    order.push_back(dim);
    shape[dim] = x.shape[dim];
  }
  for (const int64_t dim : dims) {
    order.push_back(dim);
    sizes.push_back(shape[dim]);
  }
  if (transform == Transform::FromReal) shape[dims[-1]] = sizes[-1] / 2 + 1;
  const DType dtype = transform == Transform::ToReal ? real_dtype(spectrum_dtype(x.dtype)) : spectrum_dtype(x.dtype);
  Array result = allocate(operation, shape, dtype, x.device);
  const Strides strides = contiguous_strides(permute(result, order).shape);
  for (int position = 0; position < order.size(); ++position) result.strides[order[position]] = strides[position];
  if (result.numel() > 0) transform_into(permute(result, order), transform, permute(x, order), sizes, scale);
  return result;
}

Array transform_all(std::string_view operation, Transform transform, Array x, Dims dims, const Shape& shape,
                    double scale) {
  std::sort(dims.begin(), dims.end() - (is_real(transform) ? 1 : 0));
  const int groups = ceil_div(dims.size(), most_dims_at_once);
  for (int step = 0; step < groups; ++step) {
    // The halved dimension is in the last group, which is transformed first from real numbers and last to them.
    const int group = is_inverse(transform) ? groups - 1 - step : step;
    const int end = dims.size() - group * most_dims_at_once;
    const Dims part = std::span(dims.begin() + std::max(end - most_dims_at_once, 0), dims.begin() + end);
    const Transform complex = is_inverse(transform) ? Transform::Inverse : Transform::Forward;
    x = transform_dims(operation, group == 0 ? transform : complex, x, part, shape, step == 0 ? scale : 1);
  }
  return cast(x, groups == 0 ? spectrum_dtype(x.dtype) : x.dtype);
}

Array checked_fft(std::string_view operation, Transform transform, const Array& x, const FftnOptions& options) {
  const TraceScope traced(operation);
  if (transform == Transform::FromReal) check_ordered(operation, x.dtype);
  const Dims named = given_dims(operation, options.dims, options.dim);
  const int given = options.sizes.size();
  if (given > x.ndim() || (given > 0 && !named.empty() && given != named.size())) {
    throw ValueError(format_text("{}: the sizes {} must be one for each dimension of {} that is transformed", operation,
                                 options.sizes, x.shape));
  }
  const Dims dims = distinct_dims(operation, x, named, given > 0 ? given : x.ndim());
  if (dims.empty() && is_real(transform))
    throw ShapeError(format_text("{}: a 0-d tensor has no dimension to transform", operation));
  Shape shape = x.shape;
  double length = 1;
  for (int index = 0; index < dims.size(); ++index) {
    int64_t& size = shape[dims[index]];
    if (given == 0 && transform == Transform::ToReal && index == dims.size() - 1) size = 2 * (size - 1);
    if (given > 0 && options.sizes[index] != -1) size = options.sizes[index];
    if (size < 1) {
      throw ValueError(format_text("{}: the length along dimension {} of {} would be {}, but must be 1 or more",
                                   operation, dims[index], x.shape, size));
    }
    length *= static_cast<double>(size);
  }
  const bool divides = is_inverse(transform) == (options.norm == FftNorm::Backward);
  const double divisor = options.norm == FftNorm::Ortho ? std::sqrt(length) : (divides ? length : 1);
  return transform_all(operation, transform, x, dims, shape, 1 / divisor);
}

}  // namespace

Array fft(Transform transform, const Array& x, const FftOptions& options) {
  constexpr std::array names{"fft", "ifft", "rfft", "irfft"};
  const std::string_view operation = names.at(static_cast<size_t>(transform));
  const int dim = existing_dim(operation, x, options.dim);
  if (options.n && *options.n < 1)
    throw ValueError(format_text("{}: n must be 1 or more, got {}", operation, *options.n));
  return checked_fft(operation, transform, x,
                     {.sizes = options.n ? Shape{*options.n} : Shape{}, .dim = dim, .norm = options.norm});
}

Array fft(Transform transform, const Array& x, const FftnOptions& options) {
  constexpr std::array names{"fftn", "ifftn", "rfftn", "irfftn"};
  return checked_fft(names.at(static_cast<size_t>(transform)), transform, x, options);
}

Array fftshift(const Array& x, const FftShiftOptions& options, bool inverts) {
  const std::string_view operation = inverts ? "ifftshift" : "fftshift";
  const TraceScope traced(operation);
  const Dims dims = distinct_dims(operation, x, given_dims(operation, options.dims, options.dim), x.ndim());
  if (dims.empty() || x.numel() == 0) return clone(x);
  Shape shifts;
  for (const int64_t dim : dims) shifts.push_back(x.shape[dim] / (inverts ? -2 : 2));
  return roll(x, shifts, {dims});
}

Array fftfreq(int64_t n, double spacing, bool is_one_sided, DType dtype, DeviceId device) {
  const std::string_view operation = is_one_sided ? "rfftfreq" : "fftfreq";
  const TraceScope traced(operation);
  if (n < 1) throw ValueError(format_text("{}: n must be 1 or more, got {}", operation, n));
  if (spacing == 0 || !std::isfinite(spacing))
    throw ValueError(format_text("{}: the spacing must be finite and not 0, got {}", operation, spacing));
  Expression cycles = arange(0, is_one_sided ? n / 2 + 1 : n, 1, DType::Float64, device);
  if (!is_one_sided)
    cycles = deferred<fn::Where>(deferred<fn::Less>(cycles, n - n / 2), cycles, deferred<fn::Subtract>(cycles, n));
  return evaluate(cast(deferred<fn::Divide>(cycles, static_cast<double>(n) * spacing), dtype));
}

}  // namespace wick::detail
