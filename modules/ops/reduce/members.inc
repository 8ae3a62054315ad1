// The reductions that are members of Expr. The engine declares them, with their contracts.

namespace wick::detail {

// These keep `dim`, and compute nothing.
Expression lazy_sum(const Expression& x, int64_t dim);
Expression lazy_mean(const Expression& x, int64_t dim);
Expression lazy_var(const Expression& x, int64_t dim, double correction);
Expression lazy_extreme(End end, const Expression& x, int64_t dim);

}  // namespace wick::detail

namespace wick {

template <class T, Device D>
auto Expr<T, D>::sum(int64_t dim) const -> WithDType<detail::sum_dtype> {
  return WithDType<detail::sum_dtype>(detail::lazy_sum(expression_, dim));
}

template <class T, Device D>
auto Expr<T, D>::mean(int64_t dim) const -> WithDType<detail::mean_dtype> {
  return WithDType<detail::mean_dtype>(detail::lazy_mean(expression_, dim));
}

template <class T, Device D>
auto Expr<T, D>::var(int64_t dim, const CorrectionOptions& options) const -> WithDType<detail::norm_dtype> {
  return WithDType<detail::norm_dtype>(detail::lazy_var(expression_, dim, options.correction));
}

template <class T, Device D>
Expr<T, D> Expr<T, D>::amax(int64_t dim) const
  requires Ordered<detail::ElementOf<Expr>>
{
  return Expr(detail::lazy_extreme(detail::End::Largest, expression_, dim));
}

template <class T, Device D>
Expr<T, D> Expr<T, D>::amin(int64_t dim) const
  requires Ordered<detail::ElementOf<Expr>>
{
  return Expr(detail::lazy_extreme(detail::End::Smallest, expression_, dim));
}

}  // namespace wick
