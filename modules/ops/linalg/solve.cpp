module;

#include "backend/backend.h"

module wick;

import :matrices;

namespace wick::detail {

Array solve(const Array& a, const Array& b, const SolveOptions& options) {
  check_square("solve", a);
  const Systems systems("solve", a, b);
  Screen screen("solve", options.check);
  const Array factors = flat_batch(copy_column_major("solve", screen.require_finite(a, "a"), systems.dtype()));
  const Array solution = systems.fold(screen.require_finite(systems.b(), "b"), systems.dtype());
  if (solution.numel() > 0) {
    const Array status = allocate("solve", batch_shape(a), DType::Int32, a.device);
    backend_of(a.device).linear_algebra().solve(factors, solution, status);
    screen.require_success(status, "a", "is singular");
  }
  const Array result = screen.finish(systems.unfold(solution), systems.dtype());
  return systems.b_is_vector() ? squeeze(result, -1) : result;
}

}  // namespace wick::detail
