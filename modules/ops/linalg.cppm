// Dense linear algebra. Leading dimensions are a batch, and broadcast. Inputs may have any strides and are never
// modified. Results are contiguous.
module;

#include <optional>
#include <utility>

#include "../backend/array.h"

export module wick:linalg;

import :types;
import :tensor;
import :any_tensor;

export namespace wick {

enum class Triangle : uint8_t { Lower, Upper };

// With `check`, a singular, non-finite or non-converging matrix throws LinalgError, which means waiting for the GPU.
// Without it, that matrix's result is NaN.

struct SolveOptions {
  bool check = true;
};

struct LstsqOptions {
  /// Singular values up to this fraction of the largest count as zero. By default the columns are first scaled to
  /// unit length, so that their units do not matter, and the cut-off is at the level of rounding errors.
  std::optional<double> rcond{};
  bool check = true;
};

struct EighOptions {
  Triangle triangle = Triangle::Lower;  ///< the only one that is read
  bool check = true;
};

template <class X, class Real>
struct LstsqResult {
  X solution;
  Real residuals;           ///< the squared norm of each column of b - a x
  detail::Indices<X> rank;  ///< of each matrix of a
};

template <class X, class Real>
struct EighResult {
  Real values;  ///< ascending
  X vectors;    ///< in columns
};

}  // namespace wick

namespace wick::detail {

template <class A, class B>
using Promoted = Result<promote(static_dtype<A>, static_dtype<B>), A, B>;

template <class X>
using RealOf = Result<real_dtype(static_dtype<X>), X>;

struct LstsqArrays {
  Array solution;
  Array residuals;
  Array rank;
};

Array matmul(const Array& a, const Array& b);
Array solve(const Array& a, const Array& b, const SolveOptions& options);
LstsqArrays lstsq(const Array& a, const Array& b, const LstsqOptions& options);
std::pair<Array, Array> eigh(const Array& a, const EighOptions& options);

}  // namespace wick::detail

export namespace wick {

/// The matrix product, by NumPy's rules: a 1-D `a` is a row and a 1-D `b` a column, and that dimension is dropped.
template <InexactTensor A, InexactTensor B>
  requires SameDevice<A, B>
auto matmul(const A& a, const B& b) {
  return detail::Promoted<A, B>(detail::matmul(a.erased(), b.erased()));
}

/// The x with a x = b, for a square `a`. A 1-D `b` is one vector.
template <SolvableTensor A, SolvableTensor B>
  requires SameDevice<A, B>
auto solve(const A& a, const B& b, const SolveOptions& options = {}) {
  return detail::Promoted<A, B>(detail::solve(a.erased(), b.erased(), options));
}

/// The x that brings a x nearest to b; if there are several, the shortest. A 1-D `b` is one vector.
template <SolvableTensor A, SolvableTensor B>
  requires SameDevice<A, B>
auto lstsq(const A& a, const B& b, const LstsqOptions& options = {}) {
  using X = detail::Promoted<A, B>;
  auto [solution, residuals, rank] = detail::lstsq(a.erased(), b.erased(), options);
  return LstsqResult<X, detail::RealOf<X>>{X(std::move(solution)), detail::RealOf<X>(std::move(residuals)),
                                           detail::Indices<X>(std::move(rank))};
}

/// The eigenvalues and orthonormal eigenvectors of a symmetric or Hermitian matrix.
template <SolvableTensor X>
auto eigh(const X& a, const EighOptions& options = {}) {
  auto [values, vectors] = detail::eigh(a.erased(), options);
  return EighResult<X, detail::RealOf<X>>{detail::RealOf<X>(std::move(values)), X(std::move(vectors))};
}

}  // namespace wick
