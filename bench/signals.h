// The cases of wick::signal, and of pad. Include it after the imports.
#pragma once

template <Device D>
std::map<std::string, std::function<void(const std::vector<AnyTensor<D>>&)>> signal_operations(int64_t k) {
  using X = const std::vector<AnyTensor<D>>&;
  return {
      {"pad", [k](X x) { return pad(x[0], {{k, k}, {k, k}}); }},
      {"pad_reflect", [k](X x) { return pad(x[0], {{k, k}, {k, k}, PadMode::Reflect}); }},
      {"fft", [](X x) { return fft(x[0]); }},
      {"fft_first", [](X x) { return fft(x[0], {.dim = 0}); }},
      {"fft_middle", [](X x) { return fft(x[0], {.dim = 1}); }},
      {"ifft", [](X x) { return ifft(x[0]); }},
      {"rfft", [](X x) { return rfft(x[0]); }},
      {"irfft", [](X x) { return irfft(x[0]); }},
      {"fftn", [](X x) { return fftn(x[0]); }},
      {"rfftn", [](X x) { return rfftn(x[0]); }},
      {"irfftn", [](X x) { return irfftn(x[0]); }},
      {"fftshift", [](X x) { return fftshift(x[0]); }},
      {"stft", [](X x) { return stft(x[0], x[1]); }},
      {"spectrogram", [](X x) { return abs(stft(x[0], x[1])); }},
      {"istft", [](X x) { return istft(x[0], x[1]); }},
      {"convolve", [](X x) { return convolve(x[0], x[1], {ConvolveMode::Same}); }},
      {"correlate", [](X x) { return correlate(x[0], x[1], {ConvolveMode::Valid}); }},
  };
}
