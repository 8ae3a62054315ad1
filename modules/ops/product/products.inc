// Products of vectors and matrices, in every element type. Integers wrap, and bools take "and" and "or".
// Leading dimensions are a batch, and broadcast. Results are contiguous.

export namespace wick {

struct AddmmOptions {
  Scalar beta = 1;  ///< if it is 0, the input's values are not read
  Scalar alpha = 1;
};

struct CrossOptions {
  int64_t dim = -1;
};

}  // namespace wick

namespace wick::detail {

template <class A, class B>
using Promoted = Result<promote(static_dtype<A>, static_dtype<B>), A, B>;

Array matmul(const Array& a, const Array& b);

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
[[nodiscard]] auto matmul(const A& a, const B& b) {
  return detail::Promoted<A, B>(detail::matmul(detail::stored(a), detail::stored(b)));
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
