// The Hermitian eigenproblem: reflections make the matrix tridiagonal and real, and implicit QL steps diagonal.
#pragma once

#include "householder.h"
#include "ql.h"
#include "spread.h"

namespace wick::detail::small {

template <class T>
class EighRoutine {
 public:
  using Real = RealPart<T>;

  EighRoutine(const SmallJob& job, Plan& plan)
      : matrix_(plan.input<T>(job.rows, job.rows)),
        taus_(plan.slot<T>(1, job.rows)),
        work_(plan.slot<T>(2, job.rows)),
        diagonal_(plan.slot<Real>(1, job.rows)),
        beside_(plan.slot<Real>(1, job.rows)),
        wants_vectors_(job.basis_columns > 0) {
    plan.output(diagonal_);
    if (wants_vectors_) plan.output(matrix_);
  }

  template <class Team>
  WICK_HOST_DEVICE Verdict operator()(Team team, std::byte* room) const {
    const Local<T> a = matrix_.in(room);
    const Local<Real> values = diagonal_.in(room);
    const Real largest = largest_entry(team, a, Part::Lower);
    if (!is_finite(largest)) return Verdict::NonFiniteA;
    const Real scale = fn::Binade::apply(largest);
    const Real inverse_scale = 1 / scale;
    share_rows(team, a.rows, a.columns, [&](int row, int first, int end) {
      for (int column = first; column < smaller(end, row + 1); ++column) {
        const T entry = (row == column ? convert<T>(real(a(row, row))) : a(row, column)) * inverse_scale;
        a(row, column) = entry;
        a(column, row) = conj(entry);
      }
    });
    team.sync();

    // Wider types would take so many registers that the QL steps run short of warps.
    if constexpr (Team::has_thread_for_each && is_same<T, float>) {
      tridiagonalise_spread(team, a, values, beside_.in(room));
      if (wants_vectors_) multiply_spread_reflections(team, a);
    } else {
      tridiagonalise(team, room);
      if (wants_vectors_) form_basis(team, a, taus_.in(room));
    }
    const Local<T> vectors = a.corner(wants_vectors_ ? a.rows : 0, a.columns);
    const auto spare_row = [&](int row) { return reinterpret_cast<Real*>(&work_.in(room)(row, 0)); };
    const SharedBand<T> band{values.data, beside_.in(room).data, spare_row(0), spare_row(1), vectors};
    if (!diagonalise(team, band)) return Verdict::NotConverged;
    sort_values(team, values, false, [&](int first, int second) { swap_columns(team, vectors, first, second); });
    share(team, 0, values.columns, [&](int index) { values[index] *= scale; });
    return Verdict::Fine;
  }

 private:
  template <class Team>
  WICK_HOST_DEVICE void tridiagonalise(Team team, std::byte* room) const {
    const Local<T> a = matrix_.in(room);
    T* const v = &work_.in(room)(0, 0);
    T* const w = &work_.in(room)(1, 0);
    for (int step = 0; step + 1 < a.rows; ++step) {
      const Local<T> rest = a.from(step + 1, step + 1);
      const T tau = make_reflector(team, a.from(step + 1, step));
      if (team.rank() == 0) taus_.in(room)[step] = tau;
      share(team, 0, rest.rows, [&](int row) { v[row] = row == 0 ? convert<T>(1) : rest(row, -1); });
      team.sync();
      // H^H A H = A - v w^H - w v^H, for w = tau A v - |tau|^2 (v^H A v) v / 2.
      Real form = 0;
      share(team, 0, rest.rows, [&](int row) {
        T product{};
        for (int column = 0; column < rest.columns; ++column) product = product + rest(row, column) * v[column];
        w[row] = tau * product;
        form += real(conj(v[row]) * product);
      });
      const Real correction = squared(tau) * team.sum(form) / 2;
      share(team, 0, rest.rows, [&](int row) { w[row] = w[row] - v[row] * correction; });
      team.sync();
      share_rows(team, rest.rows, rest.columns,
                 [&](int row, int first, int end) { update_row(&rest(row, 0), v, w, row, first, end); });
      team.sync();
    }
    share(team, 0, a.rows, [&](int index) {
      diagonal_.in(room)[index] = real(a(index, index));
      beside_.in(room)[index] = index + 1 < a.rows ? real(a(index + 1, index)) : 0;
    });
    team.sync();
  }

  WICK_HOST_DEVICE static void update_row(T* __restrict entries, const T* __restrict v, const T* __restrict w, int row,
                                          int first, int end) {
    for (int column = first; column < end; ++column) {
      entries[column] = entries[column] - v[row] * conj(w[column]) - w[row] * conj(v[column]);
    }
  }

  /// The product of the reflections, in their place: each frees the column that the one before it needs.
  template <class Team>
  WICK_HOST_DEVICE static void form_basis(Team team, Local<T> a, Local<T> taus) {
    for (int step = a.rows - 1; step >= 0; --step) {
      share(team, step, a.rows,
            [&](int index) { a(index, step) = a(step, index) = convert<T>(index == step ? 1 : 0); });
      team.sync();
      if (step > 0) reflect(team, a.from(step, step - 1), taus[step - 1], a.from(step, step));
    }
  }

  Slot<T> matrix_;
  Slot<T> taus_;
  Slot<T> work_;
  Slot<Real> diagonal_;
  Slot<Real> beside_;
  bool wants_vectors_;
};

}  // namespace wick::detail::small
