// How a typed pointwise call reaches the engine, and expressions, which put calls off so that they run as one.

namespace wick::detail {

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

}  // namespace wick::detail

export namespace wick {

/// Pointwise functions of an Expr give an Expr, and compute nothing until it is evaluated, converted or assigned.
/// It keeps its tensors alive, and reads them only then. Errors of shape and type are thrown as it is built.
template <class T, Device D>
class Expr {
 public:
  using value_type = T;
  using device_type = D;

  /// The shape of its value.
  [[nodiscard]] Shape shape() const { return expression_.description().shape; }

  /// The element type of its value.
  [[nodiscard]] DType dtype() const { return expression_.description().dtype; }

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

/// Computes an expression in one pass, into a new tensor.
template <Lazy E>
[[nodiscard]] auto eval(const E& expression) {
  return detail::Evaluated<E>(detail::evaluate(expression.erased()));
}

/// A std::tuple of tensors. Expressions of one shape are computed in one pass, and what they share only once.
template <Lazy... Es>
  requires(sizeof...(Es) > 1) && SameDevice<Es...>
[[nodiscard]] auto eval(const Es&... expressions) {
  std::array<detail::Array, sizeof...(Es)> results;
  detail::evaluate(std::array{&expressions.erased()...}, results);
  return [&]<size_t... position>(std::index_sequence<position...>) {
    return std::tuple(detail::Evaluated<Es>(std::move(results[position]))...);
  }(std::index_sequence_for<Es...>{});
}

}  // namespace wick
