// A panel of reflectors with the vectors V is I - V T V^H, where T^-1 has 1 / tau on its diagonal and V^H V above it.
module;

#include <algorithm>
#include <utility>

#include "backend/function_id.h"
#include "backend/linalg.h"
#include "backend/run.h"
#include "portable/small/problem.h"

module wick;

import :matmul;
import :matrices;

namespace wick::detail {
namespace {

/// Wide panels are faster, and lose more digits where the vectors are nearly parallel.
int64_t panel_width_for(int64_t reflectors) { return reflectors > 1024 ? 128 : 64; }

/// V^H V. The rounding errors of one long sum all go one way where the rows are alike, and Q would show them.
Array products_of_columns(const Array& v) {
  return multiply_in_parts(adjoint(v), v, std::clamp<int64_t>(v.shape[1] / 32, 64, 1024));
}

}  // namespace

Reflectors::Reflectors(std::string_view operation, Array matrices)
    : operation_(operation),
      vectors_(std::move(matrices)),
      tau_(allocate(operation, {vectors_.shape[0], vectors_.shape[2]}, vectors_.dtype, vectors_.device)),
      panel_width_(panel_width_for(tau_.shape[1])) {
  if (vectors_.numel() > 0) backend::run(vectors_.device, backend::Qr{vectors_, tau_});
  const Array square = narrow(vectors_, 1, 0, tau_.shape[1]);
  r_ = triangle(square, true, {});
  compute_into<fn::Subtract>(square, square, r_);
  assign(diagonal(square, 0, 1, 2), 1);
}

void Reflectors::apply(const Array& b, bool adjoint) const {
  const int64_t panels = ceil_div(tau_.shape[1], panel_width_);
  for (int64_t step = 0; step < panels; ++step) {
    const int64_t first = (adjoint ? step : panels - 1 - step) * panel_width_;
    apply_panel(first, slice(b, 1, {.start = first}), adjoint);
  }
}

Array Reflectors::q(int64_t columns) const {
  Array basis = identities(operation_, {vectors_.shape[0], vectors_.shape[1], columns}, vectors_);
  // A panel leaves the columns before its own as they are.
  for (int64_t first = (ceil_div(tau_.shape[1], panel_width_) - 1) * panel_width_; first >= 0; first -= panel_width_)
    apply_panel(first, slice(slice(basis, 1, {.start = first}), 2, {.start = first}), false);
  return basis;
}

void Reflectors::apply_panel(int64_t first, const Array& rows, bool adjoint) const {
  if (rows.numel() == 0) return;
  const Slice panel{first, first + panel_width_};
  const Array v = slice(slice(vectors_, 1, {.start = first}), 2, panel);

  const Array tau =
      adjoint ? detail::adjoint(unsqueeze(slice(tau_, 1, panel), 1)) : unsqueeze(slice(tau_, 1, panel), 2);
  // Each equation is multiplied by its tau, which may be 0.
  const Array coupling = products_of_columns(v);
  compute_into<fn::Multiply>(coupling, coupling, tau);
  const Array weights = allocate_column_major(operation_, {v.shape[0], v.shape[2], rows.shape[2]}, v.dtype, v.device);
  compute_into<fn::Multiply>(weights, multiply_in_parts(detail::adjoint(v), rows), tau);
  solve_triangular_in_place(coupling, adjoint ? Part::StrictlyLower : Part::StrictlyUpper, weights);
  compute_into<fn::Subtract>(rows, rows, matmul(v, weights));
}

}  // namespace wick::detail
