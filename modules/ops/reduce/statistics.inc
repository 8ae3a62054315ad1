// Spreads, norms and exponential weights. None overflows or cancels on the way to a result that its type can hold.

export namespace wick {

struct VarianceOptions {
  Dims dims{};  ///< none means all
  detail::ByName by_name{};
  std::optional<int64_t> dim{};  ///< short for `.dims = {dim}`
  bool keepdim = false;
  double correction = 1;  ///< the divisor is the count less this
};

template <class Real, class X>
struct VarianceAndMean {
  Real variance;
  X mean;
};

struct NormOptions {
  double p = 2;  ///< 0 counts what is not zero, and the infinities give the extreme magnitudes
  Dims dims{};   ///< none means all
  detail::ByName by_name{};
  std::optional<int64_t> dim{};  ///< short for `.dims = {dim}`
  bool keepdim = false;
};

}  // namespace wick

namespace wick::detail {

constexpr DType exponential_dtype(DType dtype) { return kind_of(dtype) >= Kind::Real ? dtype : DType::Float32; }

template <class X>
using Norms = Result<norm_dtype(static_dtype<X>), X>;

Array var(const Expression& x, const VarianceOptions& options);
std::array<Array, 2> var_mean(const Expression& x, const VarianceOptions& options);
Array stddev(const Expression& x, const VarianceOptions& options);
Array norm(const Expression& x, const NormOptions& options);
Array dist(const Expression& a, const Expression& b, const NormOptions& options);
Array renorm(const Expression& x, double p, int64_t dim, double maxnorm);
Array logsumexp(const Expression& x, const ReduceOptions& options);

}  // namespace wick::detail

export namespace wick {

/// The variance, which is real also for complex numbers. Bools and integers give double.
template <TensorOrExpr X>
[[nodiscard]] detail::Norms<X> var(const X& x, const VarianceOptions& options = {}) {
  return detail::Norms<X>(detail::var(x.erased(), options));
}

/// `var` and `mean`, from one read where a line fits a pass.
template <TensorOrExpr X>
[[nodiscard]] VarianceAndMean<detail::Norms<X>, detail::Means<X>> var_mean(const X& x,
                                                                           const VarianceOptions& options = {}) {
  auto [variances, means] = detail::var_mean(x.erased(), options);
  return {detail::Norms<X>(std::move(variances)), detail::Means<X>(std::move(means))};
}

/// The square root of `var`.
template <TensorOrExpr X>
[[nodiscard]] detail::Norms<X> stddev(const X& x, const VarianceOptions& options = {}) {
  return detail::Norms<X>(detail::stddev(x.erased(), options));
}

/// The p-norm of the elements, as of a vector.
template <TensorOrExpr X>
[[nodiscard]] detail::Norms<X> norm(const X& x, const NormOptions& options = {}) {
  return detail::Norms<X>(detail::norm(x.erased(), options));
}

/// The norm of a - b, in which integers do not wrap.
template <TensorOrExpr A, TensorOrExpr B>
  requires SameDevice<A, B>
[[nodiscard]] auto dist(const A& a, const B& b, const NormOptions& options = {}) {
  constexpr DType dtype = detail::norm_dtype(promote(detail::static_dtype<A>, detail::static_dtype<B>));
  return detail::Result<dtype, A, B>(detail::dist(a.erased(), b.erased(), options));
}

/// A copy in which each slice `select(dim, i)` whose p-norm is above `maxnorm` is scaled down to that.
template <TensorOrExpr X>
  requires Inexact<detail::ElementOf<X>>
[[nodiscard]] detail::Evaluated<X> renorm(const X& x, double p, int64_t dim, double maxnorm) {
  return detail::Evaluated<X>(detail::renorm(x.erased(), p, dim, maxnorm));
}

/// log(sum(exp(x))). Bools and integers give float.
template <OrderedValues X>
[[nodiscard]] auto logsumexp(const X& x, const ReduceOptions& options = {}) {
  return detail::Result<detail::exponential_dtype(detail::static_dtype<X>), X>(detail::logsumexp(x.erased(), options));
}

}  // namespace wick
