// Joining, splitting and rearranging. `split`, `chunk` and `broadcast_tensors` give views, `flatten` does where it can,
// and the rest give contiguous copies.

export namespace wick {

struct JoinOptions {
  int64_t dim = 0;
};

struct RollOptions {
  Dims dims{};                   ///< one for each shift; none means all elements, in row-major order
  std::optional<int64_t> dim{};  ///< short for `.dims = {dim}`
};

struct FlattenOptions {
  int64_t start_dim = 0;
  int64_t end_dim = -1;  ///< the last that is merged
};

struct DiagonalOptions {
  int64_t diagonal = 0;  ///< a positive one lies above the main one
};

}  // namespace wick

export namespace wick::detail {

/// Compiled into the library, so that users' files do not instantiate a vector of arrays.
class Arrays {
 public:
  Arrays();
  Arrays(const Array& first, const Array& second);
  Arrays(Arrays&& other) noexcept;
  ~Arrays();

  template <class Range>
  static Arrays of(Range&& tensors) {
    Arrays arrays;
    for (const auto& tensor : tensors) arrays.add(stored(tensor));
    return arrays;
  }

  template <class X>
  std::vector<X> as() const {
    std::vector<X> tensors(size());
    for (size_t index = 0; index < size(); ++index) tensors[index] = X(at(index));
    return tensors;
  }

  void add(const Array& array);
  size_t size() const;
  const Array& at(size_t index) const;

  std::vector<Array> items;
};

Array cat(const Arrays& parts, const JoinOptions& options);
Array stack(const Arrays& parts, const JoinOptions& options);
Arrays split(const Array& x, int64_t size, const JoinOptions& options);
Arrays split(const Array& x, const int64_t* sizes, size_t count, const JoinOptions& options);
Arrays chunk(const Array& x, int64_t chunks, const JoinOptions& options);
Array repeat(const Array& x, const Shape& counts);
Array roll(const Array& x, const Shape& shifts, const RollOptions& options);
Array flatten(const Array& x, const FlattenOptions& options);
Array diag(const Array& x, const DiagonalOptions& options);
Array triangle(const Array& x, bool is_upper, const DiagonalOptions& options);

/// True from that diagonal up, or down.
Array triangle_mask(bool is_upper, int64_t diagonal, const Shape& matrix, DeviceId device);

}  // namespace wick::detail

export namespace wick {

/// Tensors of one type, in a container or a view.
template <class R>
concept TensorRange = std::ranges::input_range<R> && TensorOrExpr<std::ranges::range_value_t<R>>;

/// Joins along a dimension that the tensors have. AnyTensors are promoted to one type.
template <TensorRange R>
[[nodiscard]] auto cat(R&& tensors, const JoinOptions& options = {}) {
  return detail::Evaluated<std::ranges::range_value_t<R>>(detail::cat(detail::Arrays::of(tensors), options));
}

/// Joins tensors in braces along a dimension that they have.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> cat(std::initializer_list<X> tensors, const JoinOptions& options = {}) {
  return detail::Evaluated<X>(detail::cat(detail::Arrays::of(tensors), options));
}

/// Joins tensors of one shape along a new dimension.
template <TensorRange R>
[[nodiscard]] auto stack(R&& tensors, const JoinOptions& options = {}) {
  return detail::Evaluated<std::ranges::range_value_t<R>>(detail::stack(detail::Arrays::of(tensors), options));
}

/// Joins tensors in braces, of one shape, along a new dimension.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> stack(std::initializer_list<X> tensors, const JoinOptions& options = {}) {
  return detail::Evaluated<X>(detail::stack(detail::Arrays::of(tensors), options));
}

/// Parts of one size, of which the last may be smaller.
template <TensorOrExpr X>
[[nodiscard]] std::vector<detail::Evaluated<X>> split(const X& x, int64_t size, const JoinOptions& options = {}) {
  return detail::split(detail::stored(x), size, options).template as<detail::Evaluated<X>>();
}

/// Parts of these sizes, which add up to the whole.
template <TensorOrExpr X>
[[nodiscard]] std::vector<detail::Evaluated<X>> split(const X& x, std::initializer_list<int64_t> sizes,
                                                      const JoinOptions& options = {}) {
  return detail::split(detail::stored(x), sizes.begin(), sizes.size(), options).template as<detail::Evaluated<X>>();
}

/// Views of these sizes, which add up to the whole.
template <TensorOrExpr X>
[[nodiscard]] std::vector<detail::Evaluated<X>> split(const X& x, const std::vector<int64_t>& sizes,
                                                      const JoinOptions& options = {}) {
  return detail::split(detail::stored(x), sizes.data(), sizes.size(), options).template as<detail::Evaluated<X>>();
}

/// `split` by the least size that gives at most so many parts.
template <TensorOrExpr X>
[[nodiscard]] std::vector<detail::Evaluated<X>> chunk(const X& x, int64_t chunks, const JoinOptions& options = {}) {
  return detail::chunk(detail::stored(x), chunks, options).template as<detail::Evaluated<X>>();
}

/// Tiles each dimension so many times. Further counts in front add dimensions.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> repeat(const X& x, const Shape& counts) {
  return detail::Evaluated<X>(detail::repeat(detail::stored(x), counts));
}

/// Moves the elements on, and those that pass the end round to the start.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> roll(const X& x, const Shape& shifts, const RollOptions& options = {}) {
  return detail::Evaluated<X>(detail::roll(detail::stored(x), shifts, options));
}

/// Merges a range of dimensions into one: a view if the strides allow one, and otherwise a copy.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> flatten(const X& x, const FlattenOptions& options = {}) {
  return detail::Evaluated<X>(detail::flatten(detail::stored(x), options));
}

/// A matrix's diagonal, or the square matrix that has a vector there and zeros elsewhere.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> diag(const X& x, const DiagonalOptions& options = {}) {
  return detail::Evaluated<X>(detail::diag(detail::stored(x), options));
}

/// With zeros above the diagonal of each matrix.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> tril(const X& x, const DiagonalOptions& options = {}) {
  return detail::Evaluated<X>(detail::triangle(detail::stored(x), false, options));
}

/// With zeros below the diagonal of each matrix.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> triu(const X& x, const DiagonalOptions& options = {}) {
  return detail::Evaluated<X>(detail::triangle(detail::stored(x), true, options));
}

/// A std::tuple of the tensors, expanded to the shape that they all broadcast to.
template <TensorOrExpr... Xs>
[[nodiscard]] std::tuple<detail::Evaluated<Xs>...> broadcast_tensors(const Xs&... tensors) {
  Shape shape;
  ((shape = detail::broadcast("broadcast_tensors", shape, tensors.shape())), ...);
  return {detail::Evaluated<Xs>(detail::expand(detail::stored(tensors), shape))...};
}

}  // namespace wick
