// Finding values, and groups of equal ones, in the order that `sort` gives.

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

struct ReduceByKeyOptions {
  Reduce reduce = Reduce::Sum;
};

template <class X>
struct Unique {
  X values;                    ///< each as it first occurs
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
UniqueArrays unique_consecutive(const Array& array, const UniqueOptions& options);
std::pair<Array, Array> reduce_by_key(const Array& keys, const Array& values, const ReduceByKeyOptions& options);

template <class X>
Unique<X> as_unique(UniqueArrays found) {
  return {X(std::move(found.values)), Indices<X>(std::move(found.inverse)), Indices<X>(std::move(found.counts))};
}

}  // namespace wick::detail

export namespace wick {

/// Where each value would go in `ascending`. If that has several dimensions, each of its rows serves a row of values.
template <OrderedValues X, OrderedValues V>
  requires SameDevice<X, V>
[[nodiscard]] detail::Indices<X> searchsorted(const X& ascending, const V& values, const SearchOptions& options = {}) {
  return detail::Indices<X>(detail::searchsorted(detail::stored(ascending), detail::stored(values), options));
}

/// One position for each row.
template <OrderedValues X, Number V>
  requires(detail::kind_of_number<V>() <= detail::Kind::Real)
[[nodiscard]] detail::Indices<X> searchsorted(const X& ascending, V value, const SearchOptions& options = {}) {
  return detail::Indices<X>(detail::searchsorted(detail::stored(ascending), Scalar(value), options));
}

/// The values that differ by `!=`, ascending: the two zeros are one, and no NaN equals another. On a GPU this waits for
/// the count, as do the next two.
template <OrderedValues X>
[[nodiscard]] Unique<detail::Evaluated<X>> unique(const X& x, const UniqueOptions& options = {}) {
  return detail::as_unique<detail::Evaluated<X>>(detail::unique(detail::stored(x), options));
}

/// As `unique`, with no sort: one value for each run of equal neighbours.
template <OrderedValues X>
[[nodiscard]] Unique<detail::Evaluated<X>> unique_consecutive(const X& x, const UniqueOptions& options = {}) {
  return detail::as_unique<detail::Evaluated<X>>(detail::unique_consecutive(detail::stored(x), options));
}

/// The `unique` keys [n], and for each the reduction of its values [n, ...], as by `segment_reduce`.
template <OrderedValues K, TensorOrExpr V>
  requires SameDevice<K, V>
[[nodiscard]] KeysAndValues<detail::Evaluated<K>, detail::Sums<V>> reduce_by_key(
    const K& keys, const V& values, const ReduceByKeyOptions& options = {}) {
  auto both = detail::reduce_by_key(detail::stored(keys), detail::stored(values), options);
  return {detail::Evaluated<K>(std::move(both.first)), detail::Sums<V>(std::move(both.second))};
}

}  // namespace wick
