// The steps of blocked LU and Cholesky factorisations of square column-major matrices that are not products.
#pragma once

#include "portable/matrix.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

/// A panel is some columns, from the diagonal down. A block's threads each keep one of its rows in registers.
template <class T>
struct Panel {
  static constexpr int width = 128 / sizeof(T);
  static constexpr int most_rows = 1024;

  Matrices a;
  int first;

  WICK_HOST_DEVICE int rows() const { return a.rows - first; }
  WICK_HOST_DEVICE int columns() const { return rows() < width ? rows() : width; }

  /// Also swaps the rows of all other columns, and solves for the rows of U to the panel's right.
  void factor_lu(const Context& context, int32_t* pivots) const;

  void factor_cholesky(const Context& context, int32_t* status) const;
};

}  // namespace wick::detail::cuda
