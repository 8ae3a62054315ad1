// Reading and writing by indices and masks. An index that is out of range throws IndexError before anything is
// written. The functions that write do so in place, and return their first argument.

export namespace wick {

struct IndexOptions {
  /// Without the check nothing waits for the GPU, and an index that is out of range reads 0 and writes nothing.
  bool check = true;
};

struct ScatterOptions {
  bool check = true;
  /// Where an index repeats, the last element is kept, and sums repeat bit for bit. Without this it is faster.
  bool deterministic = true;
};

struct IndexAddOptions {
  Scalar alpha = 1;  ///< a factor for the source
  bool check = true;
  bool deterministic = true;
};

/// The source is of no higher kind than the target: no floats into integers, for one.
template <class Source, class Target>
concept FitsInto = TensorOrExpr<Source> && ResultFitsTarget<detail::fn::Add, Target, Source>;

}  // namespace wick

namespace wick::detail {

Array index_select(const Array& x, int64_t dim, const Array& index, const IndexOptions& options);
Array gather(const Array& x, int64_t dim, const Array& index, const IndexOptions& options);
Array take(const Array& x, const Array& index, const IndexOptions& options);
void index_copy(const Array& x, int64_t dim, const Array& index, const Array& source, const ScatterOptions& options);
void index_add(const Array& x, int64_t dim, const Array& index, const Array& source, const IndexAddOptions& options);
void index_fill(const Array& x, int64_t dim, const Array& index, const Scalar& value, const IndexOptions& options);
void scatter(const Array& x, int64_t dim, const Array& index, const Array& source, const ScatterOptions& options);
void scatter(const Array& x, int64_t dim, const Array& index, const Scalar& value, const IndexOptions& options);
void scatter_add(const Array& x, int64_t dim, const Array& index, const Array& source, const ScatterOptions& options);

Array masked_select(const Array& x, const Expression& mask);
void masked_fill(const Array& x, const Expression& mask, const Scalar& value);
void masked_scatter(const Array& x, const Expression& mask, const Array& source, const IndexOptions& options);
Array nonzero(const Expression& x);

}  // namespace wick::detail

export namespace wick {

/// The slices `x.select(dim, index[i])`, whose dimension `dim` becomes those of the index. A 0-d index counts as one.
template <TensorOrExpr X, IntegralValues I>
  requires SameDevice<X, I>
[[nodiscard]] detail::Evaluated<X> index_select(const X& x, int64_t dim, const I& index,
                                                const IndexOptions& options = {}) {
  return detail::Evaluated<X>(detail::index_select(detail::stored(x), dim, detail::stored(index), options));
}

/// For `dim` 1, result[i][j] = x[i][index[i][j]].
template <TensorOrExpr X, IntegralValues I>
  requires SameDevice<X, I>
[[nodiscard]] detail::Evaluated<X> gather(const X& x, int64_t dim, const I& index, const IndexOptions& options = {}) {
  return detail::Evaluated<X>(detail::gather(detail::stored(x), dim, detail::stored(index), options));
}

/// The elements at positions in row-major order. Negative ones count from the end.
template <TensorOrExpr X, IntegralValues I>
  requires SameDevice<X, I>
[[nodiscard]] detail::Evaluated<X> take(const X& x, const I& index, const IndexOptions& options = {}) {
  return detail::Evaluated<X>(detail::take(detail::stored(x), detail::stored(index), options));
}

/// Assigns `source.select(dim, i)` to `x.select(dim, index[i])`.
template <TensorLike X, IntegralValues I, FitsInto<X> S>
  requires SameDevice<X, I, S>
X index_copy(const X& x, int64_t dim, const I& index, const S& source, const ScatterOptions& options = {}) {
  detail::index_copy(x.erased(), dim, detail::stored(index), detail::stored(source), options);
  return x;
}

/// Adds `alpha * source.select(dim, i)` to `x.select(dim, index[i])`. Returns x.
template <TensorLike X, IntegralValues I, FitsInto<X> S>
  requires SameDevice<X, I, S>
X index_add(const X& x, int64_t dim, const I& index, const S& source, const IndexAddOptions& options = {}) {
  detail::index_add(x.erased(), dim, detail::stored(index), detail::stored(source), options);
  return x;
}

/// Sets the slices `x.select(dim, index[i])` to `value`, and returns x. Negative indices count from the end.
template <TensorLike X, IntegralValues I>
  requires SameDevice<X, I>
X index_fill(const X& x, int64_t dim, const I& index, const Scalar& value, const IndexOptions& options = {}) {
  detail::index_fill(x.erased(), dim, detail::stored(index), value, options);
  return x;
}

/// For `dim` 1, x[i][index[i][j]] = source[i][j].
template <TensorLike X, IntegralValues I, FitsInto<X> S>
  requires SameDevice<X, I, S>
X scatter(const X& x, int64_t dim, const I& index, const S& source, const ScatterOptions& options = {}) {
  detail::scatter(x.erased(), dim, detail::stored(index), detail::stored(source), options);
  return x;
}

/// For `dim` 1, x[i][index[i][j]] = value. Returns x.
template <TensorLike X, IntegralValues I>
  requires SameDevice<X, I>
X scatter(const X& x, int64_t dim, const I& index, const Scalar& value, const IndexOptions& options = {}) {
  detail::scatter(x.erased(), dim, detail::stored(index), value, options);
  return x;
}

/// For `dim` 1, x[i][index[i][j]] += source[i][j]. Returns x.
template <TensorLike X, IntegralValues I, FitsInto<X> S>
  requires SameDevice<X, I, S>
X scatter_add(const X& x, int64_t dim, const I& index, const S& source, const ScatterOptions& options = {}) {
  detail::scatter_add(x.erased(), dim, detail::stored(index), detail::stored(source), options);
  return x;
}

/// The elements where the mask is true, in row-major order, once both are broadcast. This waits for the GPU.
template <TensorOrExpr X, Mask M>
  requires SameDevice<X, M>
[[nodiscard]] detail::Evaluated<X> masked_select(const X& x, const M& mask) {
  return detail::Evaluated<X>(detail::masked_select(detail::stored(x), mask.erased()));
}

/// Sets the elements to `value` where the mask, which broadcasts to x, is true. Returns x.
template <TensorLike X, Mask M>
  requires SameDevice<X, M>
X masked_fill(const X& x, const M& mask, const Scalar& value) {
  detail::masked_fill(x.erased(), mask.erased(), value);
  return x;
}

/// Writes the source's first elements where the mask is true, both in row-major order.
template <TensorLike X, Mask M, FitsInto<X> S>
  requires SameDevice<X, M, S>
X masked_scatter(const X& x, const M& mask, const S& source, const IndexOptions& options = {}) {
  detail::masked_scatter(x.erased(), mask.erased(), detail::stored(source), options);
  return x;
}

/// A row of indices for each element that is not zero, in row-major order. This waits for the GPU.
template <TensorOrExpr X>
[[nodiscard]] detail::Indices<X> nonzero(const X& x) {
  return detail::Indices<X>(detail::nonzero(x.erased()));
}

}  // namespace wick
