// The SVD in double precision by way of the polar decomposition. Near to singular matrices are perturbed on that way,
// so the result is tested with random vectors.
module;

#include <optional>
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
import :reduction;
import :status_check;

namespace wick::detail {

std::optional<SvdArrays> svd_by_polar(std::string_view operation, const Array& a, Bases bases) {
  if (!is_finite(a)) return {};
  const Shape batch = batch_shape(a);
  const int64_t rows = a.shape[-2];
  const int64_t columns = a.shape[-1];
  const Array scaled = allocate_column_major(operation, a.shape, a.dtype, a.device);
  const Array scale = scale_into(scaled, a);
  const Array probes = fixed_draws({Distribution::Randn, 0, 1}, {columns, 2}, a);
  const Array images = matmul(scaled, probes);

  const Array values = allocate(operation, with_matrix(batch, 1, columns), DType::Float64, a.device);
  const Array u = allocate_column_major(operation, with_matrix(batch, rows, bases == Bases::Full ? rows : columns),
                                        a.dtype, a.device);
  const Array v = allocate_column_major(operation, with_matrix(batch, columns, columns), a.dtype, a.device);
  const Array status = new_status(operation, a);
  backend::run_on_gpu(a.device, backend::PolarSvd{flat_batch(scaled), values, flat_batch(u), flat_batch(v), status});

  const Array vh = contiguous(adjoint(v));
  const Array found =
      matmul(narrow(u, -1, 0, columns), compute<fn::Multiply>(transpose(values, -2, -1), matmul(vh, probes)));
  const Expression errors = deferred<fn::Divide>(deferred<fn::Subtract>(found, images), narrow(values, -1, 0, 1));
  Array has_failed = any(status, {});
  for (const Expression& faults :
       {exceeds_rounding(errors, columns, 1), shows_skew(transpose(u, -2, -1), 1), shows_skew(v, 1),
        deferred<fn::Less>(slice(values, -1, {.stop = -1}), slice(values, -1, {.start = 1})),
        deferred<fn::Less>(values, 0)}) {
    has_failed = compute<fn::LogicalOr>(has_failed, any(faults, {}));
  }
  if (item_of<bool>(has_failed)) return {};
  return SvdArrays{contiguous(u), squeeze(compute<fn::Multiply>(values, scale), -2), vh};
}

}  // namespace wick::detail
