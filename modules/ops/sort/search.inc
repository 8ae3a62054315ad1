// Finding values in the order that `sort` gives.

export namespace wick {

struct SearchOptions {
  int64_t dim = -1;
  bool right = false;  ///< whether a value goes after its equals, rather than before
};

/// Turning an output off leaves it empty, and saves time.
struct UniqueOptions {
  bool return_inverse = true;
  bool return_counts = true;
  std::optional<int64_t> dim{};  ///< compares whole slices along it; none means single elements
};

template <class X>
struct Unique {
  X values;                    ///< ascending, each as it first occurs
  detail::Indices<X> inverse;  ///< for each element or slice, its position among the values
  detail::Indices<X> counts;
};

}  // namespace wick

namespace wick::detail {

struct UniqueArrays {
  Array values;
  Array inverse;
  Array counts;
};

Array searchsorted(const Array& ascending, const Array& values, const SearchOptions& options);
Array searchsorted(const Array& ascending, const Scalar& value, const SearchOptions& options);
UniqueArrays unique(const Array& array, const UniqueOptions& options);

}  // namespace wick::detail

export namespace wick {

/// Where each value would go in `ascending`. If that has several dimensions, each of its rows serves a row of values.
template <OrderedTensor X, OrderedTensor V>
  requires SameDevice<X, V>
[[nodiscard]] detail::Indices<X> searchsorted(const X& ascending, const V& values, const SearchOptions& options = {}) {
  return detail::Indices<X>(detail::searchsorted(ascending.erased(), values.erased(), options));
}

/// One position for each row.
template <OrderedTensor X, Number V>
  requires(detail::kind_of_number<V>() <= detail::Kind::Real)
[[nodiscard]] detail::Indices<X> searchsorted(const X& ascending, V value, const SearchOptions& options = {}) {
  return detail::Indices<X>(detail::searchsorted(ascending.erased(), Scalar(value), options));
}

/// The values that differ by `!=`: the two zeros are one, and no NaN equals another. On a GPU this waits for the count.
template <OrderedTensor X>
[[nodiscard]] Unique<X> unique(const X& x, const UniqueOptions& options = {}) {
  detail::UniqueArrays found = detail::unique(x.erased(), options);
  return {X(std::move(found.values)), detail::Indices<X>(std::move(found.inverse)),
          detail::Indices<X>(std::move(found.counts))};
}

}  // namespace wick
