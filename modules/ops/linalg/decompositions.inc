// Orthogonal and spectral decompositions. Batches, strides and `check` are as for the solvers.

export namespace wick {

enum class Triangle : uint8_t { Lower, Upper };

struct EighOptions {
  Triangle triangle = Triangle::Lower;  ///< the only one that is read
  bool check = true;
};

enum class QrMode : uint8_t {
  Reduced,   ///< q has min(rows, columns) columns
  Complete,  ///< q is square
  R,         ///< q is empty
};

struct QrOptions {
  QrMode mode = QrMode::Reduced;
  bool check = true;
};

struct SvdOptions {
  bool full_matrices = true;  ///< whether u and vh are square, or have only min(rows, columns) vectors
  bool check = true;
};

/// Singular values up to the larger of atol and rtol times the largest count as zero.
struct RankOptions {
  double atol = 0;
  std::optional<double> rtol{};  ///< by default at the level of rounding errors, or 0 if there is an atol
  bool hermitian = false;        ///< reads only the lower triangle, which is faster
  bool check = true;
};

template <class Values, class Vectors>
struct EigenResult {
  Values values;
  Vectors vectors;  ///< of length 1, in columns
};

template <class X>
struct QrResult {
  X q;
  X r;
};

/// a = u diag(s) vh.
template <class X, class Real>
struct SvdResult {
  X u;
  Real s;  ///< descending
  X vh;
};

}  // namespace wick

namespace wick::detail {

constexpr DType complex_dtype(DType dtype) { return promote(dtype, DType::Complex64); }

template <class X>
using ComplexFor = Result<complex_dtype(static_dtype<X>), X>;

struct SvdArrays {
  Array u;
  Array s;
  Array vh;
};

enum class Bases : uint8_t { None, Thin, Full };

std::pair<Array, Array> eigh(std::string_view operation, const Array& a, bool wants_vectors,
                             const EighOptions& options);
std::pair<Array, Array> eig(std::string_view operation, const Array& a, bool wants_vectors,
                            const SolveOptions& options);
std::pair<Array, Array> qr(const Array& a, const QrOptions& options);
SvdArrays svd(std::string_view operation, const Array& a, Bases bases, bool check);
Array pinv(const Array& a, const RankOptions& options);
Array matrix_rank(const Array& a, const RankOptions& options);

}  // namespace wick::detail

export namespace wick {

/// The ascending eigenvalues and orthonormal eigenvectors of a symmetric or Hermitian matrix.
template <SolvableValues X>
[[nodiscard]] auto eigh(const X& a, const EighOptions& options = {}) {
  auto [values, vectors] = detail::eigh("eigh", detail::stored(a), true, options);
  return EigenResult<detail::RealOf<X>, detail::Evaluated<X>>{detail::RealOf<X>(std::move(values)),
                                                              detail::Evaluated<X>(std::move(vectors))};
}

/// The values of `eigh`, which takes less time without the vectors.
template <SolvableValues X>
[[nodiscard]] auto eigvalsh(const X& a, const EighOptions& options = {}) {
  return detail::RealOf<X>(detail::eigh("eigvalsh", detail::stored(a), false, options).first);
}

/// The complex eigenvalues, in no set order, and right eigenvectors of any square matrix.
template <SolvableValues X>
[[nodiscard]] auto eig(const X& a, const SolveOptions& options = {}) {
  using Z = detail::ComplexFor<X>;
  auto [values, vectors] = detail::eig("eig", detail::stored(a), true, options);
  return EigenResult<Z, Z>{Z(std::move(values)), Z(std::move(vectors))};
}

/// The values of `eig`, which takes less time without the vectors.
template <SolvableValues X>
[[nodiscard]] auto eigvals(const X& a, const SolveOptions& options = {}) {
  return detail::ComplexFor<X>(detail::eig("eigvals", detail::stored(a), false, options).first);
}

/// By Householder reflections, so that the diagonal of r is real but may be negative.
template <SolvableValues X>
[[nodiscard]] QrResult<detail::Evaluated<X>> qr(const X& a, const QrOptions& options = {}) {
  auto [q, r] = detail::qr(detail::stored(a), options);
  return {detail::Evaluated<X>(std::move(q)), detail::Evaluated<X>(std::move(r))};
}

/// a = u diag(s) vh, with orthonormal u and vh, and real values that descend.
template <SolvableValues X>
[[nodiscard]] auto svd(const X& a, const SvdOptions& options = {}) {
  auto [u, s, vh] = detail::svd("svd", detail::stored(a),
                                options.full_matrices ? detail::Bases::Full : detail::Bases::Thin, options.check);
  return SvdResult<detail::Evaluated<X>, detail::RealOf<X>>{
      detail::Evaluated<X>(std::move(u)), detail::RealOf<X>(std::move(s)), detail::Evaluated<X>(std::move(vh))};
}

/// The values of `svd`, which takes less time without the vectors.
template <SolvableValues X>
[[nodiscard]] auto svdvals(const X& a, const SolveOptions& options = {}) {
  return detail::RealOf<X>(detail::svd("svdvals", detail::stored(a), detail::Bases::None, options.check).s);
}

/// The Moore-Penrose inverse.
template <SolvableValues X>
[[nodiscard]] detail::Evaluated<X> pinv(const X& a, const RankOptions& options = {}) {
  return detail::Evaluated<X>(detail::pinv(detail::stored(a), options));
}

/// Without `check`, a matrix that fails has the rank 0.
template <SolvableValues X>
[[nodiscard]] detail::Indices<X> matrix_rank(const X& a, const RankOptions& options = {}) {
  return detail::Indices<X>(detail::matrix_rank(detail::stored(a), options));
}

}  // namespace wick
