// Saves a spectrogram or the edges of an image, computed on the GPU if there is one. plot_signals.py draws them.
#include <exception>
#include <iostream>
#include <numbers>
#include <string>
#include <vector>

import wick.signal;

#include "edges.h"
#include "spectrogram.h"

namespace {

using namespace wick;

constexpr const char* usage =
    "usage: wick_signals spectrogram RESULT.npy [SOUND.npy]\n"
    "       wick_signals edges RESULT.npy [IMAGE.npy]";

/// A rising tone and a wavering one, in noise.
Tensor<float> made_up_sound() {
  const auto time = linspace<double>(0, 4, 32000);
  const auto tone = [](const Tensor<double>& cycles) { return sin(cycles * (2 * std::numbers::pi)); };
  return cast<float>(tone(time * time * 400) + tone(time * 2500 + sin(time * 9) * 40) / 4 + randn_like(time) / 100);
}

/// A disc over a chequerboard, in noise.
Tensor<float> made_up_image() {
  const auto x = linspace<float>(-1.5, 1.5, 600);
  const auto y = linspace<float>(-1, 1, 400).unsqueeze(1);
  const auto clean = where(hypot(x, y) < 0.6, 1.0, cast<float>(sin(x * 6) * sin(y * 6) > 0) / 2);
  return clean + randn_like(clean) / 10;
}

template <Device D>
Tensor<float> run(const std::vector<std::string>& words) {
  const bool is_sound = words[0] == "spectrogram";
  const auto made_up = is_sound ? made_up_sound : made_up_image;
  const auto input = (words.size() == 3 ? cast<float>(load_npy(words[2])) : made_up()).to(D{});
  return (is_sound ? examples::spectrogram(input, 256) : examples::edges(input, 2)).to(Cpu{});
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 2 || words.size() > 3 || (words[0] != "spectrogram" && words[0] != "edges"))
    throw ValueError(usage);
  const Tensor<float> result = (Cuda::available() ? run<Cuda> : run<Cpu>)(words);
  save_npy(words[1], result);
  std::cout << "saved " << to_string(result.shape()) << " values, up to " << amax(result).item() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
