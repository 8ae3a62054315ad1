// Tall matrices, whose rows are sharded. For n columns a rank sends about n² numbers, however many rows there are.

namespace wick::detail {

struct ShardedFactors {
  Shards left;
  Array values;  ///< singular ones
  Array right;
};

template <class D>
struct Factoring {
  static Array gram(const Shards& a);
  static ShardedFactors qr(const Shards& a, const QrOptions& options);
  static ShardedFactors svd(const Shards& a, const SvdOptions& options);
  static LstsqArrays lstsq(const Shards& a, const Shards& b, const LstsqOptions& options);
};

template <class T, class D>
concept SolvableShards = SolvableTensor<Local<T, D>>;

}  // namespace wick::detail

export namespace wick {

template <class T, Device D>
struct ShardedQr {
  Sharded<T, D> q;
  detail::Local<T, D> r;
};

/// a = u diag(s) vh.
template <class T, Device D>
struct ShardedSvd {
  Sharded<T, D> u;
  detail::RealOf<detail::Local<T, D>> s;
  detail::Local<T, D> vh;
};

/// The adjoint of a times a, on every rank.
template <class T, class D>
[[nodiscard]] detail::Local<T, D> gram(const Sharded<T, D>& a) {
  return detail::Local<T, D>(detail::Factoring<D>::gram(a.erased()));
}

/// The reduced factors. The signs of r's rows depend on the shards. With QrMode::R, q has no columns.
template <class T, class D>
  requires detail::SolvableShards<T, D>
[[nodiscard]] ShardedQr<T, D> qr(const Sharded<T, D>& a, const QrOptions& options = {}) {
  const detail::ShardedFactors found = detail::Factoring<D>::qr(a.erased(), options);
  return {Sharded<T, D>(found.left), detail::Local<T, D>(found.right)};
}

/// The thin decomposition.
template <class T, class D>
  requires detail::SolvableShards<T, D>
[[nodiscard]] ShardedSvd<T, D> svd(const Sharded<T, D>& a, const SvdOptions& options = {.full_matrices = false}) {
  const detail::ShardedFactors found = detail::Factoring<D>::svd(a.erased(), options);
  return {Sharded<T, D>(found.left), detail::RealOf<detail::Local<T, D>>(found.values),
          detail::Local<T, D>(found.right)};
}

/// The shortest x that brings a x nearest to b, on every rank.
template <class A, class B, class D>
  requires detail::SolvableShards<A, D> && detail::SolvableShards<B, D>
[[nodiscard]] auto lstsq(const Sharded<A, D>& a, const Sharded<B, D>& b, const LstsqOptions& options = {}) {
  using Fit = decltype(lstsq(a.local(), b.local()));
  const detail::LstsqArrays found = detail::Factoring<D>::lstsq(a.erased(), b.erased(), options);
  return Fit{decltype(Fit::solution)(found.solution), decltype(Fit::residuals)(found.residuals),
             Tensor<int64_t, D>(found.rank)};
}

}  // namespace wick
