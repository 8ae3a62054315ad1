// Discrete Fourier transforms of any length. Inputs are never written. In a result's memory, the dimensions that were
// transformed come last.

export namespace wick {

/// Which direction is divided by the length; with Ortho, both are by its root.
enum class FftNorm : uint8_t { Backward, Ortho, Forward };

struct FftOptions {
  std::optional<int64_t> n{};  ///< the length of the signal; the input is cut or padded with zeros to suit it
  int64_t dim = -1;
  FftNorm norm = FftNorm::Backward;
};

struct FftnOptions {
  Shape sizes{};                 ///< an `n` for each of the dimensions, or -1 for the input's own size
  Dims dims{};                   ///< none means all, or as many of the last as there are sizes
  std::optional<int64_t> dim{};  ///< short for `.dims = {dim}`
  FftNorm norm = FftNorm::Backward;
};

struct FftShiftOptions {
  Dims dims{};                   ///< none means all
  std::optional<int64_t> dim{};  ///< short for `.dims = {dim}`
};

}  // namespace wick

namespace wick::detail {

enum class Transform : uint8_t { Forward, Inverse, FromReal, ToReal };

constexpr bool is_inverse(Transform transform) {
  return transform == Transform::Inverse || transform == Transform::ToReal;
}
constexpr DType spectrum_dtype(DType dtype) { return promote(dtype, DType::Complex64); }

template <class X>
using Spectrum = Result<spectrum_dtype(static_dtype<X>), X>;
template <class X>
using RealSignal = Result<real_dtype(spectrum_dtype(static_dtype<X>)), X>;

Array fft(Transform transform, const Array& x, const FftOptions& options);
Array fft(Transform transform, const Array& x, const FftnOptions& options);
Array fftshift(const Array& x, const FftShiftOptions& options, bool inverts);
Array fftfreq(int64_t n, double spacing, bool is_one_sided, DType dtype, DeviceId device);

/// Transforms the last dimensions of x, which has any dtype, and is padded or cut to these sizes. The output is as
/// `backend::Fft` wants it.
void transform_into(const Array& output, Transform transform, const Array& x, const Shape& sizes, double scale);

/// The real numbers that lie under the contiguous rows of a spectrum, or those rows themselves if they are as long.
Array signal_under(const Array& spectrum, int64_t length, DType dtype);

/// Transforms scratch memory, with no scale. Either array may be the `signal_under` the other.
void transform_scratch(const Array& output, const Array& input, int rank, bool inverts);

/// See `backend::FindPartSize`.
int64_t part_bytes(DeviceId device, bool takes_scratch);

}  // namespace wick::detail

export namespace wick {

/// The spectrum along one dimension. It is complex<double> for doubles and wide unsigned integers, else complex<float>.
template <TensorOrExpr X>
[[nodiscard]] detail::Spectrum<X> fft(const X& x, const FftOptions& options = {}) {
  return detail::Spectrum<X>(detail::fft(detail::Transform::Forward, detail::stored(x), options));
}

/// The inverse of `fft`.
template <TensorOrExpr X>
[[nodiscard]] detail::Spectrum<X> ifft(const X& x, const FftOptions& options = {}) {
  return detail::Spectrum<X>(detail::fft(detail::Transform::Inverse, detail::stored(x), options));
}

/// The n / 2 + 1 frequencies from 0 up, of real numbers.
template <OrderedValues X>
[[nodiscard]] detail::Spectrum<X> rfft(const X& x, const FftOptions& options = {}) {
  return detail::Spectrum<X>(detail::fft(detail::Transform::FromReal, detail::stored(x), options));
}

/// The inverse of `rfft`. An odd length must be given as `n`. Imaginary parts that no real signal has are ignored.
template <TensorOrExpr X>
[[nodiscard]] detail::RealSignal<X> irfft(const X& x, const FftOptions& options = {}) {
  return detail::RealSignal<X>(detail::fft(detail::Transform::ToReal, detail::stored(x), options));
}

/// `fft` along several dimensions.
template <TensorOrExpr X>
[[nodiscard]] detail::Spectrum<X> fftn(const X& x, const FftnOptions& options = {}) {
  return detail::Spectrum<X>(detail::fft(detail::Transform::Forward, detail::stored(x), options));
}

/// The inverse of `fftn`.
template <TensorOrExpr X>
[[nodiscard]] detail::Spectrum<X> ifftn(const X& x, const FftnOptions& options = {}) {
  return detail::Spectrum<X>(detail::fft(detail::Transform::Inverse, detail::stored(x), options));
}

/// `rfft` along the last of the dimensions that are named, and `fft` along the others.
template <OrderedValues X>
[[nodiscard]] detail::Spectrum<X> rfftn(const X& x, const FftnOptions& options = {}) {
  return detail::Spectrum<X>(detail::fft(detail::Transform::FromReal, detail::stored(x), options));
}

/// The inverse of `rfftn`.
template <TensorOrExpr X>
[[nodiscard]] detail::RealSignal<X> irfftn(const X& x, const FftnOptions& options = {}) {
  return detail::RealSignal<X>(detail::fft(detail::Transform::ToReal, detail::stored(x), options));
}

/// Rolls the frequency 0 to the middle.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> fftshift(const X& x, const FftShiftOptions& options = {}) {
  return detail::Evaluated<X>(detail::fftshift(detail::stored(x), options, false));
}

/// The inverse of `fftshift`, from which it differs for odd sizes.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> ifftshift(const X& x, const FftShiftOptions& options = {}) {
  return detail::Evaluated<X>(detail::fftshift(detail::stored(x), options, true));
}

/// The frequencies of `fft` of n samples that are `spacing` apart, in cycles for each unit of that.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> fftfreq(int64_t n, double spacing = 1, D device = {}) {
  return Tensor<T, D>(detail::fftfreq(n, spacing, false, dtype_of<T>, detail::device_id(device)));
}

/// As `fftfreq`, for `rfft`.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> rfftfreq(int64_t n, double spacing = 1, D device = {}) {
  return Tensor<T, D>(detail::fftfreq(n, spacing, true, dtype_of<T>, detail::device_id(device)));
}

}  // namespace wick
