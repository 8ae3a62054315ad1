module;

#include <algorithm>
#include <utility>
#include <vector>

#include "backend/backend.h"
#include "backend/function_id.h"

module wick;

import :matrices;

namespace wick::detail {

std::pair<Array, Array> qr(const Array& a, const QrOptions& options) {
  const Traced traced("qr");
  check_matrices("qr", a);
  const int64_t rows = a.shape[-2];
  const int64_t reflectors = std::min(rows, a.shape[-1]);
  const Shape r_shape{options.mode == QrMode::Complete ? rows : reflectors, a.shape[-1]};
  const bool wants_q = options.mode != QrMode::R;
  Array q = allocate("qr", {0}, a.dtype, a.device);
  Screen screen("qr", options.check);
  std::vector<SmallOutput> outputs{{r_shape, a.dtype}};
  if (wants_q) outputs.push_back({{rows, r_shape[0]}, a.dtype});
  if (const auto small = screen.run_small(
          {.routine = Routine::Qr, .dtype = a.dtype, .basis_columns = wants_q ? static_cast<int>(r_shape[0]) : 0}, {a},
          outputs)) {
    return {wants_q ? small->back() : q, small->front()};
  }

  // Each column is scaled by itself, which changes only R.
  const Array factors = allocate_column_major("qr", a.shape, a.dtype, a.device);
  const Array scales = scale_into(factors, screen.require_finite(a, Verdict::NonFiniteA), {-2});
  const Array tau = allocate("qr", {batch_shape(a).numel(), reflectors}, a.dtype, a.device);
  if (a.numel() > 0) linear_algebra_for(a).qr(flat_batch(factors), tau);
  if (wants_q) {
    q = allocate_column_major("qr", with_matrix(batch_shape(a), rows, r_shape[0]), a.dtype, a.device);
    assign(q, eye(rows, r_shape[0], a.dtype, a.device));
    assign(narrow(q, -1, 0, reflectors), narrow(factors, -1, 0, reflectors));
    if (a.numel() > 0) linear_algebra_for(a).form_q(flat_batch(q), tau);
    q = screen.finish(q, a.dtype);
  }
  const Array r = triangle(narrow(factors, -2, 0, r_shape[0]), true, {});
  return {q, screen.finish(compute<fn::Multiply>(r, scales), a.dtype)};
}

}  // namespace wick::detail
