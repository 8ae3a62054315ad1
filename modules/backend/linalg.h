// The primitives of dense linear algebra. Unless one says otherwise, matrices have the shape [batch, rows, columns],
// and are column-major and finite, and other arrays are contiguous. A `status` has an int32 for each matrix, which is
// set to 0 or to a positive code of failure.
#pragma once

#include <span>

#include "portable/matrix.h"
#include "primitive.h"

namespace wick::detail::backend {

/// A whole operation on a batch, in one pass if the backend finds the matrices small. They need not be finite.
struct SolveSmall {
  const SmallProblem& problem;
  std::span<const Array> inputs;     ///< each is contiguous, or repeats one contiguous matrix
  std::span<const Array> outputs;    ///< those of a matrix that fails are NaN, or 0 if they are integers
  const Array* statuses;             ///< unless null, this waits, and sets a MatrixStatus for each matrix
  bool& has_failed;                  ///< and then this to whether any is not Ok
  FunctionRef<void()> write_inputs;  ///< must run before the inputs are read
  Decomposition decomposition;
};

/// From this many rows for each column on, only R goes to the vendors' SVD, whose workspace would outgrow an int.
inline constexpr int64_t very_tall_ratio = 8;

/// A whole operation on matrices that are not small, by either decomposition, or by the second after the first.
struct SolveLarge {
  struct Sizes {
    int64_t count;
    int64_t rows;
    int64_t columns;
    DType dtype;
  };

  Routine routine;
  Sizes sizes;
  /// In double precision. It returns false if its guard refuses the matrices. For LU it takes only one, on a GPU. The
  /// SVD of doubles that are not very tall needs a GPU too.
  FunctionRef<bool()> by_products;
  Decomposition stable;
};

/// Overwrites a with its factors. After a pivot that is zero or subnormal, they may be anything.
struct Lu {
  const Array& a;
  const Array& pivots;  ///< LAPACK's, in int32
};

/// As `Lu`, for one square matrix, with no row swaps. Only GPUs gain by that, and have it.
struct LuWithoutPivoting {
  const Array& a;
};

/// For each row of square LU factors, the row of the matrix that it came from. Both have the shape [batch, order].
struct RowOrder {
  const Array& pivots;
  const Array& order;
};

/// Overwrites b with the solution for one triangle of t, which has any `blas_layout`.
struct SolveTriangular {
  const Array& t;
  Part part;
  const Array& b;
};

/// Overwrites the lower triangle of a, which need not be finite, with its factor. It fails unless a is positive
/// definite.
struct Cholesky {
  const Array& a;
  const Array& status;
};

/// The whole of Cholesky's factorisation in one pass, if the backend has that. The arrays have any strides, and only
/// the lower triangle of a is read. If a matrix is not finite or not positive definite, its factor has NaN on the
/// diagonal.
struct CholeskyFactors {
  const Array& a;
  const Array& lower;
  const Array* inverse;  ///< of the factor, unless null
  bool* has_failed;      ///< unless null, this waits, and sets it to whether any matrix has
  Decomposition decomposition;
};

/// The heads of `Routine::Heads`. The matrices have any strides, and may be overwritten.
struct Heads {
  const Array& a;
  const Array& heads;
  Decomposition decomposition;
};

/// Reads the lower triangle of a, and overwrites a, with the eigenvectors if wanted. The values come in any order.
/// Failure is no convergence, here and in Eig and Svd.
struct Eigh {
  const Array& a;
  const Array& values;
  bool wants_vectors;
  const Array& status;
};

/// Overwrites a. The values are complex, and the vectors, unless null, of a's dtype: for a real matrix, a conjugate
/// pair has its first vector's real and imaginary parts in its two columns.
struct Eig {
  const Array& a;
  const Array& values;
  const Array* vectors;
  const Array& status;
};

/// Overwrites a, which is not wide, with R and the reflectors of Q.
struct Qr {
  const Array& a;
  const Array& tau;  ///< [batch, reflectors]
};

/// Overwrites a, which is neither wide nor very tall. u is as wide as a, or square; both bases may be null.
struct Svd {
  const Array& a;
  const Array& values;
  const Array* u;
  const Array* vh;
  const Array& status;
  FunctionRef<void()> orthonormalise;  ///< for a method whose bases have errors above the order times epsilon
};

/// As `Svd`, with both bases, by way of the polar decomposition. It may be inaccurate. Only GPUs have it.
struct PolarSvd {
  const Array& a;
  const Array& values;
  const Array& u;
  const Array& v;  ///< not its adjoint
  const Array& status;
};

}  // namespace wick::detail::backend
