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
template <TensorLike A, TensorLike B>
  requires SameDevice<A, B>
[[nodiscard]] auto matmul(const A& a, const B& b) {
  return detail::Promoted<A, B>(detail::matmul(a.erased(), b.erased()));
}

/// beta input + alpha a b, for two matrices. The input broadcasts to the product.
template <TensorLike X, TensorLike A, TensorLike B>
  requires SameDevice<X, A, B>
[[nodiscard]] auto addmm(const X& input, const A& a, const B& b, const AddmmOptions& options = {}) {
  return detail::Promoted<X, detail::Promoted<A, B>>(
      detail::add_product("addmm", 2, input.erased(), a.erased(), b.erased(), options));
}

/// As `addmm`, for factors with one batch dimension.
template <TensorLike X, TensorLike A, TensorLike B>
  requires SameDevice<X, A, B>
[[nodiscard]] auto baddbmm(const X& input, const A& a, const B& b, const AddmmOptions& options = {}) {
  return detail::Promoted<X, detail::Promoted<A, B>>(
      detail::add_product("baddbmm", 3, input.erased(), a.erased(), b.erased(), options));
}

/// Of two vectors. Neither is conjugated.
template <TensorLike A, TensorLike B>
  requires SameDevice<A, B>
[[nodiscard]] auto dot(const A& a, const B& b) {
  return detail::Promoted<A, B>(detail::dot(a.erased(), b.erased()));
}

/// Of two vectors: the matrix of each a[i] b[j].
template <TensorLike A, TensorLike B>
  requires SameDevice<A, B>
[[nodiscard]] auto outer(const A& a, const B& b) {
  return detail::Promoted<A, B>(detail::outer(a.erased(), b.erased()));
}

/// Along a dimension of size 3, which counts among those that the operands broadcast to.
template <TensorLike A, TensorLike B>
  requires SameDevice<A, B>
[[nodiscard]] auto cross(const A& a, const B& b, const CrossOptions& options = {}) {
  return detail::Promoted<A, B>(detail::cross(a.erased(), b.erased(), options));
}

/// The `sum` of each matrix's diagonal.
template <TensorLike X>
[[nodiscard]] auto trace(const X& a) {
  return detail::Result<detail::sum_dtype(detail::static_dtype<X>), X>(detail::trace(a.erased()));
}

}  // namespace wick
