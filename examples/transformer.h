// One block of a transformer, as in GPT-2: causal attention and a perceptron, each after a layer norm.
// Include it after <cmath> and `import wick;`.
#pragma once

namespace examples {

using namespace wick;

template <class T, Device D>
struct Layer {
  Tensor<T, D> weight;
  Tensor<T, D> bias;
};

template <class T, Device D>
struct TransformerBlock {
  int64_t heads;
  Layer<T, D> first_norm;
  Layer<T, D> attend;  ///< gives the queries, the keys and the values
  Layer<T, D> project;
  Layer<T, D> second_norm;
  Layer<T, D> widen;
  Layer<T, D> narrow;

  /// x is [batch, tokens, width].
  Tensor<T, D> operator()(const Tensor<T, D>& x) const {
    const auto normed = [](const auto& in, const Layer<T, D>& by) { return layer_norm(in, by.weight, by.bias); };
    const auto through = [](const auto& in, const Layer<T, D>& by) { return linear(in, by.weight, by.bias); };
    const auto parts =
        through(normed(x, first_norm), attend).view({x.size(0), x.size(1), 3, heads, -1}).permute({2, 0, 3, 1, 4});
    const auto attended = scaled_dot_product_attention(parts[0], parts[1], parts[2], {.is_causal = true});
    const auto y = x + through(attended.transpose(1, 2).reshape(x.shape()), project);
    return y + through(gelu(through(normed(y, second_norm), widen)), narrow);
  }
};

/// With normal weights and biases, which keep the scale of their input.
template <class T, Device D>
TransformerBlock<T, D> random_block(int64_t width, int64_t heads, Generator& generator, D device) {
  const auto draw = [&](const Shape& shape, double scale) {
    return cast<T>(randn<float>(shape, generator, device) * scale);
  };
  const auto norm = [&] { return Layer<T, D>{draw({width}, 0.1) + 1, draw({width}, 0.1)}; };
  const auto layer = [&](int64_t in, int64_t out) {
    return Layer<T, D>{draw({out, in}, 1 / std::sqrt(in)), draw({out}, 0.1)};
  };
  return {heads,
          norm(),
          layer(width, 3 * width),
          layer(width, width),
          norm(),
          layer(width, 4 * width),
          layer(4 * width, width)};
}

}  // namespace examples
