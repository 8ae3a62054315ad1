// Householder reflections and QR factorisation, with LAPACK's conventions.
#pragma once

#include "team.h"

namespace wick::detail::small {

/// Finds H = I - tau v v^H such that H^H turns the first column of x into a real multiple of (1, 0, ...). That multiple
/// replaces the column's head, and v, whose head is 1, its tail. Returns tau.
template <class Team, class T>
WICK_HOST_DEVICE T make_reflector(Team team, Local<T> x) {
  using Real = RealPart<T>;
  const Real scale = fn::Binade::apply(largest_entry(team, x.corner(x.rows, 1)));
  const Real inverse_scale = 1 / scale;
  const T head = x(0, 0) * inverse_scale;
  Real tail = 0;
  share(team, 1, x.rows, [&](int row) { tail += squared(x(row, 0) * inverse_scale); });
  tail = team.sum(tail);
  team.sync();
  if (tail == 0 && imag(head) == 0) return T{};
  const Real new_head = -::copysign(::sqrt(squared(head) + tail), real(head));
  const T difference = head - convert<T>(new_head);
  const T factor = conj(difference) / squared(difference);
  share(team, 0, x.rows,
        [&](int row) { x(row, 0) = row == 0 ? convert<T>(new_head * scale) : x(row, 0) * inverse_scale * factor; });
  team.sync();
  return difference / -new_head;
}

/// Multiplies the target from the left by I - tau v v^H, for the v in the first column of `reflector`.
template <class Team, class T>
WICK_HOST_DEVICE void reflect(Team team, Local<T> reflector, T tau, Local<T> target) {
  share(team, 0, target.columns, [&](int column) {
    const T* __restrict v = reflector.data;
    T* __restrict x = &target(0, column);
    T weight = x[0];
    for (int row = 1; row < target.rows; ++row)
      weight = weight + conj(v[row * reflector.pitch]) * x[row * target.pitch];
    weight = weight * tau;
    x[0] = x[0] - weight;
    for (int row = 1; row < target.rows; ++row)
      x[row * target.pitch] = x[row * target.pitch] - v[row * reflector.pitch] * weight;
  });
  team.sync();
}

/// As LAPACK's geqrf.
template <class Team, class T>
WICK_HOST_DEVICE void factor_qr(Team team, Local<T> a, Local<T> taus) {
  for (int step = 0; step < taus.columns; ++step) {
    const T tau = make_reflector(team, a.from(step, step));
    if (team.rank() == 0) taus[step] = tau;
    reflect(team, a.from(step, step), conj(tau), a.from(step, step + 1));
  }
}

/// The first columns of Q, at least one for each reflector.
template <class Team, class T>
WICK_HOST_DEVICE void form_q(Team team, Local<T> reflectors, Local<T> taus, Local<T> q) {
  set_identity(team, q);
  for (int step = taus.columns - 1; step >= 0; --step)
    reflect(team, reflectors.from(step, step), taus[step], q.from(step, step));
}

template <class Team, class T>
WICK_HOST_DEVICE void clear_below_diagonal(Team team, Local<T> a) {
  share_entries(team, a, [&](int row, int column) {
    if (row > column) a(row, column) = T{};
  });
}

template <class T>
struct QrRoutine {
  Slot<T> matrix;
  Slot<T> taus;
  Slot<T> basis;

  QrRoutine(const SmallJob& job, Plan& plan)
      : matrix(plan.input<T>(job.rows, job.columns)),
        taus(plan.slot<T>(1, smaller(job.rows, job.columns))),
        basis(plan.slot<T>(job.basis_columns > 0 ? job.rows : 0, job.basis_columns)) {
    plan.output(matrix, larger(taus.columns, job.basis_columns));
    if (job.basis_columns > 0) plan.output(basis);
  }

  template <class Team>
  WICK_HOST_DEVICE Verdict operator()(Team team, std::byte* room) const {
    const Local<T> a = matrix.in(room);
    const RealPart<T> largest = largest_entry(team, a);
    if (!is_finite(largest)) return Verdict::NonFiniteA;
    const RealPart<T> factor = factor_into_range(largest);
    if (factor != 1) multiply_entries(team, a, factor);
    factor_qr(team, a, taus.in(room));
    if (basis.columns > 0) form_q(team, a, taus.in(room), basis.in(room));
    clear_below_diagonal(team, a);
    if (factor != 1) multiply_entries(team, a, 1 / factor);
    return Verdict::Fine;
  }
};

}  // namespace wick::detail::small
