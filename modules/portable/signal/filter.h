// The product of spectra, for real blocks. Each two neighbours of a row are transformed as one complex number, which
// takes the libraries half the passes of a real transform. The spectra of the even and the odd elements are then the
// Hermitian and the anti-Hermitian part, so a frequency is multiplied together with its opposite.
// The operands are such spectra, and the kernel's three factors. The pieces cover the first half of each row, and one.
#pragma once

#include "hermitian.h"

namespace wick::detail::dsp {

/// Twice the spectra of the even and of the odd elements.
template <class T>
struct Phases {
  T even;
  T odd;

  WICK_HOST_DEVICE static Phases of(T own, T opposite) {
    return {{own.real + opposite.real, own.imag - opposite.imag}, {own.imag + opposite.imag, opposite.real - own.real}};
  }
};

/// Makes the factors from the kernel's spectrum. They have the scale of the inverse transform.
struct PrepareFilter {
  static constexpr const char* name = "PrepareFilter";
  template <class Stored, class T>
  static constexpr bool takes = CompleteSpectrum::takes<Stored, T>;

  template <class Stored, class T, class Team>
  WICK_HOST_DEVICE void run(const Operands& operands, Piece piece, Team team) const {
    using Real = RealPart<T>;
    const Volumes& spectrum = operands.first;
    const Extents at = spectrum.start_of_row(piece.row);
    const T* const own = spectrum.address<T>(at);
    const T* const opposite = spectrum.address<T>(opposite_row(spectrum, at));
    T* const factors = operands.second.address<T>(at);
    const int64_t length = spectrum.sizes[3];
    const auto scale = static_cast<Real>(0.25 / static_cast<double>(spectrum.sizes.volume()));
    team.for_each(piece.count, [&](int index) {
      constexpr double full_turn = 6.283185307179586;
      const int64_t bin = piece.begin + index;
      const auto [even, odd] = Phases<T>::of(own[bin], opposite[bin == 0 ? 0 : length - bin]);
      const double angle = full_turn * static_cast<double>(bin) / static_cast<double>(length);
      const T delay = convert<T>(ComplexOf<double>{::cos(angle), ::sin(angle)});
      factors[bin] = small::conj(even) * scale;
      factors[bin + operands.second.strides[0]] = small::conj(odd) * scale;
      factors[bin + 2 * operands.second.strides[0]] = small::conj(odd) * scale * delay;
    });
  }
};

/// Correlates with the kernel, in place.
struct ApplyFilter {
  static constexpr const char* name = "ApplyFilter";
  template <class Stored, class T>
  static constexpr bool takes = CompleteSpectrum::takes<Stored, T>;

  template <class Stored, class T, class Team>
  WICK_HOST_DEVICE void run(const Operands& operands, Piece piece, Team team) const {
    const Volumes& spectra = operands.first;
    Extents at = spectra.start_of_row(piece.row);
    const int64_t length = spectra.sizes[3];
    T* const own = spectra.address<T>(at);
    T* const opposite = spectra.address<T>(opposite_row(spectra, at));
    at[0] = 0;
    const T* const factors = operands.second.address<T>(at);
    const int64_t step = operands.second.strides[0];
    // A column that is its own opposite is done with the earlier of its two rows.
    const bool skips_ends = opposite < own;
    const int64_t begin = skips_ends ? larger<int64_t>(piece.begin, 1) : piece.begin;
    const int64_t end = skips_ends ? smaller(piece.begin + piece.count, (length + 1) / 2) : piece.begin + piece.count;
    const auto mirrored = [&](int index) -> T& { return opposite[begin + index == 0 ? 0 : length - begin - index]; };
    const auto filtered = [&](int index) {
      const auto [even, odd] = Phases<T>::of(load(own + begin + index), load(&mirrored(index)));
      const T* const factor = factors + begin + index;
      const T of_even = load(factor);
      return Phases<T>{even * of_even + odd * load(factor + step), odd * of_even + even * load(factor + 2 * step)};
    };
    team.for_each(static_cast<int>(end - begin), filtered, [&](int index, Phases<T> y) {
      store(&mirrored(index), {y.even.real + y.odd.imag, y.odd.real - y.even.imag});
      store(own + begin + index, {y.even.real - y.odd.imag, y.even.imag + y.odd.real});
    });
  }
};

}  // namespace wick::detail::dsp
