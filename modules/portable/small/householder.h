// Householder reflections and QR factorisation, with LAPACK's conventions.
#pragma once

#include "team.h"

namespace wick::detail::small {

/// Finds H = I - tau v v^H such that H^H turns the first column of x into a real multiple of (1, 0, ...). That multiple
/// replaces the column's head, and v, whose head is 1, its tail. Returns tau.
template <class Team, class T>
WICK_HOST_DEVICE T make_reflector(Team team, MatrixRef<T> x) {
  using Real = RealPart<T>;
  const Real scale = fn::Binade::apply(largest_entry(team, x.corner(x.rows, 1)));
  const Real inverse_scale = 1 / scale;
  const T head = x(0, 0) * inverse_scale;
  Real tail = 0;
  for_each(team, 1, x.rows, [&](int row) { tail += squared(x(row, 0) * inverse_scale); });
  tail = team.sum(tail);
  team.sync();
  if (tail == 0 && imag(head) == 0) return T{};
  const Real new_head = -::copysign(::sqrt(squared(head) + tail), real(head));
  const T difference = head - convert<T>(new_head);
  const T factor = conj(difference) / squared(difference);
  for_each(team, 0, x.rows,
           [&](int row) { x(row, 0) = row == 0 ? convert<T>(new_head * scale) : x(row, 0) * inverse_scale * factor; });
  team.sync();
  return difference / -new_head;
}

/// As `reflect`, for the first `width` columns.
template <int width, class T>
WICK_HOST_DEVICE void reflect_columns(MatrixRef<T> reflector, T tau, MatrixRef<T> target) {
  const T* __restrict v = reflector.data;
  T* __restrict x = target.data;
  T weights[width];
  for (int column = 0; column < width; ++column) weights[column] = x[column];
  for (int row = 1; row < target.rows; ++row) {
    for (int column = 0; column < width; ++column)
      weights[column] = weights[column] + conj(v[row * reflector.pitch]) * x[row * target.pitch + column];
  }
  for (int column = 0; column < width; ++column) {
    weights[column] = weights[column] * tau;
    x[column] = x[column] - weights[column];
  }
  for (int row = 1; row < target.rows; ++row) {
    const T factor = v[row * reflector.pitch];
    T* entries = x + row * target.pitch;
    for (int column = 0; column < width; ++column) entries[column] = entries[column] - factor * weights[column];
  }
}

/// As `reflect`, where each group of lanes has `width` columns, which is a power of two. The lanes that share a column
/// take `width` rows in turn, and so reach different banks.
template <class Team, class T>
WICK_HOST_DEVICE void reflect_together(Team team, int width, MatrixRef<T> reflector, T tau, MatrixRef<T> target) {
  const int lane = team.rank() % Team::lanes;
  const int column = team.rank() / Team::lanes * width + (lane & (width - 1));
  const int rows = column < target.columns ? target.rows : 0;
  const auto for_each_row = [&](const auto& action) {
    for (int row = lane & -width; row < rows; row += ((row + 1) & (width - 1)) != 0 ? 1 : Team::lanes + 1 - width)
      action(row == 0 ? convert<T>(1) : reflector(row, 0), target(row, column));
  };
  T weight{};
  for_each_row([&](T factor, T entry) { weight = weight + conj(factor) * entry; });
  for (int distance = width; distance < Team::lanes; distance *= 2) weight = weight + team.from_xor(distance, weight);
  weight = weight * tau;
  for_each_row([&](T factor, T& entry) { entry = entry - factor * weight; });
  team.sync();
}

/// Multiplies the target from the left by I - tau v v^H, for the v in the first column of `reflector`.
template <class Team, class T>
WICK_HOST_DEVICE void reflect(Team team, MatrixRef<T> reflector, T tau, MatrixRef<T> target) {
  if constexpr (Team::lanes > 1 && !Team::has_thread_for_each) {
    int width = 1;
    while (team.size() / Team::lanes * width < target.columns) width *= 2;
    if (width < smaller(Team::lanes, target.rows)) return reflect_together(team, width, reflector, tau, target);
  }
#ifndef __CUDA_ARCH__
  // A CPU takes neighbouring columns in one vector, and their sums do not wait for each other.
  for (; target.columns >= 4; target = target.from(0, 4)) reflect_columns<4>(reflector, tau, target);
  for (; target.columns >= 2; target = target.from(0, 2)) reflect_columns<2>(reflector, tau, target);
#endif
  for_each(team, 0, target.columns, [&](int column) { reflect_columns<1>(reflector, tau, target.from(0, column)); });
  team.sync();
}

/// As LAPACK's geqrf.
template <class Team, class T>
WICK_HOST_DEVICE void factor_qr(Team team, MatrixRef<T> a, MatrixRef<T> taus) {
  for (int step = 0; step < taus.columns; ++step) {
    const T tau = make_reflector(team, a.from(step, step));
    if (team.rank() == 0) taus[step] = tau;
    reflect(team, a.from(step, step), conj(tau), a.from(step, step + 1));
  }
}

/// The first columns of Q, at least one for each reflector.
template <class Team, class T>
WICK_HOST_DEVICE void form_q(Team team, MatrixRef<T> reflectors, MatrixRef<T> taus, MatrixRef<T> q) {
  set_identity(team, q);
  for (int step = taus.columns - 1; step >= 0; --step)
    reflect(team, reflectors.from(step, step), taus[step], q.from(step, step));
}

template <class Team, class T>
WICK_HOST_DEVICE void clear_below_diagonal(Team team, MatrixRef<T> a) {
  for_each_entry(team, a, [&](int row, int column) {
    if (row > column) a(row, column) = T{};
  });
}

template <class T>
struct QrRoutine {
  Slot<T> matrix;
  Slot<T> taus;
  Slot<T> basis;

  QrRoutine(const SmallProblem& problem, ScratchLayout& layout)
      : matrix(layout.input<T>(problem.rows, problem.columns)),
        taus(layout.slot<T>(1, smaller(problem.rows, problem.columns))),
        basis(layout.slot<T>(problem.basis_columns > 0 ? problem.rows : 0, problem.basis_columns)) {
    layout.output(matrix, larger(taus.columns, problem.basis_columns));
    if (problem.basis_columns > 0) layout.output(basis);
  }

  template <class Team>
  WICK_HOST_DEVICE MatrixStatus operator()(Team team, std::byte* scratch) const {
    const MatrixRef<T> a = matrix.in(scratch);
    const RealPart<T> largest = largest_entry(team, a);
    if (!is_finite(largest)) return MatrixStatus::NonFiniteA;
    const RealPart<T> factor = factor_into_range(largest);
    if (factor != 1) multiply_entries(team, a, factor);
    factor_qr(team, a, taus.in(scratch));
    if (basis.columns > 0) form_q(team, a, taus.in(scratch), basis.in(scratch));
    clear_below_diagonal(team, a);
    if (factor != 1) multiply_entries(team, a, 1 / factor);
    return MatrixStatus::Ok;
  }
};

}  // namespace wick::detail::small
