// Single numbers, as arguments to operations.

export namespace wick {

/// A built-in arithmetic type or an element type.
template <class T>
concept Number = std::integral<T> || std::floating_point<T> || Element<T>;

/// Any Number, held without loss, but for a long double.
class Scalar {
 public:
  using Value = std::variant<bool, int64_t, uint64_t, double, detail::ComplexOf<double>>;

  template <Number T>
  Scalar(T number) : value_(widen(number)) {}

  /// The number, in the widest type of its kind.
  [[nodiscard]] const Value& value() const { return value_; }

 private:
  template <class T>
  static Value widen(T number) {
    if constexpr (std::same_as<T, bool>) {
      return hold(number);
    } else if constexpr (std::integral<T>) {
      return hold(static_cast<detail::If<std::signed_integral<T>, int64_t, uint64_t>>(number));
    } else if constexpr (Complex<T>) {
      return hold(detail::ComplexOf<double>{number.real(), number.imag()});
    } else {
      return hold(static_cast<double>(number));
    }
  }

  // Out of line, so that users' files do not instantiate the variant's constructors.
  static Value hold(bool number);
  static Value hold(int64_t number);
  static Value hold(uint64_t number);
  static Value hold(double number);
  static Value hold(detail::ComplexOf<double> number);

  Value value_;
};

}  // namespace wick

namespace wick::detail {

template <Number T>
constexpr Kind kind_of_number() {
  if constexpr (Element<T>) return kind_of(dtype_of<T>);
  return std::integral<T> ? Kind::Integer : Kind::Real;
}

Kind kind_of(const Scalar& scalar);

/// The real part.
double to_double(const Scalar& scalar);

/// 1 or -1 if `scalar` is an integer above or below all values of the integer `dtype`, and otherwise 0.
int out_of_range(const Scalar& scalar, DType dtype);

/// Whether the dtype has the scalar's very value.
bool is_exact_in(const Scalar& scalar, DType dtype);

/// Whether the scalar has a counterpart in the dtype, when it is compared with elements: an integer its very value,
/// and another number its nearest neighbour, unless it overflows or rounds to 0.
bool has_counterpart_in(const Scalar& scalar, DType dtype);

/// The dtype for arithmetic with a scalar: `computed`, or double precision if the scalar is beyond its normal range.
DType dtype_for_scalar(const Scalar& scalar, DType computed);

/// Throws ValueError if an option, which has no say in the dtype, is a fraction where that dtype is whole.
void check_option(std::string_view operation, const Scalar& option, DType dtype);

/// Converts as `cast` does, but throws ValueError for an integer that does not fit or a lost imaginary part.
Constant to_constant(std::string_view operation, const Scalar& scalar, DType dtype);

}  // namespace wick::detail
