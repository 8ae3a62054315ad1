// From signals to windowed frames and back. The operands are the signals, one in each row, their frames, of the shape
// [signals, frames, size], and the contiguous window.
#pragma once

#include "volumes.h"

namespace wick::detail::dsp {

struct Framing {
  int64_t hop;
  int64_t start;  ///< of the first frame, in its signal; it may lie outside
};

/// Beyond its ends, a signal is reflected. The pieces cover the frames.
struct CutFrames {
  static constexpr const char* name = "CutFrames";
  template <class Stored, class T>
  static constexpr bool takes = ComplexNumber<Stored> == ComplexNumber<T>;

  Framing framing;

  template <class Stored, class T, class Team>
  WICK_HOST_DEVICE void run(const Operands& operands, Piece piece, Team team) const {
    const Volumes& signals = operands.first;
    const Extents at = operands.second.start_of_row(piece.row);
    const Stored* const signal = signals.address<Stored>({0, 0, at[1], 0});
    const auto* const window = static_cast<const RealPart<T>*>(operands.third.data) + piece.begin;
    T* const frame = operands.second.address<T>(at) + piece.begin;
    const int64_t start = framing.start + at[2] * framing.hop + piece.begin;
    const int64_t last = signals.sizes[3] - 1;
    const int64_t step = signals.strides[3];
    if (start >= 0 && start + piece.count - 1 <= last) {
      const Stored* const first = signal + start * step;
      return team.for_each(
          piece.count, [&](int index) { return convert<T>(load(first + index * step)) * window[index]; },
          [&](int index, T value) { store(frame + index, value); });
    }
    team.for_each(piece.count, [&](int index) {
      const int64_t phase = larger(start + index, -start - index) % larger<int64_t>(2 * last, 1);
      frame[index] = convert<T>(signal[smaller(phase, 2 * last - phase) * step]) * window[index];
    });
  }
};

/// The least-squares signal of unscaled inverse transforms. The pieces cover the signals, and frames all their samples.
struct OverlapAdd {
  static constexpr const char* name = "OverlapAdd";
  template <class Stored, class T>
  static constexpr bool takes = is_same<Stored, T>;

  Framing framing;

  template <class Stored, class T, class Team>
  WICK_HOST_DEVICE void run(const Operands& operands, Piece piece, Team team) const {
    using Real = RealPart<T>;
    const Volumes& frames = operands.second;
    const T* const first_frame = frames.address<T>({0, piece.row, 0, 0});
    const auto* const window = static_cast<const Real*>(operands.third.data);
    T* const signal = operands.first.address<T>({0, 0, piece.row, piece.begin});
    const int64_t size = frames.sizes[3];
    const int64_t hop = framing.hop;
    team.for_each(piece.count, [&](int index) {
      const int64_t position = piece.begin + index - framing.start;
      int64_t frame = smaller(position / hop, frames.sizes[2] - 1);
      // In double, the squares of a float window stay in range, and many small hops lose nothing.
      Widened<T> total{};
      double envelope = 0;
      for (int64_t offset = position - frame * hop; frame >= 0 && offset < size; --frame, offset += hop) {
        const double weight = window[offset];
        total = total + convert<Widened<T>>(first_frame[frame * frames.strides[2] + offset]) * weight;
        envelope += weight * weight;
      }
      signal[index] = convert<T>(total * (1 / (envelope * static_cast<double>(size))));
    });
  }
};

}  // namespace wick::detail::dsp
