#include "call.h"

import wick.signal;

namespace {

template <Device D>
FftOptions along_one(const Call<D>& c) {
  return {c.maybe(1), c.integer(2), c.template choice<FftNorm>(3)};
}

template <Device D>
FftnOptions along_many(const Call<D>& c) {
  return {.sizes = c.list(1), .dims = c.list(2), .norm = c.template choice<FftNorm>(3)};
}

}  // namespace

template <Device D>
Operations<D> signal_operations() {
  using C = Call<D>&;
  return {
      {"pad", [](C c) { c.give(pad(c[0], {c.list(1), c.list(2), c.template choice<PadMode>(3), c.scalar(4)})); }},
      {"fft", [](C c) { c.give(fft(c[0], along_one(c))); }},
      {"ifft", [](C c) { c.give(ifft(c[0], along_one(c))); }},
      {"rfft", [](C c) { c.give(rfft(c[0], along_one(c))); }},
      {"irfft", [](C c) { c.give(irfft(c[0], along_one(c))); }},
      {"fftn", [](C c) { c.give(fftn(c[0], along_many(c))); }},
      {"ifftn", [](C c) { c.give(ifftn(c[0], along_many(c))); }},
      {"rfftn", [](C c) { c.give(rfftn(c[0], along_many(c))); }},
      {"irfftn", [](C c) { c.give(irfftn(c[0], along_many(c))); }},
      {"fftshift", [](C c) { c.give(fftshift(c[0], {c.list(1)})); }},
      {"ifftshift", [](C c) { c.give(ifftshift(c[0], {c.list(1)})); }},
      {"fftfreq", [](C c) { c.give(fftfreq<double>(c.integer(0), c.real(1), D{})); }},
      {"rfftfreq", [](C c) { c.give(rfftfreq<double>(c.integer(0), c.real(1), D{})); }},
      {"hann_window", [](C c) { c.give(hann_window<double>(c.integer(0), D{})); }},
      {"hamming_window", [](C c) { c.give(hamming_window<double>(c.integer(0), D{})); }},
      {"blackman_window", [](C c) { c.give(blackman_window<double>(c.integer(0), D{})); }},
      {"stft", [](C c) { c.give(stft(c[0], c[1], {c.maybe(2), c.flag(3)})); }},
      {"istft", [](C c) { c.give(istft(c[0], c[1], {c.maybe(2), c.flag(3), c.maybe(4)})); }},
      {"convolve", [](C c) { c.give(convolve(c[0], c[1], {c.template choice<ConvolveMode>(2)})); }},
      {"correlate", [](C c) { c.give(correlate(c[0], c[1], {c.template choice<ConvolveMode>(2)})); }},
  };
}

template Operations<Cpu> signal_operations();
template Operations<Cuda> signal_operations();
