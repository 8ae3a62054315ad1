// Sparse matrices by compressed rows, and their products with dense vectors and matrices.

export namespace wick {

struct SparseProductOptions {
  /// Whether the same input must give the same bits. A GPU is faster without.
  bool deterministic = true;
};

}  // namespace wick

namespace wick::detail {

CompressedRows to_csr(const SparseArray& x);
CompressedRows sparse_csr(const Array& row_offsets, const Array& columns, const Array& values, const Shape& shape);
SparseArray to_coo(const CompressedRows& matrix);

/// An int64 copy.
Array exposed_indices(const Array& indices);

Array matmul(const CompressedRows& a, const Array& b, const SparseProductOptions& options);
Array matmul(const SparseArray& a, const Array& b, const SparseProductOptions& options);
Array matmul(const Array& a, const CompressedRows& b, const SparseProductOptions& options);
Array matmul(const Array& a, const SparseArray& b, const SparseProductOptions& options);

SparseArray matmul(const CompressedRows& a, const CompressedRows& b);

/// Either form as the other, for calls that take both.
inline CompressedRows to_csr(const CompressedRows& matrix) { return matrix; }
inline SparseArray to_coo(const SparseArray& x) { return x; }

}  // namespace wick::detail

export namespace wick {

/// The form that products work on: make one to multiply by a matrix many times. Copies share the values.
template <Element T, Device D = Cpu>
class CsrMatrix {
 public:
  using value_type = T;
  using device_type = D;
  static constexpr bool is_sparse = true;

  // Copying stands in for moving, so that the parts always agree.
  CsrMatrix(const CsrMatrix&) = default;
  CsrMatrix& operator=(const CsrMatrix&) & = default;

  /// The size of each dimension.
  [[nodiscard]] Shape shape() const { return rows_.shape; }

  /// The size of one dimension.
  [[nodiscard]] int64_t size(int64_t dim) const { return detail::size_along({.shape = rows_.shape}, dim); }

  /// How many entries are stored, zeros included.
  [[nodiscard]] int64_t nnz() const { return rows_.values.numel(); }

  /// The type of its values.
  [[nodiscard]] DType dtype() const { return dtype_of<T>; }

  /// Where its entries are.
  [[nodiscard]] D device() const { return values().device(); }

  /// Copies. Row i has the entries from offset i up to offset i + 1, by ascending column.
  [[nodiscard]] Tensor<int64_t, D> row_offsets() const {
    return Tensor<int64_t, D>(detail::exposed_indices(rows_.starts));
  }

  /// A copy of each entry's column.
  [[nodiscard]] Tensor<int64_t, D> columns() const {
    return Tensor<int64_t, D>(detail::exposed_indices(rows_.columns));
  }

  /// The stored values themselves.
  [[nodiscard]] Tensor<T, D> values() const { return Tensor<T, D>(rows_.values); }

  /// The same entries, coalesced.
  [[nodiscard]] SparseTensor<T, D> to_coo() const { return SparseTensor<T, D>(detail::to_coo(rows_)); }

  /// A new tensor with zeros where there is no entry.
  [[nodiscard]] Tensor<T, D> to_dense() const { return to_coo().to_dense(); }

  /// A new matrix, whose rows are this one's columns.
  [[nodiscard]] CsrMatrix transpose() const { return CsrMatrix(detail::to_csr(to_coo().transpose(0, 1).erased())); }

  /// Itself if it is on `device`, and otherwise a copy.
  template <Device To>
  [[nodiscard]] CsrMatrix<T, To> to(To device) const {
    return CsrMatrix<T, To>(detail::to_csr(to_coo().to(device).erased()));
  }

  /// For wick's own use: to and from the form that operations work on.
  explicit CsrMatrix(const detail::CompressedRows& rows) : rows_(rows) {}
  const detail::CompressedRows& erased() const { return rows_; }
  template <class U>
  [[nodiscard]] CsrMatrix<U, D> with_values(const Tensor<U, D>& others) const {
    return CsrMatrix<U, D>(rows_.with_values(others.erased()));
  }

 private:
  detail::CompressedRows rows_;
};

/// Of a sparse tensor with two dimensions, which it coalesces.
template <class T, class D>
[[nodiscard]] CsrMatrix<T, D> to_csr(const SparseTensor<T, D>& matrix) {
  return CsrMatrix<T, D>(detail::to_csr(matrix.erased()));
}

/// From checked offsets and columns. A row's columns may come in any order, and repeat.
template <IntegralTensor Offsets, IntegralTensor Columns, class T, class D>
  requires SameDevice<Offsets, Columns, Tensor<T, D>>
[[nodiscard]] CsrMatrix<T, D> sparse_csr(const Offsets& row_offsets, const Columns& columns, const Tensor<T, D>& values,
                                         const Shape& shape) {
  return CsrMatrix<T, D>(detail::sparse_csr(row_offsets.erased(), columns.erased(), values.erased(), shape));
}

template <class X>
concept Sparse = X::is_sparse;

/// A sparse matrix times a dense vector or matrix. To multiply many times, convert it with `to_csr` once.
template <Sparse A, TensorOrExpr B>
  requires SameDevice<A, B> && Inexact<detail::ElementOf<detail::Promoted<Tensor<typename A::value_type>, B>>>
[[nodiscard]] auto matmul(const A& a, const B& b, const SparseProductOptions& options = {}) {
  return detail::Promoted<B, Tensor<typename A::value_type>>(detail::matmul(a.erased(), detail::stored(b), options));
}

/// A dense vector or matrix times a sparse matrix.
template <TensorOrExpr A, Sparse B>
  requires SameDevice<A, B> && Inexact<detail::ElementOf<detail::Promoted<A, Tensor<typename B::value_type>>>>
[[nodiscard]] auto matmul(const A& a, const B& b, const SparseProductOptions& options = {}) {
  return detail::Promoted<A, Tensor<typename B::value_type>>(detail::matmul(detail::stored(a), b.erased(), options));
}

/// The product of two sparse matrices, in the form of the first, coalesced. This waits for the GPU.
template <Sparse A, Sparse B>
  requires SameDevice<A, B>
[[nodiscard]] auto matmul(const A& a, const B& b) {
  using T = element_of<promote(dtype_of<typename A::value_type>, dtype_of<typename B::value_type>)>;
  using Product = SparseTensor<T, typename A::device_type>;
  const auto product = Product(detail::matmul(detail::to_csr(a.erased()), detail::to_csr(b.erased())));
  if constexpr (requires { a.to_coo(); }) {
    return to_csr(product);
  } else {
    return product;
  }
}

/// A sparse matrix's diagonal, as a dense vector.
template <Sparse X>
[[nodiscard]] auto diag(const X& x, const DiagonalOptions& options = {}) {
  return Tensor<typename X::value_type, typename X::device_type>(detail::diag(detail::to_coo(x.erased()), options));
}

/// Adds the entries to the target, in a time that follows their number.
template <TensorLike Target, Sparse B>
  requires SameDevice<Target, B> &&
           UpdateOperands<detail::fn::Add, Target, Tensor<typename B::value_type, typename B::device_type>>
Target operator+=(const Target& target, const B& b) {
  detail::update(target.erased(), detail::id_of<detail::fn::Add>, "add", detail::to_coo(b.erased()));
  return target;
}

/// Subtracts the entries from the target, in a time that follows their number.
template <TensorLike Target, Sparse B>
  requires SameDevice<Target, B> &&
           UpdateOperands<detail::fn::Subtract, Target, Tensor<typename B::value_type, typename B::device_type>>
Target operator-=(const Target& target, const B& b) {
  detail::update(target.erased(), detail::id_of<detail::fn::Subtract>, "subtract", detail::to_coo(b.erased()));
  return target;
}

/// Multiplies the entries. The result shares the matrix's offsets and columns.
template <class T, class D, Number N>
[[nodiscard]] auto operator*(const CsrMatrix<T, D>& x, N factor) {
  return x.with_values(x.values() * factor);
}

/// Multiplies the entries.
template <Number N, class T, class D>
[[nodiscard]] auto operator*(N factor, const CsrMatrix<T, D>& x) {
  return x * factor;
}

/// Divides the entries.
template <class T, class D, Number N>
[[nodiscard]] auto operator/(const CsrMatrix<T, D>& x, N divisor) {
  return x.with_values(x.values() / divisor);
}

/// Negates the entries.
template <class T, class D>
  requires DefinedFor<detail::fn::Negate, Tensor<T, D>>
[[nodiscard]] CsrMatrix<T, D> operator-(const CsrMatrix<T, D>& x) {
  return x.with_values(-x.values());
}

/// The sum of two matrices of one shape. This waits for the GPU.
template <class T, class U, class D>
[[nodiscard]] auto operator+(const CsrMatrix<T, D>& a, const CsrMatrix<U, D>& b) {
  return to_csr(a.to_coo() + b.to_coo());
}

/// The difference of two matrices of one shape. This waits for the GPU.
template <class T, class U, class D>
  requires DefinedFor<detail::fn::Subtract, Tensor<T, D>, Tensor<U, D>>
[[nodiscard]] auto operator-(const CsrMatrix<T, D>& a, const CsrMatrix<U, D>& b) {
  return to_csr(a.to_coo() - b.to_coo());
}

}  // namespace wick
