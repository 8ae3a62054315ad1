// Products of vectors and matrices, in every element type. Integers wrap, and bools take "and" and "or".
// Leading dimensions are a batch, and broadcast. Results are contiguous.

export namespace wick {

using wick::Precision;

struct MatmulOptions {
  Precision precision = Precision::Full;
};

struct AddmmOptions {
  Scalar beta = 1;  ///< if it is 0, the input's values are not read
  Scalar alpha = 1;
  Precision precision = Precision::Full;
};

struct VecdotOptions {
  int64_t dim = -1;
};

struct CrossOptions {
  int64_t dim = -1;
};

}  // namespace wick

namespace wick::detail {

template <class A, class... Others>
consteval DType promoted_dtype() {
  DType dtype = static_dtype<A>;
  ((dtype = promote(dtype, static_dtype<Others>)), ...);
  return dtype;
}

template <class A, class... Others>
using Promoted = Result<promoted_dtype<A, Others...>(), A, Others...>;

/// `dtype` is the result's.
Array matmul(std::string_view operation, const Array& a, const Array& b, DType dtype, const MatmulOptions& options);
Array linear(const Array& x, const Array& weight, const Array* bias, const MatmulOptions& options);
Array einsum(std::string_view equation, const Arrays& operands);
Array matvec(const Array& a, const Array& v);
Array vecdot(const Expression& a, const Expression& b, const VecdotOptions& options);

/// `ndim` is what the factors must have.
Array add_product(std::string_view operation, int ndim, const Array& input, const Array& a, const Array& b,
                  const AddmmOptions& options);
Array dot(const Array& a, const Array& b);
Array outer(const Array& a, const Array& b);
Array cross(const Array& a, const Array& b, const CrossOptions& options);
Array trace(const Array& a);

}  // namespace wick::detail

export namespace wick {

/// The matrix product, by NumPy's rules: a 1-D `a` is a row and a 1-D `b` a column, and that dimension is dropped.
template <TensorOrExpr A, TensorOrExpr B>
  requires SameDevice<A, B>
[[nodiscard]] auto matmul(const A& a, const B& b, const MatmulOptions& options = {}) {
  return detail::Promoted<A, B>(
      detail::matmul("matmul", detail::stored(a), detail::stored(b), promote(a.dtype(), b.dtype()), options));
}

/// T is of no lower kind than the factors: no integers from floats, for one.
template <class T, class... Xs>
concept HoldsProductOf =
    ((detail::is_dynamic<Xs> || detail::kind_of(detail::static_dtype<Xs>) <= detail::kind_of(dtype_of<T>)) && ...);

/// The product as Ts. Its sums are at least as wide as T, so `matmul<int32_t>` of bytes does not wrap at 256.
template <Element T, TensorOrExpr A, TensorOrExpr B>
  requires SameDevice<A, B> && HoldsProductOf<T, A, B>
[[nodiscard]] Tensor<T, typename A::device_type> matmul(const A& a, const B& b, const MatmulOptions& options = {}) {
  return Tensor<T, typename A::device_type>(
      detail::matmul("matmul", detail::stored(a), detail::stored(b), dtype_of<T>, options));
}

/// x times the transposed weight: x is [..., in], the weight [out, in], and the result [..., out].
template <TensorOrExpr X, TensorOrExpr Weight>
  requires SameDevice<X, Weight>
[[nodiscard]] auto linear(const X& x, const Weight& weight, const MatmulOptions& options = {}) {
  return detail::Promoted<X, Weight>(detail::linear(detail::stored(x), detail::stored(weight), nullptr, options));
}

/// With a bias of the shape [out], which is added before the result is rounded.
template <TensorOrExpr X, TensorOrExpr Weight, TensorOrExpr Bias>
  requires SameDevice<X, Weight, Bias>
[[nodiscard]] auto linear(const X& x, const Weight& weight, const Bias& bias, const MatmulOptions& options = {}) {
  const detail::Array& added = detail::stored(bias);
  return detail::Promoted<Bias, detail::Promoted<X, Weight>>(
      detail::linear(detail::stored(x), detail::stored(weight), &added, options));
}

/// Sums of products in NumPy's notation, such as "bij,bjk->bik" or "...ii". Operands are multiplied in the cheapest
/// order. Throws ValueError for a faulty equation, and ShapeError if the operands do not fit it.
template <TensorOrExpr X, TensorOrExpr... Xs>
  requires SameDevice<X, Xs...>
[[nodiscard]] auto einsum(std::string_view equation, const X& first, const Xs&... others) {
  detail::Arrays operands;
  operands.add(detail::stored(first));
  (operands.add(detail::stored(others)), ...);
  return detail::Promoted<X, Xs...>(detail::einsum(equation, operands));
}

/// For operands in a container.
template <TensorRange R>
[[nodiscard]] auto einsum(std::string_view equation, R&& operands) {
  return detail::Evaluated<std::ranges::range_value_t<R>>(detail::einsum(equation, detail::Arrays::of(operands)));
}

/// Matrices [..., m, n] times vectors [..., n]. The other dimensions broadcast.
template <TensorOrExpr A, TensorOrExpr V>
  requires SameDevice<A, V>
[[nodiscard]] auto matvec(const A& a, const V& v) {
  return detail::Promoted<A, V>(detail::matvec(detail::stored(a), detail::stored(v)));
}

/// The sum of conj(a) b along a dimension, which counts among those that the operands broadcast to.
template <TensorOrExpr A, TensorOrExpr B>
  requires SameDevice<A, B>
[[nodiscard]] auto vecdot(const A& a, const B& b, const VecdotOptions& options = {}) {
  return detail::Promoted<A, B>(detail::vecdot(a.erased(), b.erased(), options));
}

/// beta input + alpha a b, for two matrices. The input broadcasts to the product.
template <TensorOrExpr X, TensorOrExpr A, TensorOrExpr B>
  requires SameDevice<X, A, B>
[[nodiscard]] auto addmm(const X& input, const A& a, const B& b, const AddmmOptions& options = {}) {
  return detail::Promoted<X, detail::Promoted<A, B>>(
      detail::add_product("addmm", 2, detail::stored(input), detail::stored(a), detail::stored(b), options));
}

/// As `addmm`, for factors with one batch dimension.
template <TensorOrExpr X, TensorOrExpr A, TensorOrExpr B>
  requires SameDevice<X, A, B>
[[nodiscard]] auto baddbmm(const X& input, const A& a, const B& b, const AddmmOptions& options = {}) {
  return detail::Promoted<X, detail::Promoted<A, B>>(
      detail::add_product("baddbmm", 3, detail::stored(input), detail::stored(a), detail::stored(b), options));
}

/// Of two vectors. Neither is conjugated.
template <TensorOrExpr A, TensorOrExpr B>
  requires SameDevice<A, B>
[[nodiscard]] auto dot(const A& a, const B& b) {
  return detail::Promoted<A, B>(detail::dot(detail::stored(a), detail::stored(b)));
}

/// Of two vectors: the matrix of each a[i] b[j].
template <TensorOrExpr A, TensorOrExpr B>
  requires SameDevice<A, B>
[[nodiscard]] auto outer(const A& a, const B& b) {
  return detail::Promoted<A, B>(detail::outer(detail::stored(a), detail::stored(b)));
}

/// Along a dimension of size 3, which counts among those that the operands broadcast to.
template <TensorOrExpr A, TensorOrExpr B>
  requires SameDevice<A, B>
[[nodiscard]] auto cross(const A& a, const B& b, const CrossOptions& options = {}) {
  return detail::Promoted<A, B>(detail::cross(detail::stored(a), detail::stored(b), options));
}

/// The `sum` of each matrix's diagonal.
template <TensorOrExpr X>
[[nodiscard]] auto trace(const X& a) {
  return detail::Result<detail::sum_dtype(detail::static_dtype<X>), X>(detail::trace(detail::stored(a)));
}

}  // namespace wick
