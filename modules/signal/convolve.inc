// Filters. A kernel's 1 to 3 dimensions meet the last of x, and the others are a batch. The result is contiguous, and
// has the promoted type, in which integers are exact and wrap. A NaN or an infinity reaches only the windows that hold
// it.

export namespace wick {

/// As in scipy.signal.
enum class ConvolveMode : uint8_t {
  Full,   ///< wherever the two overlap
  Same,   ///< the middle of that, of x's size
  Valid,  ///< where one lies wholly within the other
};

struct ConvolveOptions {
  ConvolveMode mode = ConvolveMode::Full;
};

}  // namespace wick

namespace wick::detail {

Array convolve(const Array& x, const Array& kernel, const ConvolveOptions& options);
Array correlate(const Array& x, const Array& kernel, const ConvolveOptions& options);

template <class X, class K>
using Filtered = Result<promote(static_dtype<X>, static_dtype<K>), X, K>;

}  // namespace wick::detail

export namespace wick {

/// In full, element i is the sum over j of x[i - j] * kernel[j].
template <TensorOrExpr X, TensorOrExpr K>
  requires SameDevice<X, K>
[[nodiscard]] detail::Filtered<X, K> convolve(const X& x, const K& kernel, const ConvolveOptions& options = {}) {
  return detail::Filtered<X, K>(detail::convolve(detail::stored(x), detail::stored(kernel), options));
}

/// `convolve` with the kernel reversed and conjugated.
template <TensorOrExpr X, TensorOrExpr K>
  requires SameDevice<X, K>
[[nodiscard]] detail::Filtered<X, K> correlate(const X& x, const K& kernel, const ConvolveOptions& options = {}) {
  return detail::Filtered<X, K>(detail::correlate(detail::stored(x), detail::stored(kernel), options));
}

}  // namespace wick
