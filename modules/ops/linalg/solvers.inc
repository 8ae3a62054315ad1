// Linear systems, inverses and determinants. Leading dimensions are a batch, and broadcast, and a 1-D `b` is one
// vector. Inputs may have any strides and are never modified. Results are contiguous.
//
// With `check`, a singular, non-finite or non-converging matrix throws LinalgError, which means waiting for the GPU.
// Without it, that matrix's result is NaN.

export namespace wick {

struct SolveOptions {
  bool check = true;
};

struct TriangularOptions {
  bool upper = false;          ///< which triangle is read
  bool left = true;            ///< a x = b, or else x a = b
  bool unitriangular = false;  ///< whether the diagonal is taken for ones, and not read
  bool check = true;
};

struct LuSolveOptions {
  bool left = true;      ///< a x = b, or else x a = b
  bool adjoint = false;  ///< whether a's conjugate transpose stands for a
  bool check = true;     ///< also that the pivots are in range
};

struct CholeskyOptions {
  bool upper = false;  ///< a = U^H U, or else a = L L^H. Only that triangle is read
  bool check = true;
};

struct LstsqOptions {
  /// Singular values up to this fraction of the largest count as zero. By default the columns are first scaled to
  /// unit length, so that their units do not matter, and the cut-off is at the level of rounding errors.
  std::optional<double> rcond{};
  bool check = true;
};

template <class X>
struct LuResult {
  X lu;                                             ///< U, and below it L without its diagonal of ones
  Tensor<int32_t, typename X::device_type> pivots;  ///< as LAPACK's: row i was swapped with row pivots[i] - 1, in turn
};

template <class X, class Real>
struct SlogdetResult {
  X sign;  ///< of magnitude 1, or 0
  Real logabsdet;
};

template <class X, class Real>
struct LstsqResult {
  X solution;
  Real residuals;           ///< the squared norm of each column of b - a x
  detail::Indices<X> rank;  ///< of each matrix of a
};

}  // namespace wick

export namespace wick::detail {

template <class X>
using RealOf = Result<real_dtype(static_dtype<X>), X>;

struct LstsqArrays {
  Array solution;
  Array residuals;
  Array rank;
};

Array solve(const Array& a, const Array& b, const SolveOptions& options);
Array inv(const Array& a, const SolveOptions& options);
Array det(const Array& a, const SolveOptions& options);
std::pair<Array, Array> slogdet(const Array& a, const SolveOptions& options);
std::pair<Array, Array> lu_factor(const Array& a, const SolveOptions& options);
Array lu_solve(const Array& lu, const Array& pivots, const Array& b, const LuSolveOptions& options);
Array solve_triangular(const Array& a, const Array& b, const TriangularOptions& options);
Array cholesky(const Array& a, const CholeskyOptions& options);
Array cholesky_solve(const Array& b, const Array& factor, const CholeskyOptions& options);
Array cholesky_inverse(const Array& factor, const CholeskyOptions& options);
LstsqArrays lstsq(const Array& a, const Array& b, const LstsqOptions& options);

/// The share of the largest singular value that rounding errors may reach, in matrices of this shape.
double default_cutoff(const Shape& shape, DType dtype);

/// With the cut-off for a rank that no option decides, as `a` may stand for a larger matrix.
LstsqArrays lstsq(const Array& a, const Array& b, const LstsqOptions& options, double cutoff);

}  // namespace wick::detail

export namespace wick {

/// The x with a x = b, by LU with partial pivoting.
template <SolvableValues A, SolvableValues B>
  requires SameDevice<A, B>
[[nodiscard]] auto solve(const A& a, const B& b, const SolveOptions& options = {}) {
  return detail::Promoted<A, B>(detail::solve(detail::stored(a), detail::stored(b), options));
}

/// The inverse of each square matrix. With checks on, throws LinalgError if one is singular to working precision.
template <SolvableValues X>
[[nodiscard]] detail::Evaluated<X> inv(const X& a, const SolveOptions& options = {}) {
  return detail::Evaluated<X>(detail::inv(detail::stored(a), options));
}

/// A singular matrix is no error here, and gives 0. The product of the pivots overflows only if the determinant does.
template <SolvableValues X>
[[nodiscard]] detail::Evaluated<X> det(const X& a, const SolveOptions& options = {}) {
  return detail::Evaluated<X>(detail::det(detail::stored(a), options));
}

/// The determinant as sign exp(logabsdet): 0 and -infinity for a singular matrix.
template <SolvableValues X>
[[nodiscard]] auto slogdet(const X& a, const SolveOptions& options = {}) {
  auto [sign, logarithm] = detail::slogdet(detail::stored(a), options);
  return SlogdetResult<detail::Evaluated<X>, detail::RealOf<X>>{detail::Evaluated<X>(std::move(sign)),
                                                                detail::RealOf<X>(std::move(logarithm))};
}

/// Of a matrix of any shape.
template <SolvableValues X>
[[nodiscard]] LuResult<detail::Evaluated<X>> lu_factor(const X& a, const SolveOptions& options = {}) {
  auto [lu, pivots] = detail::lu_factor(detail::stored(a), options);
  return {detail::Evaluated<X>(std::move(lu)), Tensor<int32_t, typename X::device_type>(std::move(pivots))};
}

/// As `solve`, from the results of `lu_factor`.
template <SolvableValues A, IntegralValues Pivots, SolvableValues B>
  requires SameDevice<A, Pivots, B>
[[nodiscard]] auto lu_solve(const A& lu, const Pivots& pivots, const B& b, const LuSolveOptions& options = {}) {
  return detail::Promoted<A, B>(
      detail::lu_solve(detail::stored(lu), detail::stored(pivots), detail::stored(b), options));
}

/// As `solve`, for the one triangle of a that the options name. The other is not read.
template <SolvableValues A, SolvableValues B>
  requires SameDevice<A, B>
[[nodiscard]] auto solve_triangular(const A& a, const B& b, const TriangularOptions& options) {
  return detail::Promoted<A, B>(detail::solve_triangular(detail::stored(a), detail::stored(b), options));
}

/// The triangular factor of a positive definite matrix, with zeros in its other triangle.
template <SolvableValues X>
[[nodiscard]] detail::Evaluated<X> cholesky(const X& a, const CholeskyOptions& options = {}) {
  return detail::Evaluated<X>(detail::cholesky(detail::stored(a), options));
}

/// As `solve`, from the result of `cholesky`. The right side comes first, as in PyTorch.
template <SolvableValues B, SolvableValues A>
  requires SameDevice<A, B>
[[nodiscard]] auto cholesky_solve(const B& b, const A& factor, const CholeskyOptions& options = {}) {
  return detail::Promoted<A, B>(detail::cholesky_solve(detail::stored(b), detail::stored(factor), options));
}

/// As `inv`, from the result of `cholesky`.
template <SolvableValues X>
[[nodiscard]] detail::Evaluated<X> cholesky_inverse(const X& factor, const CholeskyOptions& options = {}) {
  return detail::Evaluated<X>(detail::cholesky_inverse(detail::stored(factor), options));
}

/// The x that brings a x nearest to b; if there are several, the shortest.
template <SolvableValues A, SolvableValues B>
  requires SameDevice<A, B>
[[nodiscard]] auto lstsq(const A& a, const B& b, const LstsqOptions& options = {}) {
  using X = detail::Promoted<A, B>;
  auto [solution, residuals, rank] = detail::lstsq(detail::stored(a), detail::stored(b), options);
  return LstsqResult<X, detail::RealOf<X>>{X(std::move(solution)), detail::RealOf<X>(std::move(residuals)),
                                           detail::Indices<X>(std::move(rank))};
}

}  // namespace wick
