#include <numbers>

#include "support/signal.h"
//
#include "edges.h"
#include "spectrogram.h"

DEVICE_TEST("the spectrogram shows a tone at its frequency and level") {
  const auto tone = cast<float>(sin(arange<double>(4096, D{}) * (2 * std::numbers::pi * 40 / 256)) / 10);
  const auto [levels, bins] = max(examples::spectrogram(tone, 256)[Slice{2, -2}], {.dim = 1});
  CHECK(all(bins == 40).item());
  CHECK(amax(abs(levels + 20)).item() < 1e-3);
}

DEVICE_TEST("the edges of a ramp are its slope, and the border is none") {
  const auto ramp = arange<float>(50, D{}) * 3 + arange<float>(40, D{}).unsqueeze(1) * 4;
  const auto found = examples::edges(ramp, 2);
  REQUIRE(found.shape() == ramp.shape());
  CHECK(amax(abs(found(Slice{8, -8}, Slice{8, -8}) - 5)).item() < 1e-3);
  CHECK(amax(found).item() < 5.001);
}
