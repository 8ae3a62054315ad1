// Reductions of a Sharded. Each gives what it does for the whole tensor, with the same bits on every rank.

namespace wick::detail {

template <class D>
struct Reductions {
  static Array reduce(const Shards& x, Reduce reduce, const ReduceOptions& options);
  static Array var(const Shards& x, const VarianceOptions& options);
  static std::pair<Array, Array> histogram(const Shards& x, int64_t bins, const HistogramOptions& options);
  static std::pair<Array, Array> histogram(const Shards& x, const Expression& edges, const HistogramOptions& options);
};

template <class T, class D>
using Local = Sharded<T, D>::Local;

/// The type of a tensor with this rule's dtype.
template <DType (*rule)(DType), class T, class D>
using LocalWith = Result<rule(static_dtype<Local<T, D>>), Local<T, D>>;

}  // namespace wick::detail

export namespace wick {

/// A partial sum is in double precision.
template <class T, class D>
[[nodiscard]] auto sum(const Sharded<T, D>& x, const ReduceOptions& options = {}) {
  return detail::LocalWith<detail::sum_dtype, T, D>(detail::Reductions<D>::reduce(x.erased(), Reduce::Sum, options));
}

/// As `sum`, over the count.
template <class T, class D>
[[nodiscard]] auto mean(const Sharded<T, D>& x, const ReduceOptions& options = {}) {
  return detail::LocalWith<detail::mean_dtype, T, D>(detail::Reductions<D>::reduce(x.erased(), Reduce::Mean, options));
}

/// The smallest value, or NaN if there is one.
template <class T, class D>
  requires OrderedTensor<detail::Local<T, D>>
[[nodiscard]] auto amin(const Sharded<T, D>& x, const ReduceOptions& options = {}) {
  return detail::Local<T, D>(detail::Reductions<D>::reduce(x.erased(), Reduce::Min, options));
}

/// The largest value, or NaN if there is one.
template <class T, class D>
  requires OrderedTensor<detail::Local<T, D>>
[[nodiscard]] auto amax(const Sharded<T, D>& x, const ReduceOptions& options = {}) {
  return detail::Local<T, D>(detail::Reductions<D>::reduce(x.erased(), Reduce::Max, options));
}

/// From each rank's own variance and mean, so that nothing cancels.
template <class T, class D>
[[nodiscard]] auto var(const Sharded<T, D>& x, const VarianceOptions& options = {}) {
  return detail::LocalWith<detail::norm_dtype, T, D>(detail::Reductions<D>::var(x.erased(), options));
}

/// The counts of all elements, in so many equal bins or between edges that are the same on every rank.
template <class T, class D, Bins B>
  requires OrderedTensor<detail::Local<T, D>> && SameDevice<detail::Local<T, D>, B>
[[nodiscard]] auto histogram(const Sharded<T, D>& x, const B& bins, const HistogramOptions& options = {}) {
  using Reals = decltype(histogram(x.local(), 1).hist);
  std::pair<detail::Array, detail::Array> both;
  if constexpr (TensorOrExpr<B>) {
    both = detail::Reductions<D>::histogram(x.erased(), bins.erased(), options);
  } else {
    both = detail::Reductions<D>::histogram(x.erased(), static_cast<int64_t>(bins), options);
  }
  return Histogram<Reals>{Reals(both.first), Reals(both.second)};
}

}  // namespace wick
