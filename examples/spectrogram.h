// How loud each frequency is at each moment. Include it after `import wick.signal;`.
#pragma once

namespace examples {

/// Of the shape [frames, size / 2 + 1], in decibels, in which a tone of amplitude 1 has 0.
template <wick::Device D>
wick::Tensor<float, D> spectrogram(const wick::Tensor<float, D>& sound, int64_t size) {
  using namespace wick;
  const auto window = hann_window<float>(size, sound.device());
  const auto amplitudes = abs(lazy(stft(sound, window))) * 2 / sum(window);
  return 20 * log10(amplitudes + 1e-6);
}

}  // namespace examples
