// How a typed pointwise call reaches the engine, and expressions, which put calls off so that they run as one.

export namespace wick::detail {

/// An operand with its type erased. It refers to the array or the expression, which must outlive it.
class Argument {
 public:
  using Value = std::variant<const Array*, const Expression*, Scalar>;

  Argument(const Array& array);
  Argument(const Expression& expression);
  Argument(const Scalar& scalar);
  template <Number T>
  Argument(T number) : Argument(Scalar(number)) {}
  template <TensorOrExpr X>
  Argument(const X& x) : Argument(x.erased()) {}

  const Value& value() const { return value_; }

 private:
  Value value_;
};

Array pointwise(FunctionId function, std::initializer_list<Argument> arguments);
void pointwise_into(const Array& target, FunctionId function, std::initializer_list<Argument> arguments);

/// Makes the checks of `pointwise`, but computes nothing.
Expression defer(FunctionId function, std::initializer_list<Argument> arguments);

template <class Function, class... Xs>
Array compute(const Xs&... operands) {
  return pointwise(id_of<Function>, {Argument(operands)...});
}

template <class Function, class... Xs>
void compute_into(const Array& target, const Xs&... operands) {
  pointwise_into(target, id_of<Function>, {Argument(operands)...});
}

template <class Function, class... Xs>
Expression deferred(const Xs&... operands) {
  return defer(id_of<Function>, {Argument(operands)...});
}

/// A call on Xs, which `arguments` may follow with the function's options.
template <class Function, class... Xs>
auto call_on(std::initializer_list<Argument> arguments) {
  using Result = Call<Function, Xs...>::Result;
  if constexpr (Lazy<Result>) {
    return Result(defer(id_of<Function>, arguments));
  } else {
    return Result(pointwise(id_of<Function>, arguments));
  }
}

template <class Function, class... Xs>
auto call(const Xs&... operands) {
  return call_on<Function, Xs...>({Argument(operands)...});
}

template <class Function, class Target, class B>
Target update(const Target& target, const B& operand) {
  compute_into<Function>(target.erased(), target, operand);
  return target;
}

template <TensorOrExpr X>
using Evaluated = Result<static_dtype<X>, X>;

/// For an operation that needs its operand in memory.
template <TensorOrExpr X>
decltype(auto) stored(const X& x) {
  if constexpr (Lazy<X>) {
    return materialise(x.erased());
  } else {
    return x.erased();
  }
}

template <TensorOrExpr X>
DeviceId device_of(const X& x) {
  if constexpr (Lazy<X>) {
    return x.erased().description().device;
  } else {
    return x.erased().device;
  }
}

constexpr DType sum_dtype(DType dtype) {
  if (kind_of(dtype) >= Kind::Real) return dtype;
  return dtype >= DType::UInt16 ? DType::UInt64 : DType::Int64;
}

constexpr DType mean_dtype(DType dtype) { return kind_of(dtype) >= Kind::Real ? dtype : DType::Float64; }
constexpr DType norm_dtype(DType dtype) { return real_dtype(mean_dtype(dtype)); }

}  // namespace wick::detail

export namespace wick {

struct CorrectionOptions {
  double correction = 1;  ///< the divisor is the count less this
};

/// Its members, and pointwise functions of it, give an Expr, and compute nothing until it is evaluated, converted or
/// assigned. It keeps its tensors alive, and reads them only then. Errors of shape and type are thrown as it is built.
template <class T, Device D>
class Expr {
  template <DType (*rule)(DType)>
  using WithDType = Expr<detail::If<detail::is_dynamic<Expr>, T, element_of<rule(detail::static_dtype<Expr>)>>, D>;

 public:
  using value_type = T;
  using device_type = D;

  /// The shape of its value.
  [[nodiscard]] Shape shape() const { return expression_.description().shape; }

  /// The element type of its value.
  [[nodiscard]] DType dtype() const { return expression_.description().dtype; }

  // Reductions along `dim`, which stays with the size 1. They are defined in ops/reduce/members.inc.

  /// As the function `sum`.
  [[nodiscard]] WithDType<detail::sum_dtype> sum(int64_t dim) const;

  /// As the function `mean`.
  [[nodiscard]] WithDType<detail::mean_dtype> mean(int64_t dim) const;

  /// As the function `var`.
  [[nodiscard]] WithDType<detail::norm_dtype> var(int64_t dim, const CorrectionOptions& options = {}) const;

  /// The largest value, or NaN if there is one. Throws ShapeError if the dimension is empty.
  [[nodiscard]] Expr amax(int64_t dim) const
    requires Ordered<detail::ElementOf<Expr>>;

  /// The smallest value, or NaN if there is one. Throws ShapeError if the dimension is empty.
  [[nodiscard]] Expr amin(int64_t dim) const
    requires Ordered<detail::ElementOf<Expr>>;

  /// With a new dimension of size 1, whose number is `dim`.
  [[nodiscard]] Expr unsqueeze(int64_t dim) const { return Expr(detail::unsqueeze(expression_, dim)); }

  /// Without `dim`, if that has size 1.
  [[nodiscard]] Expr squeeze(int64_t dim) const { return Expr(detail::squeeze(expression_, dim)); }

  /// With two dimensions swapped.
  [[nodiscard]] Expr transpose(int64_t dim0, int64_t dim1) const {
    return Expr(detail::transpose(expression_, dim0, dim1));
  }

  /// A range along `dim`, which is clamped to the positions that exist.
  [[nodiscard]] Expr slice(int64_t dim, const Slice& range) const {
    return Expr(detail::slice(expression_, dim, range));
  }

  /// One subscript for each leading dimension: an integer selects and a Slice slices.
  template <class... Subscripts>
    requires((std::integral<Subscripts> || std::same_as<Subscripts, Slice>) && ...)
  [[nodiscard]] Expr operator()(const Subscripts&... subscripts) const {
    const std::array<detail::Subscript, sizeof...(Subscripts)> given{
        static_cast<detail::If<std::integral<Subscripts>, int64_t, Slice>>(subscripts)...};
    return Expr(detail::subscript(expression_, given));
  }

  /// The same values in row-major order. One size may be -1.
  [[nodiscard]] Expr reshape(const Shape& shape) const { return Expr(detail::reshape(expression_, shape)); }
  void reshape(int64_t, int64_t, auto...) const = delete;  // put the sizes in braces

  template <class Target>
    requires std::same_as<Target, detail::Evaluated<Expr>> || std::same_as<Target, AnyTensor<D>>
  operator Target() const {
    return Target(detail::evaluate(expression_));
  }

  /// For wick's own use: to and from the form that operations work on.
  explicit Expr(const detail::Expression& expression) : expression_(expression) {}
  const detail::Expression& erased() const { return expression_; }

 private:
  detail::Expression expression_;
};

template <Device D = Cpu>
using AnyExpr = Expr<AnyElement, D>;

/// Starts an expression from a tensor, which is read only when that is evaluated.
template <class T, class D>
[[nodiscard]] Expr<T, D> lazy(const Tensor<T, D>& x) {
  return Expr<T, D>(detail::Expression(x.erased()));
}

/// Starts an expression whose dtype is known only at run time.
template <class D>
[[nodiscard]] AnyExpr<D> lazy(const AnyTensor<D>& x) {
  return AnyExpr<D>(detail::Expression(x.erased()));
}

/// Converts as `cast` of a tensor does, as a step of the expression.
template <Element To, class T, class D>
[[nodiscard]] Expr<To, D> cast(const Expr<T, D>& x) {
  return Expr<To, D>(detail::cast(x.erased(), dtype_of<To>));
}

/// As `cast<To>`, to a dtype that is known only at run time.
template <class T, class D>
[[nodiscard]] AnyExpr<D> cast(const Expr<T, D>& x, DType dtype) {
  return AnyExpr<D>(detail::cast(x.erased(), dtype));
}

/// Computes an expression into a new tensor, in as few passes as it can.
template <Lazy E>
[[nodiscard]] auto eval(const E& expression) {
  return detail::Evaluated<E>(detail::evaluate(expression.erased()));
}

/// A std::tuple of tensors. Expressions that fit one pass are computed in it, and what they share only once.
template <Lazy... Es>
  requires(sizeof...(Es) > 1) && SameDevice<Es...>
[[nodiscard]] auto eval(const Es&... expressions) {
  std::array<detail::Array, sizeof...(Es)> results;
  detail::evaluate(std::array{expressions.erased()...}, results);
  return [&]<size_t... position>(std::index_sequence<position...>) {
    return std::tuple(detail::Evaluated<Es>(std::move(results[position]))...);
  }(std::index_sequence_for<Es...>{});
}

}  // namespace wick
