// Operations that scale each line by its own statistics. Each is one expression, so a line is read once.

export namespace wick {

struct LayerNormOptions {
  double eps = 1e-5;  ///< is added to the variance
};

struct RmsNormOptions {
  double eps = 1e-6;  ///< is added to the mean square
};

}  // namespace wick

namespace wick::detail {

Array softmax(const Expression& x, int64_t dim);
Array log_softmax(const Expression& x, int64_t dim);
Array layer_norm(const Expression& x, const Expression& weight, const Expression& bias, double eps);
Array rms_norm(const Expression& x, const Expression& weight, double eps);

}  // namespace wick::detail

export namespace wick {

/// exp(x) over its sum. A line with NaN, with +infinity, or with only -infinity is all NaN.
template <FloatingValues X>
[[nodiscard]] detail::Evaluated<X> softmax(const X& x, const LineOptions& options = {}) {
  return detail::Evaluated<X>(detail::softmax(x.erased(), options.dim));
}

/// The logarithm of `softmax`, which stays finite where that underflows.
template <FloatingValues X>
[[nodiscard]] detail::Evaluated<X> log_softmax(const X& x, const LineOptions& options = {}) {
  return detail::Evaluated<X>(detail::log_softmax(x.erased(), options.dim));
}

/// (x - mean) / sqrt(variance + eps) * weight + bias over the last dimension, in x's type. The variance has no
/// correction. The weight and the bias have that dimension alone.
template <FloatingValues X, FloatingValues W, FloatingValues B>
  requires SameDevice<X, W, B>
[[nodiscard]] detail::Evaluated<X> layer_norm(const X& x, const W& weight, const B& bias,
                                              const LayerNormOptions& options = {}) {
  return detail::Evaluated<X>(detail::layer_norm(x.erased(), weight.erased(), bias.erased(), options.eps));
}

/// x / sqrt(mean(x * x) + eps) * weight over the last dimension, in x's type. The weight has that dimension alone.
template <FloatingValues X, FloatingValues W>
  requires SameDevice<X, W>
[[nodiscard]] detail::Evaluated<X> rms_norm(const X& x, const W& weight, const RmsNormOptions& options = {}) {
  return detail::Evaluated<X>(detail::rms_norm(x.erased(), weight.erased(), options.eps));
}

}  // namespace wick
