// The handling of matrices that fail.
module;

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "core/array.h"
#include "core/function_ref.h"
#include "portable/small/problem.h"

module wick:status_check;

import :interface;

namespace wick::detail {

using Results = std::vector<Array>;

struct SmallOutput {
  Shape shape;  ///< after the batch dimensions
  DType dtype;
};

/// Finds the matrices of a batch that fail. When checking it throws for the first; otherwise it keeps track on the
/// device.
class StatusCheck {
 public:
  StatusCheck(std::string_view operation, bool check) : operation_(operation), check_(check) {}

  bool checks() const { return check_; }

  /// A whole operation: one `SolveSmall`, whose sizes are taken from the inputs, a and perhaps b. `decomposition` gives
  /// the same results for matrices of any size. With `write_inputs`, only that gives the inputs their values.
  Results solve_batch(SmallProblem problem, std::initializer_list<Array> inputs,
                      const std::vector<SmallOutput>& outputs, FunctionRef<Results()> decomposition,
                      FunctionRef<void()> write_inputs = {}) const;

  /// A whole operation on the matrices a: one `SolveLarge`. It also takes the stable way if memory runs out.
  static Results solve_large(Routine routine, const Array& a, FunctionRef<std::optional<Results>()> by_products,
                             FunctionRef<Results()> stable);

  /// Returns the matrices, or a column-major copy in which those that are not finite are zero: the vendors' solvers
  /// may hang on them.
  Array require_finite(const Array& matrices, MatrixStatus otherwise);

  /// `status` has the batch shape of a, and is 0 where all went well.
  void require_success(const Array& status, MatrixStatus otherwise);

  void require_nonzero_diagonal(const Array& triangles);

  /// When checking, throws unless the matrices of a result are finite.
  void require_no_overflow(const Array& result) const;

  /// A contiguous `result` in `dtype`, with NaN or 0 for each matrix that failed. It must have two matrix dimensions.
  Array finish(const Array& result, DType dtype) const;

 private:
  /// When checking, this is called only if some matrix did not pass.
  void record_failures(const Array& passed, const Shape& batch, MatrixStatus otherwise);

  [[noreturn]] void throw_error(MatrixStatus status, const Shape& batch, int64_t index) const;

  std::string_view operation_;
  bool check_;
  std::optional<Array> passed_;
};

}  // namespace wick::detail
