// The attention of transformers.

export namespace wick {

struct AttentionOptions {
  bool is_causal = false;         ///< if so, the query i sees only the keys 0 to i
  std::optional<double> scale{};  ///< of the scores; by default 1 over the root of a query's size
};

}  // namespace wick

namespace wick::detail {

Array attention(const Array& queries, const Array& keys, const Array& values, const Array* mask,
                const AttentionOptions& options);

}  // namespace wick::detail

export namespace wick {

/// softmax(scale queries keys^T) values, for queries [..., m, d], keys [..., n, d] and values [..., n, e]. It gives
/// [..., m, e], and stores few scores at a time. Where the queries' heads lie side by side in memory, so do the
/// result's.
template <FloatingValues Q, FloatingValues K, FloatingValues V>
  requires SameDevice<Q, K, V>
[[nodiscard]] auto scaled_dot_product_attention(const Q& queries, const K& keys, const V& values,
                                                const AttentionOptions& options = {}) {
  return detail::Promoted<V, detail::Promoted<Q, K>>(
      detail::attention(detail::stored(queries), detail::stored(keys), detail::stored(values), nullptr, options));
}

/// With a mask that broadcasts to the scores [..., m, n]: bools that are true where a query sees a key, or real numbers
/// that are added to the scores. A query that sees no key gives zeros.
template <FloatingValues Q, FloatingValues K, FloatingValues V, TensorOrExpr Mask>
  requires SameDevice<Q, K, V, Mask> && (FloatingValues<Mask> || std::same_as<detail::ElementOf<Mask>, bool>)
[[nodiscard]] auto scaled_dot_product_attention(const Q& queries, const K& keys, const V& values, const Mask& mask,
                                                const AttentionOptions& options = {}) {
  const detail::Array& given = detail::stored(mask);
  return detail::Promoted<V, detail::Promoted<Q, K>>(
      detail::attention(detail::stored(queries), detail::stored(keys), detail::stored(values), &given, options));
}

}  // namespace wick
