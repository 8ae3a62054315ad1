// Sparse tensors in coordinate form. Entries at the same indices count as their sum.

namespace wick::detail {

struct SparseArray {
  Shape shape;
  Array positions;  ///< of the entries among all elements, in row-major order; contiguous int64
  Array values;
  bool is_coalesced;  ///< whether the positions are known to ascend strictly
};

/// Throws ShapeError for a negative size, or for more elements than an int64_t counts.
void check_sparse_shape(std::string_view operation, const Shape& shape);

SparseArray sparse_coo(const Array& indices, const Array& values, const Shape& shape, const IndexOptions& options);
SparseArray to_sparse(const Array& dense);
SparseArray coalesce(const SparseArray& x);
SparseArray transpose(const SparseArray& x, int64_t dim0, int64_t dim1);
SparseArray to_device(const SparseArray& x, DeviceId device);
SparseArray cast(const SparseArray& x, DType dtype);
Array indices_of(const SparseArray& x);
Array to_dense(const SparseArray& x);

/// Each entry's index in one dimension.
Expression coordinates(const SparseArray& x, int dim);

/// Each entry's offset in an array with these strides, plus `first`.
Array offsets_by(const SparseArray& x, const Strides& strides, int64_t first = 0);

/// The positions at which a mask of one dimension holds. This waits for the GPU.
Array positions_where(const Expression& mask);

}  // namespace wick::detail

export namespace wick {

/// Its indices never change. Copies share the values.
template <Element T, Device D = Cpu>
class SparseTensor {
 public:
  using value_type = T;
  using device_type = D;
  static constexpr bool is_sparse = true;

  /// Empty, with shape [0].
  SparseTensor() : sparse_{{0}, Tensor<int64_t, D>().erased(), Tensor<T, D>().erased(), true} {}

  // Copying stands in for moving, so that the parts always agree.
  SparseTensor(const SparseTensor&) = default;
  SparseTensor& operator=(const SparseTensor&) & = default;

  /// The size of each dimension.
  [[nodiscard]] Shape shape() const { return sparse_.shape; }

  /// How many dimensions it has.
  [[nodiscard]] int ndim() const { return sparse_.shape.size(); }

  /// The size of one dimension.
  [[nodiscard]] int64_t size(int64_t dim) const { return detail::size_along({.shape = sparse_.shape}, dim); }

  /// The type of its values.
  [[nodiscard]] DType dtype() const { return dtype_of<T>; }

  /// Where its entries are.
  [[nodiscard]] D device() const { return values().device(); }

  /// How many entries are stored, zeros and repeats included.
  [[nodiscard]] int64_t nnz() const { return sparse_.values.numel(); }

  /// A new tensor of shape [ndim, nnz].
  [[nodiscard]] Tensor<int64_t, D> indices() const { return Tensor<int64_t, D>(detail::indices_of(sparse_)); }

  /// The stored values themselves.
  [[nodiscard]] Tensor<T, D> values() const { return Tensor<T, D>(sparse_.values); }

  /// Whether the entries are known to be in row-major order, with no repeats.
  [[nodiscard]] bool is_coalesced() const { return sparse_.is_coalesced; }

  /// This tensor if they are, and otherwise one in which they are, which waits for the GPU.
  [[nodiscard]] SparseTensor coalesce() const { return SparseTensor(detail::coalesce(sparse_)); }

  /// With two dimensions swapped.
  [[nodiscard]] SparseTensor transpose(int64_t dim0, int64_t dim1) const {
    return SparseTensor(detail::transpose(sparse_, dim0, dim1));
  }

  /// A new tensor with zeros where there is no entry.
  [[nodiscard]] Tensor<T, D> to_dense() const { return Tensor<T, D>(detail::to_dense(sparse_)); }

  /// Itself if it is on `device`, and otherwise a copy.
  template <Device To>
  [[nodiscard]] SparseTensor<T, To> to(To device) const {
    return SparseTensor<T, To>(detail::to_device(sparse_, detail::device_id(device)));
  }

  /// For wick's own use: to and from the form that operations work on.
  explicit SparseTensor(const detail::SparseArray& sparse) : sparse_(sparse) {}
  const detail::SparseArray& erased() const { return sparse_; }

 private:
  detail::SparseArray sparse_;
};

/// Entry i has `values[i]` at the indices in column i of an ndim x nnz tensor.
/// An index out of range throws IndexError, and the values are shared. Unchecked, they are copied, and such an entry
/// becomes a zero at the first element.
template <IntegralTensor I, class T, class D>
  requires SameDevice<I, Tensor<T, D>>
[[nodiscard]] SparseTensor<T, D> sparse_coo(const I& indices, const Tensor<T, D>& values, const Shape& shape,
                                            const IndexOptions& options = {}) {
  return SparseTensor<T, D>(detail::sparse_coo(indices.erased(), values.erased(), shape, options));
}

/// The elements that are not zero, coalesced. This waits for the GPU.
template <class T, class D>
[[nodiscard]] SparseTensor<T, D> to_sparse(const Tensor<T, D>& dense) {
  return SparseTensor<T, D>(detail::to_sparse(dense.erased()));
}

/// `x` itself if its elements are Tos, and otherwise `x` coalesced and then converted.
template <Element To, class T, class D>
[[nodiscard]] SparseTensor<To, D> cast(const SparseTensor<T, D>& x) {
  return SparseTensor<To, D>(detail::cast(x.erased(), dtype_of<To>));
}

}  // namespace wick
