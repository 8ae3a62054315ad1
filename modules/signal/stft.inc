// Windows, and the short-time Fourier transform.

export namespace wick {

struct StftOptions {
  std::optional<int64_t> hop{};  ///< from one frame to the next; a quarter of the window by default
  bool center = true;            ///< whether frame i is centred on sample i * hop, in a signal reflected at its ends
};

struct IstftOptions {
  std::optional<int64_t> hop{};
  bool center = true;
  std::optional<int64_t> length{};  ///< of the result, which has zeros beyond the last frame
  bool check = true;                ///< whether to wait for the window, and refuse one that cannot be inverted
};

}  // namespace wick

namespace wick::detail {

/// The window is constant + linear * s + square * s * s, for the Hann window s.
struct WindowTerms {
  std::string_view name;
  double constant;
  double linear;
  double square;
};

Array cosine_window(const WindowTerms& terms, int64_t n, DType dtype, DeviceId device);
Array stft(const Array& x, const Array& window, const StftOptions& options);

/// With no `kind`, the signal is complex if the spectrum is two-sided.
Array istft(const Array& spectrum, const Array& window, const IstftOptions& options, std::optional<Kind> kind);

template <class X, class W>
inline constexpr DType frame_dtype = spectrum_dtype(promote(static_dtype<X>, static_dtype<W>));

}  // namespace wick::detail

export namespace wick {

/// One period of sin², as spectra want it.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> hann_window(int64_t n, D device = {}) {
  return Tensor<T, D>(detail::cosine_window({"hann_window", 0, 1, 0}, n, dtype_of<T>, detail::device_id(device)));
}

/// One period of 0.54 - 0.46 cos.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> hamming_window(int64_t n, D device = {}) {
  return Tensor<T, D>(
      detail::cosine_window({"hamming_window", 0.08, 0.92, 0}, n, dtype_of<T>, detail::device_id(device)));
}

/// One period of 0.42 - 0.5 cos(t) + 0.08 cos(2t).
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> blackman_window(int64_t n, D device = {}) {
  return Tensor<T, D>(
      detail::cosine_window({"blackman_window", 0, 0.36, 0.64}, n, dtype_of<T>, detail::device_id(device)));
}

/// The spectra of windowed frames along the last dimension: [..., frames, bins], one-sided for a real x.
template <TensorOrExpr X, OrderedValues W>
  requires SameDevice<X, W>
[[nodiscard]] detail::Result<detail::frame_dtype<X, W>, X, W> stft(const X& x, const W& window,
                                                                   const StftOptions& options = {}) {
  return detail::Result<detail::frame_dtype<X, W>, X, W>(
      detail::stft(detail::stored(x), detail::stored(window), options));
}

/// The real signal of a one-sided `stft`, or for an AnyTensor the signal of either kind. Throws ValueError if the
/// windows give some sample no weight.
template <TensorOrExpr X, OrderedValues W>
  requires SameDevice<X, W>
[[nodiscard]] auto istft(const X& spectrum, const W& window, const IstftOptions& options = {}) {
  constexpr bool is_dynamic = detail::is_dynamic<X> || detail::is_dynamic<W>;
  return detail::Result<detail::real_dtype(detail::frame_dtype<X, W>), X, W>(
      detail::istft(detail::stored(spectrum), detail::stored(window), options,
                    is_dynamic ? std::optional<detail::Kind>() : detail::Kind::Real));
}

/// The complex signal of a two-sided `stft`, as Ts.
template <Complex T, TensorOrExpr X, OrderedValues W>
  requires SameDevice<X, W>
[[nodiscard]] Tensor<T, typename X::device_type> istft(const X& spectrum, const W& window,
                                                       const IstftOptions& options = {}) {
  return Tensor<T, typename X::device_type>(detail::cast(
      detail::istft(detail::stored(spectrum), detail::stored(window), options, detail::Kind::Complex), dtype_of<T>));
}

}  // namespace wick
