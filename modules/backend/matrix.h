// Batches of matrices as BLAS and LAPACK take them. The arrays here have shape [batch, rows, columns].
#pragma once

#include <algorithm>
#include <limits>
#include <optional>

#include "array.h"
#include "error.h"
#include "small/job.h"

namespace wick::detail {

struct MatrixLayout {
  bool row_major;
  int leading;  ///< the distance between rows if so, and else between columns
};

/// How BLAS can address the last two dimensions, if it can. The stride of a dimension of size 1 is free.
inline std::optional<MatrixLayout> blas_layout(const Array& matrices) {
  const auto leading = [&](int fast, int slow) {
    if (matrices.shape[fast] > 1 && matrices.strides[fast] != 1) return 0;
    const int64_t stride = matrices.shape[slow] == 1 ? matrices.shape[fast] : matrices.strides[slow];
    return stride >= matrices.shape[fast] && stride <= std::numeric_limits<int>::max() ? static_cast<int>(stride) : 0;
  };
  if (const int columns_apart = leading(-2, -1)) return MatrixLayout{false, columns_apart};
  if (const int rows_apart = leading(-1, -2)) return MatrixLayout{true, rows_apart};
  return std::nullopt;
}

/// The sizes of a batch whose layout BLAS can address. Operations have checked that they fit an int.
struct Matrices : MatrixLayout {
  std::byte* data;
  int64_t count;
  int64_t batch_stride;
  int rows;
  int columns;

  explicit Matrices(const Array& array)
      : MatrixLayout(blas_layout(array).value()),  // NOLINT(bugprone-unchecked-optional-access)
        data(array.data),
        count(array.shape[0]),
        batch_stride(array.strides[0]),
        rows(static_cast<int>(array.shape[1])),
        columns(static_cast<int>(array.shape[2])) {}

  WICK_HOST_DEVICE int64_t offset(int64_t index, int64_t row, int64_t column) const {
    return index * batch_stride + (row_major ? row * leading + column : column * leading + row);
  }

  template <class T>
  T* at(int64_t index) const {
    return reinterpret_cast<T*>(data) + index * batch_stride;
  }
};

/// LAPACK's letter for the columns of u that are wanted: none, some or all.
inline char svd_job(const Matrices& a, const Array* u) {
  return u == nullptr ? 'N' : (u->shape[2] > a.columns ? 'A' : 'S');
}

/// A triangle as column-major BLAS sees it.
struct StoredTriangle {
  bool is_upper;
  bool is_unit;
  bool is_transposed;

  StoredTriangle(const Matrices& matrices, Part part)
      : is_upper(holds_upper(part) != matrices.row_major),
        is_unit(is_strict(part)),
        is_transposed(matrices.row_major) {}
};

/// Dense linear algebra on one device. Matrices are column-major and finite unless it says otherwise, and other arrays
/// contiguous. A `status` has an int32 for each matrix, which is set to 0 or to a positive code of failure.
class LinearAlgebra {
 public:
  /// Whether `run_small` takes the job, and is the faster way.
  virtual bool is_small(const SmallJob& job) = 0;

  /// The matrices need not be finite. If verdicts are wanted, this waits, and returns whether all are fine.
  virtual bool run_small(const SmallJob& job, const SmallArrays& arrays) = 0;

  /// product = a b, also of int32 and int64. The factors have any values, any `blas_layout` and any batch stride from 0
  /// up; the product is contiguous. On a GPU, half types may have a product in float.
  virtual void multiply(const Array& a, const Array& b, const Array& product) = 0;

  /// Overwrites a with its LU factors. `pivots` are LAPACK's, in int32. After a pivot that is zero or
  /// subnormal, the factors may be anything.
  virtual void lu(const Array& a, const Array& pivots) = 0;

  /// For each row of square LU factors, the row of the matrix that it came from. Both have the shape [batch, order].
  virtual void row_order(const Array& pivots, const Array& order) = 0;

  /// Overwrites b with the solution for one triangle of t, which has any `blas_layout`.
  virtual void solve_triangular(const Array& t, Part part, const Array& b) = 0;

  /// Overwrites the lower triangle of a with its factor. Failure is a matrix that is not positive definite.
  /// It need not be finite.
  virtual void cholesky(const Array& a, const Array& status) = 0;

  /// Reads the lower triangle of a, and overwrites a, with the eigenvectors if wanted. The values come in any order.
  /// Failure is no convergence.
  virtual void eigh(const Array& a, const Array& values, bool wants_vectors, const Array& status) = 0;

  /// Overwrites a. The values are complex, and the vectors, unless null, of a's dtype: for a real matrix, a conjugate
  /// pair has its first vector's real and imaginary parts in its two columns. Failure is no convergence.
  virtual void eig(const Array& a, const Array& values, const Array* vectors, const Array& status) = 0;

  /// Overwrites a, which is not wide, with R and the reflectors of Q. `tau` has the shape [batch, reflectors].
  virtual void qr(const Array& a, const Array& tau) = 0;

  /// The SVD of a, which is neither wide nor very tall, and is overwritten. u is as wide as a, or square; both bases
  /// may be null. Failure is no convergence.
  virtual void svd(const Array& a, const Array& values, const Array* u, const Array* vh, const Array& status) = 0;

 protected:
  ~LinearAlgebra() = default;
};

}  // namespace wick::detail
