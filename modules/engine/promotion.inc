// The types of a pointwise call. The same rules give a Tensor's result type at compile time and an AnyTensor's later.

namespace wick::detail {

struct OperandType {
  DType dtype;
  bool is_scalar;
};

constexpr OperandType scalar_type(Kind kind) {
  constexpr std::array defaults{DType::Bool, DType::Int64, DType::Float32, DType::Complex64};
  return {defaults.at(static_cast<size_t>(kind)), true};
}

/// A scalar counts only if it is of a higher kind than every tensor.
constexpr DType common_dtype(std::span<const OperandType> operands) {
  DType of_tensors = DType::Bool;
  DType of_scalars = DType::Bool;
  for (const OperandType& operand : operands) {
    DType& common = operand.is_scalar ? of_scalars : of_tensors;
    common = promote(common, operand.dtype);
  }
  if (kind_of(of_scalars) <= kind_of(of_tensors)) return of_tensors;
  return kind_of(of_tensors) == Kind::Real ? promote(of_tensors, of_scalars) : of_scalars;
}

/// The dtype that the arguments are converted to. `operands` leaves out the function's options.
constexpr DType argument_dtype(const Signature& signature, std::span<const OperandType> operands) {
  if (signature.input == Input::Truth) return DType::Bool;
  const DType common = common_dtype(operands.subspan(signature.input == Input::Selection ? 1 : 0));
  for (const OperandType& operand : operands) {
    const bool is_whole = !operand.is_scalar && kind_of(operand.dtype) < Kind::Real;
    if (signature.input == Input::Precise && is_whole) return promote(common, DType::Float64);
  }
  if (kind_of(common) >= Kind::Real) return common;
  return signature.input == Input::Fractional ? DType::Float32 : common;
}

constexpr DType result_dtype(const Signature& signature, DType argument) {
  if (signature.output == Output::Bool) return DType::Bool;
  return signature.output == Output::Real ? real_dtype(argument) : argument;
}

template <class X>
constexpr OperandType operand_type() {
  if constexpr (Number<X>) {
    return scalar_type(kind_of_number<X>());
  } else {
    return {static_dtype<X>, false};
  }
}

/// The first of Xs that is not a number.
template <class X, class... Xs>
struct FirstTensor {
  using Type = X;
};
template <Number X, class Next, class... Xs>
struct FirstTensor<X, Next, Xs...> : FirstTensor<Next, Xs...> {};

/// What is known at compile time about applying Function to Xs.
template <class Function, class... Xs>
struct Call {
  static constexpr std::array<OperandType, sizeof...(Xs)> operands{operand_type<Xs>()...};
  static constexpr DType argument = argument_dtype(Function::signature, operands);
  static constexpr DType dtype = result_dtype(Function::signature, argument);
  static constexpr bool has_dynamic = (is_dynamic<Xs> || ...);
  static constexpr bool is_lazy = (Lazy<Xs> || ...);
  static constexpr bool is_defined = has_dynamic || takes(Function::signature, argument);
  static constexpr bool is_typed = !has_dynamic || Function::signature.output == Output::Bool;

  using Device = FirstTensor<Xs...>::Type::device_type;
  using Result = If<is_lazy, Expr<If<is_typed, element_of<dtype>, AnyElement>, Device>,
                    If<is_typed, Tensor<element_of<dtype>, Device>, AnyTensor<Device>>>;
};

}  // namespace wick::detail

export namespace wick {

/// What pointwise functions take: a tensor, an expression or a number.
template <class X>
concept Operand = TensorLike<X> || Lazy<X> || Number<X>;

template <class... Xs>
concept NotAllNumbers = (!Number<Xs> || ...);

/// The function takes the operands' promoted type: no `<` on complex numbers, for one.
template <class Function, class... Xs>
concept DefinedFor = detail::Call<Function, Xs...>::is_defined;

/// Functions require SameDevice beside this. Nested here, Clang would leave it out of its message.
template <class Function, class... Xs>
concept OperandsOf = NotAllNumbers<Xs...> && DefinedFor<Function, Xs...>;

/// The result is of no higher kind than the target: no `integers += 0.5`, for one.
template <class Function, class Target, class B>
concept ResultFitsTarget =
    detail::Call<Function, Target, B>::has_dynamic ||
    (detail::kind_of(detail::Call<Function, Target, B>::dtype) <= detail::kind_of(detail::static_dtype<Target>));

template <class Function, class Target, class B>
concept UpdateOperands = OperandsOf<Function, Target, B> && ResultFitsTarget<Function, Target, B>;

/// A tensor or an expression of bools.
template <class X>
concept Mask = !Number<X> && Operand<X> && (detail::is_dynamic<X> || detail::static_dtype<X> == DType::Bool);

}  // namespace wick
