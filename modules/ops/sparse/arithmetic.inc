// Arithmetic on sparse tensors. Types are promoted as for dense ones, and an element that is not stored stays zero,
// also times an infinity or over a zero.

namespace wick::detail {

/// The sparse counterpart of what a call on dense tensors or numbers gives.
template <class Function, class A, class B>
using SparseResult = SparseTensor<element_of<Call<Function, A, B>::dtype>, typename Call<Function, A, B>::Device>;

/// `dtype` is the result's.
SparseArray add(const SparseArray& a, const SparseArray& b, bool subtracts, DType dtype);
SparseArray multiply(const SparseArray& a, const SparseArray& b, DType dtype);
SparseArray multiply(const SparseArray& a, const Array& b, DType dtype);
SparseArray scale(FunctionId function, const SparseArray& x, const Scalar& number, DType dtype);
SparseArray negate(const SparseArray& x);
SparseArray sparse_mask(const Array& dense, const SparseArray& mask);
Array sum(const SparseArray& x, const ReduceOptions& options);
Array diag(const SparseArray& x, const DiagonalOptions& options);

/// Touches only the elements at which x has entries, unless x has to broadcast.
void update(const Array& target, FunctionId function, std::string_view operation, const SparseArray& x);

}  // namespace wick::detail

export namespace wick {

/// Negates the stored values.
template <class T, class D>
  requires DefinedFor<detail::fn::Negate, Tensor<T, D>>
[[nodiscard]] SparseTensor<T, D> operator-(const SparseTensor<T, D>& x) {
  return SparseTensor<T, D>(detail::negate(x.erased()));
}

/// The sum of two sparse tensors of one shape. It is coalesced, which waits for the GPU.
template <class T, class U, class D>
[[nodiscard]] auto operator+(const SparseTensor<T, D>& a, const SparseTensor<U, D>& b) {
  using Result = detail::SparseResult<detail::fn::Add, Tensor<T, D>, Tensor<U, D>>;
  return Result(detail::add(a.erased(), b.erased(), false, dtype_of<typename Result::value_type>));
}

/// The difference of two sparse tensors of one shape. It is coalesced, which waits for the GPU.
template <class T, class U, class D>
  requires DefinedFor<detail::fn::Subtract, Tensor<T, D>, Tensor<U, D>>
[[nodiscard]] auto operator-(const SparseTensor<T, D>& a, const SparseTensor<U, D>& b) {
  using Result = detail::SparseResult<detail::fn::Subtract, Tensor<T, D>, Tensor<U, D>>;
  return Result(detail::add(a.erased(), b.erased(), true, dtype_of<typename Result::value_type>));
}

/// The product element by element, of one shape. It is coalesced, which waits for the GPU.
template <class T, class U, class D>
[[nodiscard]] auto operator*(const SparseTensor<T, D>& a, const SparseTensor<U, D>& b) {
  using Result = detail::SparseResult<detail::fn::Multiply, Tensor<T, D>, Tensor<U, D>>;
  return Result(detail::multiply(a.erased(), b.erased(), dtype_of<typename Result::value_type>));
}

/// A sum with a dense tensor is dense.
template <class T, class D, TensorOrExpr B>
  requires SameDevice<Tensor<T, D>, B>
[[nodiscard]] auto operator+(const SparseTensor<T, D>& a, const B& b) {
  return detail::call<detail::fn::Add>(a.to_dense(), b);
}

/// A sum with a dense tensor is dense.
template <TensorOrExpr A, class T, class D>
  requires SameDevice<A, Tensor<T, D>>
[[nodiscard]] auto operator+(const A& a, const SparseTensor<T, D>& b) {
  return detail::call<detail::fn::Add>(a, b.to_dense());
}

/// A difference with a dense tensor is dense.
template <class T, class D, TensorOrExpr B>
  requires SameDevice<Tensor<T, D>, B> && DefinedFor<detail::fn::Subtract, Tensor<T, D>, B>
[[nodiscard]] auto operator-(const SparseTensor<T, D>& a, const B& b) {
  return detail::call<detail::fn::Subtract>(a.to_dense(), b);
}

/// A difference with a dense tensor is dense.
template <TensorOrExpr A, class T, class D>
  requires SameDevice<A, Tensor<T, D>> && DefinedFor<detail::fn::Subtract, A, Tensor<T, D>>
[[nodiscard]] auto operator-(const A& a, const SparseTensor<T, D>& b) {
  return detail::call<detail::fn::Subtract>(a, b.to_dense());
}

/// A sparse product, element by element. The dense tensor broadcasts to the sparse one's shape.
template <class T, class U, class D>
[[nodiscard]] auto operator*(const SparseTensor<T, D>& a, const Tensor<U, D>& b) {
  using Result = detail::SparseResult<detail::fn::Multiply, Tensor<T, D>, Tensor<U, D>>;
  return Result(detail::multiply(a.erased(), b.erased(), dtype_of<typename Result::value_type>));
}

/// A sparse product, element by element. The dense tensor broadcasts to the sparse one's shape.
template <class T, class U, class D>
[[nodiscard]] auto operator*(const Tensor<U, D>& a, const SparseTensor<T, D>& b) {
  return b * a;
}

/// Multiplies the entries, and stays sparse.
template <class T, class D, Number N>
[[nodiscard]] auto operator*(const SparseTensor<T, D>& x, N factor) {
  using Result = detail::SparseResult<detail::fn::Multiply, Tensor<T, D>, N>;
  return Result(
      detail::scale(detail::id_of<detail::fn::Multiply>, x.erased(), factor, dtype_of<typename Result::value_type>));
}

/// Multiplies the entries, and stays sparse.
template <Number N, class T, class D>
[[nodiscard]] auto operator*(N factor, const SparseTensor<T, D>& x) {
  return x * factor;
}

/// Divides the entries, and stays sparse.
template <class T, class D, Number N>
[[nodiscard]] auto operator/(const SparseTensor<T, D>& x, N divisor) {
  using Result = detail::SparseResult<detail::fn::Divide, Tensor<T, D>, N>;
  return Result(
      detail::scale(detail::id_of<detail::fn::Divide>, x.erased(), divisor, dtype_of<typename Result::value_type>));
}

/// The elements of `dense`, broadcast to the mask's shape, at which the mask has entries. It is coalesced.
template <class T, class U, class D>
[[nodiscard]] SparseTensor<T, D> sparse_mask(const Tensor<T, D>& dense, const SparseTensor<U, D>& mask) {
  return SparseTensor<T, D>(detail::sparse_mask(dense.erased(), mask.erased()));
}

/// A dense tensor, such as the degrees of a graph's nodes.
template <class T, class D>
[[nodiscard]] auto sum(const SparseTensor<T, D>& x, const ReduceOptions& options = {}) {
  return Tensor<element_of<detail::sum_dtype(dtype_of<T>)>, D>(detail::sum(x.erased(), options));
}

}  // namespace wick
