// A tensor whose element type is known only at run time, and the concepts that let operations take either kind.

export namespace wick::detail {

template <class D, class... Ts>
auto variant_of_tensors(Types<Ts...>) -> std::variant<Tensor<Ts, D>...>;

/// The dtype that X is known to have. An AnyTensor passes for float, which stands in until run time.
template <class X>
inline constexpr DType static_dtype = DType::Float32;
template <class T, class D>
inline constexpr DType static_dtype<Tensor<T, D>> = dtype_of<T>;
template <Element T, class D>
inline constexpr DType static_dtype<Expr<T, D>> = dtype_of<T>;

template <class X>
using ElementOf = element_of<static_dtype<X>>;

template <class X>
inline constexpr bool is_dynamic = is_any_tensor<X>;
template <class D>
inline constexpr bool is_dynamic<Expr<AnyElement, D>> = true;

template <class X, class D>
concept On = std::same_as<typename X::device_type, D>;

/// What an operation on X and Others returns, when known dtypes give `dtype`.
template <DType dtype, class X, class... Others>
using Result = If<(is_dynamic<X> || ... || is_dynamic<Others>), AnyTensor<typename X::device_type>,
                  Tensor<element_of<dtype>, typename X::device_type>>;

template <class X>
using Indices = Tensor<int64_t, typename X::device_type>;
template <class X>
using Bools = Tensor<bool, typename X::device_type>;

/// Throws DTypeError, naming the concept that the dtype had to satisfy, unless it `satisfies` it.
void check_dtype(std::string_view operation, DType dtype, bool satisfies, std::string_view concept_name);
void check_ordered(std::string_view operation, DType dtype);

Array with_dtype(Array array, DType expected);

}  // namespace wick::detail

export namespace wick {

/// Holds one of the 15 Tensor types of a device. Operations check its dtype at run time, and throw DTypeError.
template <Device D>
class AnyTensor : public TensorBase<AnyTensor<D>, D> {
 public:
  using Variant = decltype(detail::variant_of_tensors<D>(detail::Elements{}));

  /// An empty float32 tensor.
  AnyTensor();

  template <class T>
  AnyTensor(const Tensor<T, D>& tensor) : AnyTensor(tensor.erased()) {}

  // Compiled into the library, so that users' files do not instantiate the variant's.
  AnyTensor(const AnyTensor& other);
  AnyTensor(AnyTensor&& other) noexcept;
  AnyTensor& operator=(const AnyTensor& other) &;
  AnyTensor& operator=(AnyTensor&& other) & noexcept;
  void operator=(const AnyTensor&) && = delete;  // to write the elements, call assign
  ~AnyTensor();

  /// Calls `visitor` with the Tensor that this holds.
  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    return std::visit(std::forward<Visitor>(visitor), tensor_);
  }

  /// The Tensor that this holds, for `std::get_if` and the like.
  [[nodiscard]] const Variant& variant() const { return tensor_; }

  /// The only element, converted. Throws ValueError for an integer that does not fit, or a lost imaginary part.
  template <Element To>
  [[nodiscard]] To item() const;

  /// This tensor if it is on `device`, and otherwise a contiguous copy.
  template <Device To>
  [[nodiscard]] AnyTensor<To> to(To device, const CopyOptions& options = {}) const;

  /// For wick's own use: to and from the form that operations work on.
  explicit AnyTensor(detail::Array array);
  const detail::Array& erased() const;

 private:
  Variant tensor_;
};

template <class T, class D>
AnyTensor(Tensor<T, D>) -> AnyTensor<D>;

/// A Tensor or an Expr of such elements, or one whose dtype is known only at run time.
template <class X>
concept OrderedValues = TensorOrExpr<X> && Ordered<detail::ElementOf<X>>;
template <class X>
concept IntegralValues = TensorOrExpr<X> && (detail::is_dynamic<X> || Integral<detail::ElementOf<X>>);
template <class X>
concept FloatingValues = TensorOrExpr<X> && Floating<detail::ElementOf<X>>;
template <class X>
concept InexactValues = TensorOrExpr<X> && Inexact<detail::ElementOf<X>>;
template <class X>
concept SolvableValues = TensorOrExpr<X> && Solvable<detail::ElementOf<X>>;

/// A Tensor of such elements, or an AnyTensor.
template <class X>
concept OrderedTensor = TensorLike<X> && Ordered<detail::ElementOf<X>>;
template <class X>
concept IntegralTensor = TensorLike<X> && IntegralValues<X>;
template <class X>
concept FloatingTensor = TensorLike<X> && Floating<detail::ElementOf<X>>;
template <class X>
concept InexactTensor = TensorLike<X> && Inexact<detail::ElementOf<X>>;
template <class X>
concept SolvableTensor = TensorLike<X> && Solvable<detail::ElementOf<X>>;

/// No two of Xs are on different kinds of device.
template <class... Xs>
concept SameDevice = !(detail::On<Xs, Cpu> || ...) || !(detail::On<Xs, Cuda> || ...);

/// The Tensor that `x` holds. Throws DTypeError if its elements are not Ts.
template <Element T, TensorLike X>
[[nodiscard]] Tensor<T, typename X::device_type> get(const X& x) {
  return Tensor<T, typename X::device_type>(detail::with_dtype(x.erased(), dtype_of<T>));
}

}  // namespace wick
