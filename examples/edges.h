// An image filter. Include it after `import wick.signal;`.
#pragma once

namespace examples {

/// How steeply the brightness changes from pixel to pixel, after a Gaussian blur. The last two dimensions are the
/// image.
template <wick::Device D>
wick::Tensor<float, D> edges(const wick::Tensor<float, D>& image, double sigma) {
  using namespace wick;
  const auto radius = static_cast<int64_t>(3 * sigma) + 1;
  const auto offsets = arange<float>(-radius, radius + 1, image.device()) / sigma;
  const auto bell = softmax(lazy(offsets) * offsets / -2);
  const auto sobel = tensor<float>({{1, 0, -1}, {2, 0, -2}, {1, 0, -1}}, image.device()) / 8;

  // A border of zeros would be an edge itself.
  const Shape border{radius + 1, radius + 1};
  const auto padded = pad(image, {.before = border, .after = border, .mode = PadMode::Edge});
  const ConvolveOptions valid{.mode = ConvolveMode::Valid};
  const auto blurred = convolve(convolve(padded, bell, valid), bell.unsqueeze(1), valid);
  return hypot(convolve(blurred, sobel, valid), convolve(blurred, sobel.transpose(0, 1), valid));
}

}  // namespace examples
