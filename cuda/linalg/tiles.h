// Factorisations with no row swaps, and triangular systems with many right sides, each in one kernel. Their arrays have
// one batch dimension and any strides.
#pragma once

#include "portable/matrix.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

inline bool suits_tiles(const Gpu& gpu, DType dtype) { return gpu.has_hopper_cores() && kind_of(dtype) == Kind::Real; }

/// From the lower triangle of a, writes all of its factor and, unless null, of the factor's inverse. If a matrix is not
/// finite or not positive definite, its factor has NaN on the diagonal, and `has_failed` is set unless it is null.
void cholesky_in_tiles(Context& context, const Array& a, const Array& lower, const Array* inverse, int* has_failed);

/// For doubles. Overwrites a with its factors. With `heads`, each pivot is written there, and then moved away from 0
/// by 1.
void lu_in_tiles(Context& context, const Array& a, const Array* heads);

/// Overwrites b with the solution for one triangle of t.
void solve_in_tiles(Context& context, const Array& t, Part part, const Array& b);

}  // namespace wick::detail::cuda
