// Matrix Market files.

namespace wick::detail {

SparseArray load_matrix_market(const Path& path, DType dtype);
void save_matrix_market(const Path& path, const SparseArray& matrix);
void save_matrix_market(const Path& path, const CompressedRows& matrix);
void save_matrix_market(const Path& path, const Array& matrix);

}  // namespace wick::detail

export namespace wick {

/// The whole matrix, coalesced, from a file in either format and with any symmetry. A pattern's entries are 1.
/// Throws IoError, naming the line, for a malformed file, and for values that T would change by more than rounding.
template <Element T = double>
[[nodiscard]] SparseTensor<T> load_matrix_market(const Path& path) {
  return SparseTensor<T>(detail::load_matrix_market(path, dtype_of<T>));
}

/// Writes a sparse matrix in the coordinate format and a dense one as an array, with every value exact.
/// Replaces the file whole, or throws and leaves it as it was.
template <class X>
  requires Sparse<X> || TensorOrExpr<X>
void save_matrix_market(const Path& path, const X& matrix) {
  if constexpr (Lazy<X>) {
    save_matrix_market(path, eval(matrix));
  } else {
    detail::save_matrix_market(path, matrix.erased());
  }
}

}  // namespace wick
