// Methods that do most of their work in products, in double precision. Each has a guard, and gives nothing where it
// would be less accurate than the stable method, or where the matrices are not finite. They wait for the device.
module;

#include <optional>
#include <string_view>
#include <utility>

#include "core/array.h"
#include "portable/small/problem.h"

module wick:guarded;

import :interface;
import :matrices;

namespace wick::detail {

/// Whether each of the errors that a random vector shows in a matrix of norm 1 is above some rounding errors.
Expression exceeds_rounding(const Expression& errors, int64_t order, double slack);

/// `exceeds_rounding` for what two random vectors show of V V^H - I.
Expression shows_skew(const Array& vectors, double slack);

/// Cholesky's factor L of a^H a, for matrices in double precision that have one batch dimension and are not wide.
/// Where that fails, all that follows is NaN.
struct GramFactor {
  Array gram;
  Array lower;
  Array inverse;  ///< of L

  GramFactor(std::string_view operation, const Array& a);

  /// The squared lengths of a's columns: NaN for one that has overflowed, or has lost digits to underflow.
  Array squared_lengths() const;

  /// For each matrix, the squared norm of the inverse with columns of length 1. Epsilon times this is about the
  /// relative error of anything that the factor is used for.
  Array amplification() const;

  /// (a^H a)^-1 b.
  Array solve(const Array& b) const;
};

/// The right singular vectors whose values count as zero, of one matrix: an orthonormal basis, perhaps with no columns.
/// `gram` is a^H a, and `inverse` the inverse of its factor. Gives nothing unless they are few and surely all found.
std::optional<Array> find_null_space(const Array& gram, const Array& inverse, double cutoff, double precision);

struct NormalSolution {
  Array x;
  int64_t rank;
};

/// Least squares for arrays in double precision with one batch dimension, to a relative `precision`.
std::optional<NormalSolution> solve_normal_equations(const Array& a, const Array& b, RankRule rule, double precision);

/// The contiguous pseudo-inverses of matrices in single precision with one batch dimension, if all their singular
/// values are well above both cut-offs.
std::optional<Array> pinv_by_gram(const Array& a, double atol, double rtol);

/// Q, unless it is not wanted, and R, with LAPACK's signs, for matrices with one batch dimension.
std::optional<std::pair<Array, Array>> qr_by_cholesky(const Array& a, bool wants_q);

/// For matrices in single precision that are not wide.
std::optional<SvdArrays> svd_by_gram(std::string_view operation, const Array& a, Bases bases);

/// With bases, for matrices in double precision that are not wide, on a GPU.
std::optional<SvdArrays> svd_by_polar(std::string_view operation, const Array& a, Bases bases);

/// The contiguous x of `dtype` with a x = b, for one square matrix and one matrix b, on a GPU.
std::optional<Array> solve_without_pivoting(std::string_view operation, const Array& a, const Array& b, DType dtype);

}  // namespace wick::detail
