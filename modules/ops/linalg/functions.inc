// Functions of a whole matrix. Batches, strides and `check` are as for the solvers.

export namespace wick {

struct CondOptions {
  double p = 2;  ///< 1, 2 or infinity; their negatives take the smallest sum or singular value for the largest
  bool check = true;
};

}  // namespace wick

namespace wick::detail {

Array matrix_exp(const Array& a, const SolveOptions& options);
Array cond(const Array& a, const CondOptions& options);

}  // namespace wick::detail

export namespace wick {

/// The exponential of each square matrix. This waits for the GPU.
template <SolvableValues X>
[[nodiscard]] detail::Evaluated<X> matrix_exp(const X& a, const SolveOptions& options = {}) {
  return detail::Evaluated<X>(detail::matrix_exp(detail::stored(a), options));
}

/// The norm of each matrix times that of its inverse. A singular matrix is no error. Only the 2-norm, which gives the
/// largest singular value over the smallest, takes matrices that are not square.
template <SolvableValues X>
[[nodiscard]] detail::RealOf<X> cond(const X& a, const CondOptions& options = {}) {
  return detail::RealOf<X>(detail::cond(detail::stored(a), options));
}

}  // namespace wick
