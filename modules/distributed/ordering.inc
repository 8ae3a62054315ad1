// Orderings of a Sharded. Each gives the bits that one process gives, with indices into the whole tensor.

namespace wick::detail {

struct ShardedGroups {
  Shards keys;
  Shards values;  ///< or the counts
  Shards inverse;
};

template <class D>
struct Sorting {
  static std::pair<Shards, Shards> sort(const Shards& x, const SortOptions& options);
  static std::pair<Shards, Shards> sort_by_key(const Shards& keys, const Shards& values, const SortOptions& options);
  static ShardedGroups unique(const Shards& x, const UniqueOptions& options);
  static std::pair<Shards, Shards> reduce_by_key(const Shards& keys, const Shards& values,
                                                 const ReduceByKeyOptions& options);
};

template <class D>
struct Selection {
  static std::pair<Array, Array> topk(const Shards& x, int64_t k, const TopkOptions& options);
  static std::pair<Array, Array> median(const Shards& x, const ChoiceOptions& options);
  static Array quantile(const Shards& x, std::span<const double> q, bool is_single, const QuantileOptions& options);
  static Array quantile(const Shards& x, const Expression& q, const QuantileOptions& options);
  static std::pair<Array, Array> knn(const Expression& queries, const Shards& points, int64_t k);
};

template <class T, class D>
concept OrderedShards = OrderedTensor<Local<T, D>>;

}  // namespace wick::detail

export namespace wick {

template <class T, Device D>
struct SortedShards {
  Sharded<T, D> values;
  Sharded<int64_t, D> indices;
};

/// As `Unique`. An output that is turned off has no rows.
template <class T, Device D>
struct UniqueShards {
  Sharded<T, D> values;
  Sharded<int64_t, D> inverse;  ///< in the shards of the input
  Sharded<int64_t, D> counts;   ///< in those of the values
};

/// The stable order of a vector, in balanced shards. Each element is sent at most once.
template <class T, class D>
  requires detail::OrderedShards<T, D>
[[nodiscard]] SortedShards<T, D> sort(const Sharded<T, D>& x, const SortOptions& options = {}) {
  const auto both = detail::Sorting<D>::sort(x.erased(), options);
  return {Sharded<T, D>(both.first), Sharded<int64_t, D>(both.second)};
}

/// As `sort`, and each key takes its row of the values along.
template <class K, class V, class D>
  requires detail::OrderedShards<K, D>
[[nodiscard]] KeysAndValues<Sharded<K, D>, Sharded<V, D>> sort_by_key(const Sharded<K, D>& keys,
                                                                      const Sharded<V, D>& values,
                                                                      const SortOptions& options = {}) {
  const auto both = detail::Sorting<D>::sort_by_key(keys.erased(), values.erased(), options);
  return {Sharded<K, D>(both.first), Sharded<V, D>(both.second)};
}

/// The distinct elements. A rank sends only its own distinct ones.
template <class T, class D>
  requires detail::OrderedShards<T, D>
[[nodiscard]] UniqueShards<T, D> unique(const Sharded<T, D>& x, const UniqueOptions& options = {}) {
  const detail::ShardedGroups found = detail::Sorting<D>::unique(x.erased(), options);
  return {Sharded<T, D>(found.keys), Sharded<int64_t, D>(found.inverse), Sharded<int64_t, D>(found.values)};
}

/// The distinct keys, and the reduction of each one's rows. A rank sends one partial result for each of its keys.
template <class K, class V, class D>
  requires detail::OrderedShards<K, D>
[[nodiscard]] auto reduce_by_key(const Sharded<K, D>& keys, const Sharded<V, D>& values,
                                 const ReduceByKeyOptions& options = {}) {
  using Totals = detail::ShardedAs<detail::LocalWith<detail::sum_dtype, V, D>>;
  const auto both = detail::Sorting<D>::reduce_by_key(keys.erased(), values.erased(), options);
  return KeysAndValues<Sharded<K, D>, Totals>{Sharded<K, D>(both.first), Totals(both.second)};
}

/// On every rank. Each sends at most k candidates.
template <class T, class D>
  requires detail::OrderedShards<T, D>
[[nodiscard]] ValuesAndIndices<detail::Local<T, D>> topk(const Sharded<T, D>& x, int64_t k,
                                                         const TopkOptions& options = {}) {
  const auto both = detail::Selection<D>::topk(x.erased(), k, options);
  return {detail::Local<T, D>(both.first), Tensor<int64_t, D>(both.second)};
}

/// On every rank. The ranks exchange counts, and no elements but the result.
template <class T, class D>
  requires detail::OrderedShards<T, D>
[[nodiscard]] ValuesAndIndices<detail::Local<T, D>> median(const Sharded<T, D>& x, const ChoiceOptions& options = {}) {
  const auto both = detail::Selection<D>::median(x.erased(), options);
  return {detail::Local<T, D>(both.first), Tensor<int64_t, D>(both.second)};
}

/// As `median`, at the fraction q.
template <class T, class D>
  requires detail::OrderedShards<T, D>
[[nodiscard]] auto quantile(const Sharded<T, D>& x, double q, const QuantileOptions& options = {}) {
  return detail::LocalWith<detail::mean_dtype, T, D>(
      detail::Selection<D>::quantile(x.erased(), {&q, 1}, true, options));
}

/// Several quantiles, along a new first dimension.
template <class T, class D>
  requires detail::OrderedShards<T, D>
[[nodiscard]] auto quantile(const Sharded<T, D>& x, std::initializer_list<double> q,
                            const QuantileOptions& options = {}) {
  return detail::LocalWith<detail::mean_dtype, T, D>(
      detail::Selection<D>::quantile(x.erased(), {q.begin(), q.size()}, false, options));
}

/// `q` has one dimension or none, and may be on either device.
template <class T, class D, OrderedValues Q>
  requires detail::OrderedShards<T, D>
[[nodiscard]] auto quantile(const Sharded<T, D>& x, const Q& q, const QuantileOptions& options = {}) {
  return detail::LocalWith<detail::mean_dtype, T, D>(detail::Selection<D>::quantile(x.erased(), q.erased(), options));
}

/// The k nearest of the points, for queries that are the same on every rank. Each sends k candidates for a query.
template <OrderedValues Q, class T, class D>
  requires detail::OrderedShards<T, D> && SameDevice<Q, detail::Local<T, D>>
[[nodiscard]] auto knn(const Q& queries, const Sharded<T, D>& points, int64_t k) {
  using Distances = decltype(knn(queries, points.local(), k).distances);
  const auto both = detail::Selection<D>::knn(queries.erased(), points.erased(), k);
  return Neighbours<Distances>{Distances(both.first), Tensor<int64_t, D>(both.second)};
}

}  // namespace wick
