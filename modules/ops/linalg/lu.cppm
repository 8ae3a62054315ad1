// The LU factorisation of matrices that are not small. Its arrays have one batch dimension.
module;

#include <optional>
#include <string_view>
#include <utility>

#include "core/array.h"
#include "portable/matrix.h"

module wick:lu;

import :interface;
import :status_check;

namespace wick::detail {

/// For each row of square factors, the row of the matrix that it came from. The pivots are in range.
Array row_order(std::string_view operation, const Array& pivots);

/// The `LuLimits` of matrices with this largest entry.
struct PivotLimits {
  bool is_safe_size = false;
  double least = 0;
  double greatest = 0;
  double least_normal = 0;
  double entry_error = 0;
  double pivot_error = 0;
  int right_side_exponent = 0;

  PivotLimits(const Array& matrices, double largest_entry);
};

/// The backend's factors of finite matrices.
struct Lu {
  std::string_view operation;
  Array factors;
  Array pivots;

  Lu(std::string_view operation_name, const Array& a, DType dtype);

  /// As a column for each matrix.
  Expression pivot_sizes() const;

  /// The largest finite entry above the first pivot that is zero or subnormal. The rest means nothing, as the vendors
  /// multiply by that pivot's reciprocal.
  Array largest_before_underflow() const;

  /// These give column-major matrices.
  Array solve(const Array& b) const;
  Array inverse() const;

  /// The determinants' signs and logarithms, in double precision and with two matrix dimensions of size 1.
  std::pair<Array, Array> sign_and_logarithm() const;

 private:
  Array substitute(Array ordered) const;
};

/// The method of portable/small/lu_recovery.h, for pivots outside the limits, and for calls that do not check them.
class ScaledLu {
 public:
  /// The matrices are finite, and have their own batch dimensions. Reversing the columns needs a wait for the device,
  /// so it is tried only if checks are on.
  ScaledLu(std::string_view operation, const Array& a, DType dtype, StatusCheck& checker);

  /// Reports the singular matrices to the checker.
  Array solve(const Array& b) const;
  std::pair<Array, Array> sign_and_logarithm() const;

 private:
  Array find_growth() const;
  Array find_singular() const;

  StatusCheck& checker_;
  Shape batch_;
  Array scaled_;
  Array row_exponents_;
  Array column_exponents_;
  Lu lu_;
  std::optional<Array> is_reversed_;
  Array is_singular_;
};

}  // namespace wick::detail
