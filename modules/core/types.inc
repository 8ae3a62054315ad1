// Element types, shapes, errors and the concepts over them.

export namespace wick::detail {

using Elements = ElementsWith<std::complex>;

constexpr DType signed_dtype(int64_t bytes) {
  if (bytes > 8) return DType::Float64;
  if (bytes > 4) return DType::Int64;
  return bytes > 2 ? DType::Int32 : DType::Int16;
}

/// Whether it is one of the two integer types that a double does not hold.
constexpr bool is_long_integer(DType dtype) { return kind_of(dtype) == Kind::Integer && size_of(dtype) == 8; }

/// The bytes of the narrowest floating-point number that may stand for `dtype` beside another one.
constexpr int64_t precision_needed(DType dtype) {
  if (dtype == DType::UInt16) return 4;
  if (dtype == DType::UInt32 || dtype == DType::UInt64) return 8;
  return kind_of(dtype) >= Kind::Real ? size_of(real_dtype(dtype)) : 0;
}

}  // namespace wick::detail

export namespace wick {

using wick::BFloat16;
using wick::DType;
using wick::Half;
using wick::name_of;
using wick::size_of;

using wick::Dims;
using wick::Shape;
using wick::Strides;
using wick::to_string;

using wick::CompileError;
using wick::DeviceError;
using wick::DTypeError;
using wick::Error;
using wick::IndexError;
using wick::IoError;
using wick::LinalgError;
using wick::OutOfMemory;
using wick::ShapeError;
using wick::ValueError;

/// One of the 15 types that a tensor can hold.
template <class T>
concept Element = detail::index_in<T>(detail::Elements{}) < detail::dtype_count;

template <Element T>
inline constexpr DType dtype_of = static_cast<DType>(detail::index_in<T>(detail::Elements{}));

template <DType dtype>
using element_of = detail::TypeAt<static_cast<int>(dtype), detail::Elements>;

/// The eight integer types, but not bool.
template <class T>
concept Integral = Element<T> && (detail::kind_of(dtype_of<T>) == detail::Kind::Integer);

/// Half, BFloat16, float and double.
template <class T>
concept Floating = Element<T> && (detail::kind_of(dtype_of<T>) == detail::Kind::Real);

template <class T>
concept Complex = Element<T> && (detail::kind_of(dtype_of<T>) == detail::Kind::Complex);

/// Floating or Complex.
template <class T>
concept Inexact = Element<T> && (detail::kind_of(dtype_of<T>) >= detail::Kind::Real);

/// Every element type but the complex ones.
template <class T>
concept Ordered = Element<T> && (detail::kind_of(dtype_of<T>) <= detail::Kind::Real);

/// The types that matrices are factored in: float, double and the complex ones.
template <class T>
concept Solvable = Element<T> && (dtype_of<T> >= DType::Float32);

/// The type of arithmetic between tensors: PyTorch's table, and NumPy's for uint16, uint32 and uint64.
[[nodiscard]] constexpr DType promote(DType a, DType b) {
  const DType low = a < b ? a : b;
  const DType high = a < b ? b : a;
  if (low == high || low == DType::Bool) return high;
  if (detail::kind_of(high) == detail::Kind::Integer) {
    if (detail::is_signed_integer(low) == detail::is_signed_integer(high)) return high;
    return size_of(low) > size_of(high) ? low : detail::signed_dtype(2 * size_of(high));
  }
  if (low == DType::Float16 && high == DType::BFloat16) return DType::Float32;
  if (detail::precision_needed(low) <= detail::precision_needed(high)) return high;
  if (high == DType::Complex64) return DType::Complex128;
  return detail::precision_needed(low) == 4 ? DType::Float32 : DType::Float64;
}

}  // namespace wick

/// Those of Half and BFloat16.
template <class Format>
class std::numeric_limits<wick::ShortFloat<Format>> : public std::numeric_limits<float> {
  using Type = wick::ShortFloat<Format>;
  static constexpr bool is_half = std::is_same_v<Type, wick::Half>;
  static constexpr int unit = 1 << (Format::digits - 1);  ///< of the exponent, in the bits
  static constexpr int endless = 0x8000 - unit;

  static constexpr Type with_bits(int bits) { return wick::detail::bit_cast<Type>(static_cast<uint16_t>(bits)); }

 public:
  static constexpr bool is_iec559 = is_half;
  static constexpr int digits = Format::digits;
  static constexpr int digits10 = is_half ? 3 : 2;
  static constexpr int max_digits10 = is_half ? 5 : 4;
  static constexpr int max_exponent = is_half ? 16 : 128;
  static constexpr int max_exponent10 = is_half ? 4 : 38;
  static constexpr int min_exponent = 3 - max_exponent;
  static constexpr int min_exponent10 = is_half ? -4 : -37;

  static constexpr Type min() noexcept { return with_bits(unit); }
  static constexpr Type max() noexcept { return with_bits(endless - 1); }
  static constexpr Type lowest() noexcept { return with_bits(0x8000 + endless - 1); }
  static constexpr Type epsilon() noexcept { return with_bits((max_exponent - digits) * unit); }
  static constexpr Type round_error() noexcept { return with_bits((max_exponent - 2) * unit); }
  static constexpr Type infinity() noexcept { return with_bits(endless); }
  static constexpr Type denorm_min() noexcept { return with_bits(1); }
  // NOLINTBEGIN(readability-identifier-naming): the standard's names
  static constexpr Type quiet_NaN() noexcept { return with_bits(endless + unit / 2); }
  static constexpr Type signaling_NaN() noexcept { return with_bits(endless + unit / 4); }
  // NOLINTEND(readability-identifier-naming)
};
