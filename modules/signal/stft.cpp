module;

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>
#include <vector>

#include "backend/function_id.h"
#include "backend/run.h"
#include "backend/signal.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick.signal;

namespace wick::detail {
namespace {

/// The checked window and options of either direction.
struct Frames {
  DType spectrum;
  Array window;  ///< contiguous, in the spectrum's precision
  int64_t size;
  int64_t hop;
  int64_t lead;  ///< how far the first frame starts before the signal

  Frames(std::string_view operation, const Array& x, const Array& given, std::optional<int64_t> given_hop, bool center)
      : spectrum(spectrum_dtype(promote(x.dtype, given.dtype))),
        size(given.numel()),
        hop(given_hop.value_or(std::max<int64_t>(size / 4, 1))),
        lead(center ? size / 2 : 0) {
    check_same_device(operation, x, given);
    check_ordered(operation, given.dtype);
    if (given.ndim() != 1 || size == 0) {
      throw ShapeError(
          format_text("{}: the window must be a vector that is not empty, got the shape {}", operation, given.shape));
    }
    if (hop < 1) throw ValueError(format_text("{}: the hop must be 1 or more, got {}", operation, hop));
    window = contiguous(cast(given, real_dtype(spectrum)));
  }

  int64_t bins(bool is_complex) const { return is_complex ? size : size / 2 + 1; }
};

struct Span {
  int64_t start;
  int64_t count;
};

/// Calls `work(signals, frames)` on parts of about `most` frames: whole signals, or parts of one.
template <class Work>
void for_each_part(int64_t signals, int64_t frames, int64_t most, const Work& work) {
  const int64_t across = even_part(frames, std::max<int64_t>(most, 1));
  const int64_t down = even_part(signals, std::max<int64_t>(most / frames, 1));
  for (int64_t signal = 0; signal < signals; signal += down) {
    for (int64_t frame = 0; frame < frames; frame += across)
      work(Span{signal, std::min(down, signals - signal)}, Span{frame, std::min(across, frames - frame)});
  }
}

Array part_of(const Array& array, int dim, Span span) { return narrow(array, dim, span.start, span.count); }

/// Refuses a sample from `lead` to `end` whose weights are all lost among rounding errors.
void check_invertible(const Frames& framing, int64_t frames, int64_t end) {
  const std::vector<double> weights = to_vector<double>(cast(to_device(framing.window, DeviceId::Cpu), DType::Float64));
  double largest = 0;
  for (const double weight : weights) {
    if (!std::isfinite(weight)) throw ValueError("istft: the window must be finite");
    largest = std::max(largest, std::abs(weight));
  }
  const int64_t size = framing.size;
  const int64_t hop = framing.hop;
  const double least = 64 * largest * (framing.spectrum == DType::Complex64 ? 0x1p-24 : 0x1p-53);
  // For each offset in the window: the nearest one, whole hops before it, with a weight that counts.
  std::vector<int64_t> nearest(size);
  for (int64_t offset = 0; offset < size; ++offset)
    nearest[offset] = std::abs(weights[offset]) > least ? offset : (offset >= hop ? nearest[offset - hop] : -1);

  // Between the first window's end and the last one's start, the weights repeat with each hop.
  const int64_t last_start = (frames - 1) * hop;
  for (int64_t position = framing.lead; position < end; ++position) {
    if (position - hop >= size) position = std::max(position, std::min(last_start, end - 1));
    const int64_t farthest = position < size ? position : position - ceil_div(position - size + 1, hop) * hop;
    if (farthest < 0 || nearest[farthest] < std::max<int64_t>(position - last_start, 0)) {
      throw ValueError(
          format_text("istft: with a hop of {}, no window of {} gives sample {} any weight, so it cannot be recovered",
                      hop, size, position - framing.lead));
    }
  }
}

}  // namespace

Array cosine_window(const WindowTerms& terms, int64_t n, DType dtype, DeviceId device) {
  const TraceScope traced(terms.name);
  if (n < 0) throw ValueError(format_text("{}: n must be 0 or more, got {}", terms.name, n));
  if (n <= 1) return full(terms.name, {n}, 1, dtype, device);
  const Expression index = arange(0, n, 1, DType::Float64, device);
  const Expression from_end = deferred<fn::Minimum>(index, deferred<fn::Subtract>(n, index));
  const Expression sine =
      deferred<fn::Sin>(deferred<fn::Multiply>(from_end, std::numbers::pi / static_cast<double>(n)));
  const Expression hann = deferred<fn::Multiply>(sine, sine);
  const Expression slope = deferred<fn::Add>(deferred<fn::Multiply>(hann, terms.square), terms.linear);
  return evaluate(cast(deferred<fn::Add>(deferred<fn::Multiply>(hann, slope), terms.constant), dtype));
}

Array stft(const Array& x, const Array& window, const StftOptions& options) {
  const TraceScope traced("stft");
  const Frames framing("stft", x, window, options.hop, options.center);
  const int64_t length = x.shape[existing_dim("stft", x, -1)];
  if (length < std::max<int64_t>(framing.size - 2 * framing.lead, 1))
    throw ShapeError(format_text("stft: a signal of {} samples is too short for a window of {}", length, framing.size));
  const bool is_complex = kind_of(x.dtype) == Kind::Complex;
  const int64_t frames = (length - framing.size + 2 * framing.lead) / framing.hop + 1;
  const int64_t bins = framing.bins(is_complex);
  Shape shape = x.shape;
  shape[-1] = frames;
  shape.push_back(bins);
  Array result = allocate("stft", shape, framing.spectrum, x.device);
  if (result.numel() == 0) return result;

  const Array signals = reshape(x, {-1, length});
  const Array spectra = view(result, {-1, frames, bins});
  const int64_t most = part_bytes(x.device, false) / (bins * result.element_size());
  for_each_part(signals.shape[0], frames, most, [&](Span rows, Span part) {
    const Array target = part_of(part_of(spectra, 0, rows), 1, part);
    const Array cut = signal_under(target, framing.size, is_complex ? target.dtype : framing.window.dtype);
    backend::run(x.device,
                 backend::RunOnPieces<dsp::CutFrames>{{{framing.hop, part.start * framing.hop - framing.lead}},
                                                      {rows.count * part.count, framing.size},
                                                      part_of(signals, 0, rows),
                                                      cut,
                                                      framing.window});
    transform_scratch(target, cut, 1, false);
  });
  return result;
}

Array istft(const Array& spectrum, const Array& window, const IstftOptions& options, std::optional<Kind> kind) {
  const TraceScope traced("istft");
  const Frames framing("istft", spectrum, window, options.hop, options.center);
  if (spectrum.ndim() < 2 || spectrum.shape[-2] == 0) {
    throw ShapeError(format_text(
        "istft: the spectrum must have the shape [..., frames, bins], with a frame or more, got {}", spectrum.shape));
  }
  const int64_t frames = spectrum.shape[-2];
  const int64_t bins = spectrum.shape[-1];
  const bool is_complex = kind ? kind == Kind::Complex : bins == framing.size && bins != framing.bins(false);
  if (bins != framing.bins(is_complex)) {
    throw ShapeError(
        format_text("istft: a window of {} gives {} bins for a real signal, and {} for one that istft<std::complex<T>> "
                    "recovers, but the spectrum has the shape {}",
                    framing.size, framing.bins(false), framing.size, spectrum.shape));
  }
  if (options.length && *options.length < 0)
    throw ValueError(format_text("istft: the length must be 0 or more, got {}", *options.length));
  int64_t covered = 0;
  if (__builtin_mul_overflow(frames - 1, framing.hop, &covered) ||
      __builtin_add_overflow(covered, framing.size, &covered))
    throw ShapeError(format_text("istft: the length of {} frames with a hop of {} overflows", frames, framing.hop));
  const int64_t length = options.length.value_or(covered - 2 * framing.lead);
  const int64_t known = std::min(length, covered - framing.lead);
  if (options.check) check_invertible(framing, frames, framing.lead + known);

  Shape shape = spectrum.shape;
  shape.erase(shape.size() - 1);
  shape[-1] = length;
  Array result = allocate("istft", shape, is_complex ? framing.spectrum : framing.window.dtype, spectrum.device);
  if (result.numel() == 0) return result;
  const Array signals = view(result, {-1, length});
  const Array spectra = reshape(spectrum, {-1, frames, bins});
  if (known < length) assign(slice(signals, 1, {.start = known}), 0);

  // A part also needs the earlier frames that reach into it.
  const int64_t overlap = (framing.size - 1) / framing.hop;
  const int64_t most = std::max(part_bytes(result.device, true) / (2 * bins * size_of(framing.spectrum)), 2 * overlap);
  for_each_part(signals.shape[0], frames, most, [&](Span rows, Span part) {
    const int64_t next = part.start + part.count;
    const int64_t begin = std::max<int64_t>(part.start * framing.hop - framing.lead, 0);
    const int64_t end = next == frames ? known : std::min(next * framing.hop - framing.lead, known);
    if (begin >= end) return;
    const int64_t first = std::max<int64_t>(part.start - overlap, 0);
    const Array pieces = allocate("istft", {rows.count, next - first, framing.size}, result.dtype, result.device);
    transform_into(pieces, is_complex ? Transform::Inverse : Transform::ToReal,
                   part_of(part_of(spectra, 0, rows), 1, {first, next - first}), {framing.size}, 1);
    backend::run(result.device,
                 backend::RunOnPieces<dsp::OverlapAdd>{{{framing.hop, first * framing.hop - framing.lead - begin}},
                                                       {rows.count, end - begin, 128},
                                                       part_of(part_of(signals, 0, rows), 1, {begin, end - begin}),
                                                       pieces,
                                                       framing.window});
  });
  return result;
}

}  // namespace wick::detail
