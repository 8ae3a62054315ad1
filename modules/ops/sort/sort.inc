// Sorting. Every sort is stable, also descending. NaN of either sign is the largest value, -0.0 ties with 0.0,
// and values keep their bits, so both devices give the same result. Results are contiguous.

export namespace wick {

/// How a GPU sorts. The result is the same, and the CPU has one method for both.
enum class SortMethod : uint8_t {
  Auto,  ///< wick's own kernels, chosen by the shape and the keys
  Cub,   ///< CUB's segmented radix sort, or for a few long rows its plain one
};

struct SortOptions {
  int64_t dim = -1;
  bool descending = false;
  SortMethod method = SortMethod::Auto;
};

template <class K, class V>
struct KeysAndValues {
  K keys;
  V values;
};

}  // namespace wick

namespace wick::detail {

std::pair<Array, Array> sort(const Array& array, const SortOptions& options);
Array sorted(const Array& array, const SortOptions& options);
Array argsort(const Array& array, const SortOptions& options);
std::pair<Array, Array> sort_by_key(const Array& keys, const Array& values, const SortOptions& options);
std::pair<Array, Array> segmented_sort(const Array& array, const Array& offsets, const SortOptions& options);

}  // namespace wick::detail

export namespace wick {

/// The values in stable order along a dimension, and where each came from. NaN is the largest value.
template <OrderedValues X>
[[nodiscard]] ValuesAndIndices<detail::Evaluated<X>> sort(const X& x, const SortOptions& options = {}) {
  return detail::with_types<detail::Evaluated<X>>(detail::sort(detail::stored(x), options));
}

/// The values of `sort`.
template <OrderedValues X>
[[nodiscard]] detail::Evaluated<X> sorted(const X& x, const SortOptions& options = {}) {
  return detail::Evaluated<X>(detail::sorted(detail::stored(x), options));
}

/// The indices of `sort`.
template <OrderedValues X>
[[nodiscard]] detail::Indices<X> argsort(const X& x, const SortOptions& options = {}) {
  return detail::Indices<X>(detail::argsort(detail::stored(x), options));
}

/// Sorts the keys, and moves the values with them. The values have the keys' shape, and may have more dimensions after.
template <OrderedValues K, TensorOrExpr V>
  requires SameDevice<K, V>
[[nodiscard]] KeysAndValues<detail::Evaluated<K>, detail::Evaluated<V>> sort_by_key(const K& keys, const V& values,
                                                                                    const SortOptions& options = {}) {
  auto both = detail::sort_by_key(detail::stored(keys), detail::stored(values), options);
  return {detail::Evaluated<K>(std::move(both.first)), detail::Evaluated<V>(std::move(both.second))};
}

/// Sorts from each offset to the next, and counts indices from that offset. What lies outside all segments stays, with
/// the index 0. Offsets must not decrease or leave the dimension, and on a GPU this waits to check that.
template <OrderedValues X, IntegralValues Offsets>
  requires SameDevice<X, Offsets>
[[nodiscard]] ValuesAndIndices<detail::Evaluated<X>> segmented_sort(const X& x, const Offsets& offsets,
                                                                    const SortOptions& options = {}) {
  return detail::with_types<detail::Evaluated<X>>(
      detail::segmented_sort(detail::stored(x), detail::stored(offsets), options));
}

}  // namespace wick
