// Parts of the order that `sort` gives. Ties go to the lowest index, and both devices give the same bits.

export namespace wick {

struct TopkOptions {
  int64_t dim = -1;
  bool largest = true;
};

struct SelectOptions {
  int64_t dim = -1;
  bool keepdim = false;
};

/// What a quantile gives between two elements. `Nearest` rounds a half to the even position.
enum class Interpolation : uint8_t { Linear, Lower, Higher, Midpoint, Nearest };

struct QuantileOptions {
  std::optional<int64_t> dim{};  ///< none means all elements
  bool keepdim = false;
  Interpolation interpolation = Interpolation::Linear;
};

}  // namespace wick

namespace wick::detail {

std::pair<Array, Array> topk(const Array& array, int64_t k, const TopkOptions& options);
std::pair<Array, Array> kthvalue(const Array& array, int64_t k, const SelectOptions& options);
std::pair<Array, Array> median(const Array& array, const ChoiceOptions& options);
std::pair<Array, Array> mode(const Array& array, const SelectOptions& options);
Array quantile(const Array& array, double q, const QuantileOptions& options);
Array quantile(const Array& array, std::initializer_list<double> q, const QuantileOptions& options);
Array quantile(const Array& array, const Array& q, const QuantileOptions& options);

}  // namespace wick::detail

export namespace wick {

/// The k largest or smallest, the best first. NaN is the largest value.
template <OrderedValues X>
[[nodiscard]] ValuesAndIndices<detail::Evaluated<X>> topk(const X& x, int64_t k, const TopkOptions& options = {}) {
  return detail::with_types<detail::Evaluated<X>>(detail::topk(detail::stored(x), k, options));
}

/// The k-th smallest, counting from 1: position k - 1 of `sort`.
template <OrderedValues X>
[[nodiscard]] ValuesAndIndices<detail::Evaluated<X>> kthvalue(const X& x, int64_t k,
                                                              const SelectOptions& options = {}) {
  return detail::with_types<detail::Evaluated<X>>(detail::kthvalue(detail::stored(x), k, options));
}

/// The middle of `sort`, or the lower of two middles. Where there are NaNs, it is the first of them.
template <OrderedValues X>
[[nodiscard]] ValuesAndIndices<detail::Evaluated<X>> median(const X& x, const ChoiceOptions& options = {}) {
  return detail::with_types<detail::Evaluated<X>>(detail::median(detail::stored(x), options));
}

/// The smallest of the most frequent values, and where it first occurs. All NaNs count as one value.
template <OrderedValues X>
[[nodiscard]] ValuesAndIndices<detail::Evaluated<X>> mode(const X& x, const SelectOptions& options = {}) {
  return detail::with_types<detail::Evaluated<X>>(detail::mode(detail::stored(x), options));
}

/// The value at the fraction q of the way through `sort`, or NaN where there is one. Bools and integers give double.
template <OrderedValues X>
[[nodiscard]] detail::Means<X> quantile(const X& x, double q, const QuantileOptions& options = {}) {
  return detail::Means<X>(detail::quantile(detail::stored(x), q, options));
}

/// Several quantiles from one sort, along a new first dimension.
template <OrderedValues X>
[[nodiscard]] detail::Means<X> quantile(const X& x, std::initializer_list<double> q,
                                        const QuantileOptions& options = {}) {
  return detail::Means<X>(detail::quantile(detail::stored(x), q, options));
}

/// `q` has one dimension or none, and may be on either device.
template <OrderedValues X, OrderedValues Q>
[[nodiscard]] detail::Means<X> quantile(const X& x, const Q& q, const QuantileOptions& options = {}) {
  return detail::Means<X>(detail::quantile(detail::stored(x), detail::stored(q), options));
}

}  // namespace wick
