module;

#include <limits>
#include <string_view>

#include "backend/function_id.h"
#include "backend/linalg.h"
#include "backend/run.h"
#include "core/array.h"
#include "portable/small/problem.h"

module wick;

import :guarded;
import :matmul;
import :matrices;

namespace wick::detail {

GramFactor::GramFactor(std::string_view operation, const Array& a)
    : gram(multiply_in_parts(adjoint(a), a)),
      lower(allocate(operation, gram.shape, a.dtype, a.device)),
      inverse(allocate(operation, gram.shape, a.dtype, a.device)) {
  const auto in_turn = [&] {
    lower = cholesky(gram, {.check = false});
    inverse = substitute(operation, lower, Part::Lower, eye(a.shape[2], a.shape[2], a.dtype, a.device), false);
  };
  backend::run(a.device, backend::CholeskyFactors{gram, lower, &inverse, nullptr, in_turn});
}

Array GramFactor::squared_lengths() const {
  constexpr double largest_square = 0x1p600;
  const Expression squares = deferred<fn::Real>(diagonal(gram, 0, 1, 2));
  const Expression is_safe = deferred<fn::LogicalAnd>(deferred<fn::Less>(squares, largest_square),
                                                      deferred<fn::Greater>(squares, 1 / largest_square));
  return compute<fn::Where>(is_safe, squares, std::numeric_limits<double>::quiet_NaN());
}

Array GramFactor::amplification() const {
  return sum(deferred<fn::Multiply>(deferred<fn::SquaredMagnitude>(inverse), unsqueeze(squared_lengths(), 1)),
             {.dims = {1, 2}});
}

Array GramFactor::solve(const Array& b) const { return matmul(adjoint(inverse), matmul(inverse, b)); }

}  // namespace wick::detail
