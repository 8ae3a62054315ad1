// Reductions over any set of dimensions. They read an expression in the same pass, and repeat bit for bit on one
// device. Results are contiguous.

namespace wick::detail {

/// Follows `dims` among the options. Otherwise `sum(x, {0, 1})` would give the 1 to another of them.
struct ByName {
  ByName() = default;
  template <std::integral T>
  ByName(T /*value*/) {
    static_assert(sizeof(T) == 0, "name the options; for several dimensions, write {.dims = {0, 1}}");
  }
};

}  // namespace wick::detail

export namespace wick {

struct ReduceOptions {
  Dims dims{};  ///< none means all
  detail::ByName by_name{};
  std::optional<int64_t> dim{};  ///< short for `.dims = {dim}`
  bool keepdim = false;          ///< whether the reduced dimensions stay, with size 1
};

struct ChoiceOptions {
  std::optional<int64_t> dim{};  ///< none means all elements, with an index in row-major order
  bool keepdim = false;
};

template <class X>
struct ValuesAndIndices {
  X values;
  detail::Indices<X> indices;  ///< where along the dimension each value came from
};

}  // namespace wick

namespace wick::detail {

template <class X>
using Sums = Result<sum_dtype(static_dtype<X>), X>;
template <class X>
using Means = Result<mean_dtype(static_dtype<X>), X>;

template <class X>
ValuesAndIndices<X> with_types(std::pair<Array, Array> both) {
  return {X(std::move(both.first)), Indices<X>(std::move(both.second))};
}

enum class End : uint8_t { Smallest, Largest };

/// A whole operation that is one reducer, with results of `dtype`. With no elements, it finishes its identity.
/// `operation` is a string literal.
Array reduce(std::string_view operation, ReducerId reducer, const Expression& x, const ReduceOptions& options,
             DType dtype);

Array sum(const Expression& x, const ReduceOptions& options);
Array mean(const Expression& x, const ReduceOptions& options);
Array extreme(std::string_view operation, End end, const Expression& x, const ReduceOptions& options);
std::pair<Array, Array> find_extreme(std::string_view operation, End end, const Expression& x,
                                     const ChoiceOptions& options);
Array place_of_extreme(std::string_view operation, End end, const Expression& x, const ChoiceOptions& options);
Array all(const Expression& x, const ReduceOptions& options);
Array any(const Expression& x, const ReduceOptions& options);

bool equal(const Expression& a, const Expression& b);
bool allclose(const Expression& a, const Expression& b, const CloseOptions& options);

/// The largest absolute real or imaginary part of Solvable elements: NaN if there is one, and 0 of none.
Array largest_magnitude(const Array& array, const ReduceOptions& options);

}  // namespace wick::detail

export namespace wick {

/// Bools and integers sum to int64_t, wrapping; uint16_t and wider unsigned types to uint64_t.
template <TensorOrExpr X>
[[nodiscard]] detail::Sums<X> sum(const X& x, const ReduceOptions& options = {}) {
  return detail::Sums<X>(detail::sum(x.erased(), options));
}

/// The product, of the type that `sum` gives. That of nothing is 1.
template <TensorOrExpr X>
[[nodiscard]] detail::Sums<X> prod(const X& x, const ReduceOptions& options = {}) {
  return detail::Sums<X>(detail::reduce("prod", detail::reducer_id<detail::reducers::Product>, x.erased(), options,
                                        detail::sum_dtype(x.dtype())));
}

/// Bools and integers give double. The mean of nothing is NaN.
template <TensorOrExpr X>
[[nodiscard]] detail::Means<X> mean(const X& x, const ReduceOptions& options = {}) {
  return detail::Means<X>(detail::mean(x.erased(), options));
}

/// The smallest value, or NaN if there is one. Throws ShapeError if there is no element to choose.
template <OrderedValues X>
[[nodiscard]] detail::Evaluated<X> amin(const X& x, const ReduceOptions& options = {}) {
  return detail::Evaluated<X>(detail::extreme("amin", detail::End::Smallest, x.erased(), options));
}

/// The largest value, or NaN if there is one. Throws ShapeError if there is no element to choose.
template <OrderedValues X>
[[nodiscard]] detail::Evaluated<X> amax(const X& x, const ReduceOptions& options = {}) {
  return detail::Evaluated<X>(detail::extreme("amax", detail::End::Largest, x.erased(), options));
}

/// The smallest value or NaN, and where it first occurs.
template <OrderedValues X>
[[nodiscard]] ValuesAndIndices<detail::Evaluated<X>> min(const X& x, const ChoiceOptions& options = {}) {
  return detail::with_types<detail::Evaluated<X>>(
      detail::find_extreme("min", detail::End::Smallest, x.erased(), options));
}

/// The largest value or NaN, and where it first occurs.
template <OrderedValues X>
[[nodiscard]] ValuesAndIndices<detail::Evaluated<X>> max(const X& x, const ChoiceOptions& options = {}) {
  return detail::with_types<detail::Evaluated<X>>(
      detail::find_extreme("max", detail::End::Largest, x.erased(), options));
}

/// Where the smallest value, or NaN, first occurs.
template <OrderedValues X>
[[nodiscard]] detail::Indices<X> argmin(const X& x, const ChoiceOptions& options = {}) {
  return detail::Indices<X>(detail::place_of_extreme("argmin", detail::End::Smallest, x.erased(), options));
}

/// Where the largest value, or NaN, first occurs.
template <OrderedValues X>
[[nodiscard]] detail::Indices<X> argmax(const X& x, const ChoiceOptions& options = {}) {
  return detail::Indices<X>(detail::place_of_extreme("argmax", detail::End::Largest, x.erased(), options));
}

/// Whether no element is zero.
template <TensorOrExpr X>
[[nodiscard]] detail::Bools<X> all(const X& x, const ReduceOptions& options = {}) {
  return detail::Bools<X>(detail::all(x.erased(), options));
}

/// Whether some element is not zero.
template <TensorOrExpr X>
[[nodiscard]] detail::Bools<X> any(const X& x, const ReduceOptions& options = {}) {
  return detail::Bools<X>(detail::any(x.erased(), options));
}

/// How many elements are not zero. NaN is counted.
template <TensorOrExpr X>
[[nodiscard]] detail::Indices<X> count_nonzero(const X& x, const ReduceOptions& options = {}) {
  return detail::Indices<X>(detail::reduce("count_nonzero", detail::reducer_id<detail::reducers::Sum>,
                                           detail::cast(detail::Expression(x.erased()), DType::Bool), options,
                                           DType::Int64));
}

/// Whether the shapes and the values are the same. NaN equals nothing. This waits for the GPU.
template <TensorOrExpr A, TensorOrExpr B>
  requires SameDevice<A, B>
[[nodiscard]] bool equal(const A& a, const B& b) {
  return detail::equal(a.erased(), b.erased());
}

/// Whether `isclose` holds everywhere. This waits for the GPU.
template <TensorOrExpr A, TensorOrExpr B>
  requires SameDevice<A, B>
[[nodiscard]] bool allclose(const A& a, const B& b, const CloseOptions& options = {}) {
  return detail::allclose(a.erased(), b.erased(), options);
}

}  // namespace wick
