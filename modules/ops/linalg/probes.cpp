// Tests of a decomposition with random vectors, which cost far less than the decomposition.
module;

#include <cmath>

#include "backend/function_id.h"
#include "core/array.h"

module wick;

import :guarded;
import :matmul;
import :matrices;

namespace wick::detail {

Expression exceeds_rounding(const Expression& errors, int64_t order, double slack) {
  const double tolerance = slack * epsilon_of(errors.dtype()) * (32 + 12 * std::sqrt(static_cast<double>(order)));
  return deferred<fn::LogicalNot>(deferred<fn::LessEqual>(deferred<fn::Abs>(errors), tolerance));
}

Expression shows_skew(const Array& vectors, double slack) {
  const Array rows = transpose(vectors, -2, -1);
  const Array probes = fixed_draws({Distribution::Randn, 0, 1}, {rows.shape[-1], 2}, vectors);
  return exceeds_rounding(deferred<fn::Subtract>(matmul(adjoint(matmul(rows, probes)), rows), adjoint(probes)),
                          rows.shape[-1], slack);
}

}  // namespace wick::detail
