// Batches of matrices as BLAS and LAPACK take them. The arrays here have shape [batch, rows, columns].
#pragma once

#include <algorithm>
#include <limits>
#include <optional>

#include "core/array.h"

#include "portable/small/problem.h"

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

}  // namespace wick::detail
