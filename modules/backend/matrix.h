// Batches of matrices as BLAS and LAPACK take them. The arrays here have shape [batch, rows, columns].
#pragma once

#include <algorithm>
#include <limits>
#include <optional>

#include "array.h"
#include "error.h"

namespace wick::detail {

/// Whether a factor acts as it is or as its conjugate transpose.
enum class Apply : uint8_t { Plain, Adjoint };

struct MatrixLayout {
  bool row_major;
  int64_t leading_dimension;
};

/// How BLAS can address the last two dimensions, if it can. The stride of a dimension of size 1 is free.
inline std::optional<MatrixLayout> blas_layout(const Array& matrices) {
  const auto leading = [&](int fast, int slow) -> int64_t {
    if (matrices.shape[fast] > 1 && matrices.strides[fast] != 1) return 0;
    if (matrices.shape[slow] == 1) return matrices.shape[fast];
    const int64_t stride = matrices.strides[slow];
    return stride >= matrices.shape[fast] && stride <= std::numeric_limits<int>::max() ? stride : 0;
  };
  if (const int64_t columns_apart = leading(-2, -1)) return MatrixLayout{false, columns_apart};
  if (const int64_t rows_apart = leading(-1, -2)) return MatrixLayout{true, rows_apart};
  return std::nullopt;
}

/// The sizes of a batch whose layout BLAS can address. Operations have checked that they fit an int.
struct Matrices {
  std::byte* data;
  int64_t count;
  int64_t batch_stride;
  int rows;
  int columns;
  MatrixLayout layout;
  int leading;

  explicit Matrices(const Array& array)
      : data(array.data),
        count(array.shape[0]),
        batch_stride(array.strides[0]),
        rows(static_cast<int>(array.shape[1])),
        columns(static_cast<int>(array.shape[2])),
        layout(blas_layout(array).value()),  // NOLINT(bugprone-unchecked-optional-access)
        leading(static_cast<int>(layout.leading_dimension)) {}

  template <class T>
  T* at(int64_t index) const {
    return reinterpret_cast<T*>(data) + index * batch_stride;
  }
};

/// Dense linear algebra on one device. Matrices are column-major and finite, except for `multiply`.
/// A `status` is a contiguous int32 for each matrix, which is set to 0 or to a positive code of failure.
class LinearAlgebra {
 public:
  /// product = a b. The factors have any `blas_layout` and any batch stride from 0 up; the product is contiguous.
  virtual void multiply(const Array& a, const Array& b, const Array& product) = 0;

  /// Overwrites a with its LU factors and b with the solution. Failure is a pivot of zero.
  virtual void solve(const Array& a, const Array& b, const Array& status) = 0;

  /// Reads the lower triangle of a, and overwrites a with the eigenvectors. Failure is no convergence.
  virtual void eigh(const Array& a, const Array& values, const Array& status) = 0;

  /// Overwrites a, which is not wide, with R and the reflectors of Q. `tau` has shape [batch, columns, 1].
  virtual void qr(const Array& a, const Array& tau) = 0;

  /// Multiplies b, in place and from the left, by the Q that `qr` gave.
  virtual void apply_q(const Array& a, const Array& tau, Apply apply, const Array& b) = 0;

  /// Overwrites b with the solution for the upper triangle of the square r.
  virtual void solve_upper(const Array& r, Apply apply, const Array& b) = 0;

  /// The thin SVD of a, which is not wide and is overwritten. Failure is no convergence.
  virtual void svd(const Array& a, const Array& u, const Array& values, const Array& vh, const Array& status) = 0;

 protected:
  ~LinearAlgebra() = default;
};

}  // namespace wick::detail
