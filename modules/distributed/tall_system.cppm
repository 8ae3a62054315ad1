// What the two ways to least squares share.
module;

#include <optional>

#include "core/array.h"
#include "core/function_ref.h"

module wick.distributed:tall_system;

import :interface;

namespace wick::detail {

template <class D>
AnyTensor<D> adjoint_of(const AnyTensor<D>& matrix) {
  return (kind_of(matrix.dtype()) == Kind::Complex ? conj(matrix) : matrix).mT();
}

/// One rank's rows of both sides.
template <class D>
struct TallSystem {
  using X = const AnyTensor<D>&;

  AnyTensor<D> a;
  AnyTensor<D> b;
  DType dtype;  ///< of the work, in double precision

  /// In that type, so that no copy of all the rows is made.
  void for_each_block(FunctionRef<void(X, X)> work) const;

  /// None unless the rank is clearly full. `whole` has a's shards, and `result` is the type whose precision is needed.
  std::optional<LstsqArrays> fit_by_normal_equations(const Shards& whole, DType result) const;
};

}  // namespace wick::detail
