// The spectrum of real data is Hermitian: X[-k] is the conjugate of X[k]. These works have it as their only operand.
#pragma once

#include "volumes.h"

namespace wick::detail::dsp {

WICK_HOST_DEVICE Extents opposite_row(const Volumes& spectrum, Extents at) {
  at[1] = at[1] == 0 ? 0 : spectrum.sizes[1] - at[1];
  at[2] = at[2] == 0 ? 0 : spectrum.sizes[2] - at[2];
  return at;
}

/// Fills the negative frequencies of each contiguous row. The pieces count those from the row's end.
struct CompleteSpectrum {
  static constexpr const char* name = "CompleteSpectrum";
  template <class Stored, class T>
  static constexpr bool takes = is_same<Stored, T> && ComplexNumber<T>;

  template <class Stored, class T, class Team>
  WICK_HOST_DEVICE void run(const Operands& operands, Piece piece, Team team) const {
    const Volumes& spectrum = operands.first;
    const Extents at = spectrum.start_of_row(piece.row);
    const T* const positive = spectrum.address<T>(opposite_row(spectrum, at)) + 1 + piece.begin;
    T* const negative = spectrum.address<T>(at) + spectrum.sizes[3] - 1 - piece.begin;
    team.for_each(
        piece.count, [&](int index) { return load(positive + index); },
        [&](int index, T value) { store(negative - index, small::conj(value)); });
  }
};

/// Keeps the Hermitian part of the columns that are their own opposites, which is all that NumPy's inverse sees of
/// them. cuFFT's result would otherwise be undefined. The pieces have a column for each: the first, and that of an even
/// length's highest frequency.
struct MakeHermitian {
  static constexpr const char* name = "MakeHermitian";
  template <class Stored, class T>
  static constexpr bool takes = CompleteSpectrum::takes<Stored, T>;

  template <class Stored, class T, class Team>
  WICK_HOST_DEVICE void run(const Operands& operands, Piece piece, Team team) const {
    const Volumes& spectrum = operands.first;
    const Extents at = spectrum.start_of_row(piece.row);
    T* const own = spectrum.address<T>(at);
    T* const opposite = spectrum.address<T>(opposite_row(spectrum, at));
    if (opposite < own) return;
    team.for_each(piece.count, [&](int index) {
      const int64_t column = index * (spectrum.sizes[3] - 1);
      constexpr RealPart<T> half = 0.5;
      const T mean =
          own == opposite ? T{own[column].real, 0} : own[column] * half + small::conj(opposite[column]) * half;
      opposite[column] = small::conj(mean);
      own[column] = mean;
    });
  }
};

}  // namespace wick::detail::dsp
