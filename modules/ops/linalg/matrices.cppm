// What the linear algebra operations share: checks, layouts, and the handling of matrices that fail.
module;

#include <optional>
#include <string_view>

#include "backend/array.h"

module wick:matrices;

import :linalg;

namespace wick::detail {

/// Checks that `array` holds Solvable matrices whose sizes BLAS can count.
void check_matrices(std::string_view operation, const Array& array);
void check_square(std::string_view operation, const Array& array);
void check_blas_size(std::string_view operation, int64_t size);

/// All but the last two dimensions.
Shape batch_shape(const Array& matrices);
Shape with_matrix(Shape batch, int64_t rows, int64_t columns);

/// Uninitialised matrices, back to back and column-major.
Array allocate_column_major(std::string_view operation, const Shape& shape, DType dtype, DeviceId device);
Array copy_column_major(std::string_view operation, const Array& matrices, DType dtype);

/// A view with exactly one batch dimension.
Array flat_batch(const Array& matrices);

/// The conjugate transposes: a view if they are real.
Array adjoint(const Array& matrices);

/// A mask of shape [order, order].
Array triangle_mask(Triangle triangle, int64_t order, DeviceId device);

/// Finds the matrices that fail. When checking it throws for the first; otherwise it keeps track on the device.
class Screen {
 public:
  Screen(std::string_view operation, bool check) : operation_(operation), check_(check) {}

  /// Returns the matrices, with any that are not finite made zero: the vendors' solvers may hang on those.
  Array require_finite(const Array& matrices, std::string_view name);

  /// `status` has the batch shape of the operand called `name`, and is 0 where all went well.
  void require_success(const Array& status, std::string_view name, std::string_view failure);

  /// A contiguous `result` in `dtype`, with NaN for each matrix that failed. It must have two matrix dimensions.
  Array finish(const Array& result, DType dtype) const;

 private:
  /// When checking, this is called only if some matrix did not pass.
  void keep_only(const Array& passed, const Shape& batch, std::string_view name, std::string_view failure);

  std::string_view operation_;
  bool check_;
  std::optional<Array> passed_;
};

/// Pairs the matrices of a with right sides from b. Where a is broadcast, b's matrices become more columns of one
/// right side, so that each matrix of a is factored once.
class Systems {
 public:
  /// Checks the operands.
  Systems(std::string_view operation, const Array& a, const Array& b);

  DType dtype() const { return dtype_; }
  bool b_is_vector() const { return b_is_vector_; }

  /// b as matrices.
  const Array& b() const { return b_; }

  /// A column-major copy of an array shaped like `b()`, with shape [matrices in a, rows, all columns].
  Array fold(const Array& b, DType dtype) const;

  /// Undoes `fold`, for any number of rows.
  Array unfold(const Array& folded) const;

 private:
  std::string_view operation_;
  bool b_is_vector_;
  Array b_;
  DType dtype_;
  Shape batch_;
  Dims order_;  ///< a's own batch dimensions, the others, the columns, the rows
  int64_t count_ = 1;
  int64_t columns_ = 1;
};

}  // namespace wick::detail
