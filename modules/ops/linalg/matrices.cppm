// What the linear algebra operations share: checks, layouts and common steps.
module;

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "core/array.h"
#include "portable/matrix.h"

module wick:matrices;

import :interface;
import :matmul;

namespace wick::detail {

inline constexpr ReduceOptions each_matrix{.dims = {-2, -1}, .keepdim = true};

double epsilon_of(DType dtype);

/// The only element, as a double. This waits for the GPU.
double to_number(const Array& single);
bool is_finite(const Array& array);

/// Checks that `array` holds Solvable matrices whose sizes BLAS can count.
void check_matrices(std::string_view operation, const Array& array);
void check_square(std::string_view operation, const Array& array);

/// Uninitialised matrices, back to back and column-major.
Array allocate_column_major(std::string_view operation, const Shape& shape, DType dtype, DeviceId device);
Array copy_column_major(std::string_view operation, const Array& matrices, DType dtype);

/// True in the part. It runs through memory as the matrices do.
Array part_mask(Part part, const Array& matrices);

/// A column-major copy with zeros outside the part, which is all that is read.
Array copy_triangle(std::string_view operation, const Array& matrices, Part part, DType dtype);

/// Divides finite matrices by powers of two that bring their largest entries over `dims` near 1, and returns those.
/// That changes no digit, and cuSOLVER overflows and underflows on extreme entries.
Array scale_into(const Array& target, const Array& matrices, const Dims& dims = {-2, -1});

/// Contiguous, with the dtype and the device of `like`.
Array identities(std::string_view operation, const Shape& shape, const Array& like);

/// The same numbers in every call, with the dtype and the device of `like`.
Array fixed_draws(const DistributionSpec& spec, const Shape& shape, const Array& like);

/// Overwrites the column-major b with the solutions for one triangle of t. Both have one batch dimension.
void solve_triangular_in_place(const Array& t, Part part, const Array& b);

/// A 0 for each matrix.
Array new_status(std::string_view operation, const Array& matrices);

/// With exactly one batch dimension: a view if the strides allow one.
Array flat_batch(const Array& matrices);

/// The conjugate transposes: a view if they are real.
Array adjoint(const Array& matrices);

/// The right side of a^H x^H = b^H, which is x a = b. A vector stays one.
Array adjoint_of_right_side(std::string_view operation, const Array& a, const Array& b);

/// Pairs the matrices of a with right sides from b. Where a is broadcast, b's matrices become more columns of one
/// right side, so that each matrix of a is factored once.
class Systems {
 public:
  /// Checks the operands.
  Systems(std::string_view operation, const Array& a, const Array& b);

  DType dtype() const { return dtype_; }

  /// b as matrices.
  const Array& b() const { return b_; }

  /// Makes a contiguous result a vector again if b was one, or else its adjoint if that is asked for.
  Array shaped_as_b(const Array& result, bool as_adjoint = false) const;

  /// A column-major copy of an array shaped like `b()`, with shape [matrices in a, rows, all columns].
  Array to_columns(const Array& b, DType dtype) const;

  /// Undoes `to_columns`, for any number of rows.
  Array from_columns(const Array& folded) const;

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

/// Householder's QR factorisation of finite, column-major matrices that have one batch dimension and are not wide.
/// Q is applied by products, as the vendors' routines for that count their workspace in an int.
class Reflectors {
 public:
  /// The matrices are overwritten.
  Reflectors(std::string_view operation, Array matrices);

  const Array& r() const { return r_; }

  /// Multiplies b, in place and from the left, by Q or by its adjoint.
  void apply(const Array& b, bool adjoint) const;

  /// The first columns of Q, at least as many as R has.
  Array q(int64_t columns) const;

 private:
  void apply_panel(int64_t first, const Array& rows, bool adjoint) const;

  std::string_view operation_;
  Array vectors_;  ///< with ones on the diagonal, and zeros above it
  Array tau_;
  int64_t panel_width_;
  Array r_;
};

// Steps that several operations take.

/// The solution for one triangle of the square t, where b is matrices.
Array substitute(std::string_view operation, const Array& t, Part part, const Array& b, bool check);

/// `x` is the shortest least-squares solution for a matrix whose columns were divided by `units`, and that has this
/// null space. This makes it the shortest in the true units. All have one batch dimension.
void shorten(const Array& x, const Array& scaled_null_space, const Array& units, double cutoff);

}  // namespace wick::detail
