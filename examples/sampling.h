// Top-k and top-p sampling of a language model's next tokens.
// Include it after <algorithm> and `import wick;`.
#pragma once

namespace examples {

using namespace wick;

struct Sampling {
  int64_t top_k = 50;
  double top_p = 0.9;  ///< of the best k, the fewest are kept whose probabilities add up to this
};

/// A token for each row of logits. Nothing here waits for the GPU, so a graph can capture it.
template <Device D>
Tensor<int64_t, D> sample_tokens(const Tensor<BFloat16, D>& logits, const Sampling& how, Generator& generator) {
  const auto [best, tokens] = topk(logits, how.top_k);
  const auto chances = softmax(cast<float>(lazy(best)));
  const auto kept = where(lazy(cumsum(chances)) - chances < how.top_p, chances, 0);
  // Each token arrives after an exponential time whose rate is its chance, and the first one wins.
  const auto times = exponential<float>(1, chances.shape(), generator, logits.device());
  const auto place = argmax(kept / times, {.dim = -1, .keepdim = true});
  return gather(tokens, -1, place, {.check = false}).squeeze(-1);
}

/// Samples from a buffer that the model refills, with one launch for each step.
class Sampler {
 public:
  Sampler(const Tensor<BFloat16, Cuda>& logits, const Sampling& how, Generator& generator)
      : graph_(Graph::capture([&] { tokens_ = sample_tokens(logits, how, generator); })) {}

  /// Queues the work on the caller's stream. The next step overwrites the result.
  Tensor<int64_t, Cuda> next(const Stream& stream) const {
    const StreamGuard guard{stream};
    graph_.replay();
    return tokens_;
  }

 private:
  Tensor<int64_t, Cuda> tokens_;
  Graph graph_;
};

}  // namespace examples
