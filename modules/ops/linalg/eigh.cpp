module;

#include <utility>

#include "backend/backend.h"

module wick;

import :matrices;

namespace wick::detail {

std::pair<Array, Array> eigh(const Array& a, const EighOptions& options) {
  check_square("eigh", a);
  const int64_t order = a.shape[-1];
  const Shape batch = batch_shape(a);
  const Array values = allocate("eigh", with_matrix(batch, 1, order), real_dtype(a.dtype), a.device);
  const Array vectors = allocate_column_major("eigh", a.shape, a.dtype, a.device);
  Screen screen("eigh", options.check);
  if (a.numel() > 0) {
    const Array lower = options.triangle == Triangle::Lower ? a : adjoint(a);
    compute_into<fn::Where>(vectors, triangle_mask(Triangle::Lower, order, a.device), lower, 0);
    const Array finite = screen.require_finite(vectors, "a");

    // cuSOLVER overflows and underflows on extreme entries. Scaling by a power of two changes no digit.
    const Array scale = compute<fn::Binade>(largest_magnitude(finite, {.dims = {-2, -1}, .keepdim = true}));
    compute_into<fn::Divide>(vectors, finite, scale);
    const Array status = allocate("eigh", batch, DType::Int32, a.device);
    backend_of(a.device).linear_algebra().eigh(flat_batch(vectors), values, status);
    screen.require_success(status, "a", "did not converge");
    compute_into<fn::Multiply>(values, values, scale);
  }
  return {squeeze(screen.finish(values, values.dtype), -2), screen.finish(vectors, a.dtype)};
}

}  // namespace wick::detail
