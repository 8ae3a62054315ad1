// Prepares the operands of `backend::Fft`.
module;

#include <algorithm>

#include "backend/function_id.h"
#include "backend/run.h"
#include "backend/signal.h"

module wick.signal;

namespace wick::detail {
namespace {

/// Copies x to the start of the target's last dimensions, and zeros to the rest.
void copy_padded(Array target, const Array& x, double scale) {
  for (int dim = 0; dim < x.ndim(); ++dim) {
    if (x.shape[dim] == target.shape[dim]) continue;
    assign(slice(target, dim, {.start = x.shape[dim]}), 0);
    target = narrow(target, dim, 0, x.shape[dim]);
  }
  if (scale == 1) return assign(target, x);
  assign(target, deferred<fn::Multiply>(cast(Expression(x), target.dtype), scale));
}

template <class Work>
void run_on_rows(const Array& spectrum, int rank, int64_t columns) {
  Shape shape{-1, 1, 1, 1};
  std::copy(spectrum.shape.end() - rank, spectrum.shape.end(), shape.end() - rank);
  const Array rows = view(spectrum, shape);
  backend::run(rows.device, backend::RunOnPieces<Work>{{}, {rows.numel() / rows.shape[-1], columns}, rows, rows, rows});
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): one level
void transform_into(const Array& output, Transform transform, const Array& x, const Shape& sizes, double scale) {
  const int rank = sizes.size();
  const int64_t bins = sizes[-1] / 2 + 1;
  if (transform == Transform::Forward && kind_of(x.dtype) != Kind::Complex && sizes[-1] > 2) {
    transform_into(narrow(output, -1, 0, bins), Transform::FromReal, x, sizes, scale);
    return run_on_rows<dsp::CompleteSpectrum>(output, rank, sizes[-1] - bins);
  }

  const DType dtype = transform == Transform::FromReal ? real_dtype(output.dtype) : spectrum_dtype(output.dtype);
  Shape shape = output.shape;
  shape[-1] = transform == Transform::ToReal ? bins : sizes[-1];
  Array input = x;
  for (int dim = -rank; dim < 0; ++dim) input = slice(input, dim, {.stop = shape[dim]});

  const auto from_copy = [&] {
    const Array copy = dtype == output.dtype ? output : allocate("fft", shape, dtype, x.device);
    copy_padded(copy, input, scale);
    if (transform == Transform::ToReal) run_on_rows<dsp::MakeHermitian>(copy, rank, 2 - sizes[-1] % 2);
    transform_scratch(output, copy, rank, is_inverse(transform));
  };
  if (input.shape != shape || input.dtype != dtype) return from_copy();
  backend::run(x.device, backend::Fft{input, output, rank, is_inverse(transform), scale, from_copy});
}

Array signal_under(const Array& spectrum, int64_t length, DType dtype) {
  Array signal = spectrum;
  if (dtype == spectrum.dtype) return signal;
  for (int dim = 0; dim + 1 < signal.ndim(); ++dim) signal.strides[dim] *= 2;
  signal.shape[-1] = length;
  signal.dtype = dtype;
  return signal;
}

void transform_scratch(const Array& output, const Array& input, int rank, bool inverts) {
  backend::run(input.device, backend::Fft{input, output, rank, inverts, 1, {}});
}

int64_t part_bytes(DeviceId device, bool takes_scratch) {
  int64_t bytes = 0;
  backend::run(device, backend::FindPartSize{takes_scratch, bytes});
  return bytes;
}

}  // namespace wick::detail
