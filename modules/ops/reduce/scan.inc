// Running totals along a dimension. They read an expression in the same pass, and repeat bit for bit on one device.

export namespace wick {

struct LineOptions {
  int64_t dim = -1;
};

}  // namespace wick

namespace wick::detail {

Array cumsum(const Expression& x, const LineOptions& options);
Array cumprod(const Expression& x, const LineOptions& options);
std::pair<Array, Array> running_extreme(End end, const Expression& x, const LineOptions& options);

}  // namespace wick::detail

export namespace wick {

/// The sums up to and including each position, of the type that `sum` gives.
template <TensorOrExpr X>
[[nodiscard]] detail::Sums<X> cumsum(const X& x, const LineOptions& options = {}) {
  return detail::Sums<X>(detail::cumsum(x.erased(), options));
}

/// The products up to and including each position, of the type that `sum` gives.
template <TensorOrExpr X>
[[nodiscard]] detail::Sums<X> cumprod(const X& x, const LineOptions& options = {}) {
  return detail::Sums<X>(detail::cumprod(x.erased(), options));
}

/// The smallest value or NaN so far, and where it last occurred.
template <OrderedValues X>
[[nodiscard]] ValuesAndIndices<detail::Evaluated<X>> cummin(const X& x, const LineOptions& options = {}) {
  return detail::with_types<detail::Evaluated<X>>(detail::running_extreme(detail::End::Smallest, x.erased(), options));
}

/// The largest value or NaN so far, and where it last occurred.
template <OrderedValues X>
[[nodiscard]] ValuesAndIndices<detail::Evaluated<X>> cummax(const X& x, const LineOptions& options = {}) {
  return detail::with_types<detail::Evaluated<X>>(detail::running_extreme(detail::End::Largest, x.erased(), options));
}

}  // namespace wick
