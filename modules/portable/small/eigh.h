// The Hermitian eigenproblem: reflections make the matrix tridiagonal and real, and implicit QL steps diagonal.
#pragma once

#include "householder.h"
#include "ql.h"
#include "registers.h"

namespace wick::detail::small {

template <class T>
class EighRoutine {
 public:
  using Real = RealPart<T>;

  EighRoutine(const SmallProblem& problem, ScratchLayout& layout)
      : matrix_(layout.input<T>(problem.rows, problem.rows)),
        taus_(layout.slot<T>(1, problem.rows)),
        work_(layout.slot<T>(2, problem.rows)),
        diagonal_(layout.slot<Real>(1, problem.rows)),
        beside_(layout.slot<Real>(1, problem.rows)),
        wants_vectors_(problem.basis_columns > 0) {
    layout.output(diagonal_);
    if (wants_vectors_) layout.output(matrix_);
  }

  template <class Team>
  WICK_HOST_DEVICE MatrixStatus operator()(Team team, std::byte* scratch) const {
    const MatrixRef<T> a = matrix_.in(scratch);
    const MatrixRef<Real> values = diagonal_.in(scratch);
    const Real largest = largest_entry(team, a, Part::Lower);
    if (!is_finite(largest)) return MatrixStatus::NonFiniteA;
    const Real scale = fn::Binade::apply(largest);
    const Real inverse_scale = 1 / scale;
    for_each_row_part(team, a.rows, a.columns, [&](int row, int first, int end) {
      for (int column = first; column < smaller(end, row + 1); ++column) {
        const T entry = (row == column ? convert<T>(real(a(row, row))) : a(row, column)) * inverse_scale;
        a(row, column) = entry;
        a(column, row) = conj(entry);
      }
    });
    team.sync();

    // Wider types would take so many registers that the QL steps run short of warps.
    if constexpr (Team::has_thread_for_each && is_same<T, float>) {
      tridiagonalise_in_registers(team, a, values, beside_.in(scratch));
      if (wants_vectors_) multiply_reflections_in_registers(team, a);
    } else {
      tridiagonalise(team, scratch);
      if (wants_vectors_) form_basis(team, a, taus_.in(scratch));
    }
    const MatrixRef<T> vectors = a.corner(wants_vectors_ ? a.rows : 0, a.columns);
    const auto spare_row = [&](int row) { return reinterpret_cast<Real*>(&work_.in(scratch)(row, 0)); };
    const SharedBand<T> band{values.data, beside_.in(scratch).data, spare_row(0), spare_row(1), vectors};
    if (!diagonalise(team, band)) return MatrixStatus::NotConverged;
    sort_values(team, values, false, [&](int first, int second) { swap_columns(team, vectors, first, second); });
    for_each(team, 0, values.columns, [&](int index) { values[index] *= scale; });
    return MatrixStatus::Ok;
  }

 private:
  template <class Team>
  WICK_HOST_DEVICE void tridiagonalise(Team team, std::byte* scratch) const {
    const MatrixRef<T> a = matrix_.in(scratch);
    T* const v = &work_.in(scratch)(0, 0);
    T* const w = &work_.in(scratch)(1, 0);
    for (int step = 0; step + 1 < a.rows; ++step) {
      const MatrixRef<T> rest = a.from(step + 1, step + 1);
      const T tau = make_reflector(team, a.from(step + 1, step));
      if (team.rank() == 0) taus_.in(scratch)[step] = tau;
      for_each(team, 0, rest.rows, [&](int row) { v[row] = row == 0 ? convert<T>(1) : rest(row, -1); });
      team.sync();
      // H^H A H = A - v w^H - w v^H, for w = tau A v - |tau|^2 (v^H A v) v / 2.
      Real form = 0;
      for_each(team, 0, rest.rows, [&](int row) {
        T product{};
        for (int column = 0; column < rest.columns; ++column) product = product + rest(row, column) * v[column];
        w[row] = tau * product;
        form += real(conj(v[row]) * product);
      });
      const Real correction = squared(tau) * team.sum(form) / 2;
      for_each(team, 0, rest.rows, [&](int row) { w[row] = w[row] - v[row] * correction; });
      team.sync();
      for_each_row_part(team, rest.rows, rest.columns,
                        [&](int row, int first, int end) { update_row(&rest(row, 0), v, w, row, first, end); });
      team.sync();
    }
    for_each(team, 0, a.rows, [&](int index) {
      diagonal_.in(scratch)[index] = real(a(index, index));
      beside_.in(scratch)[index] = index + 1 < a.rows ? real(a(index + 1, index)) : 0;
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
  WICK_HOST_DEVICE static void form_basis(Team team, MatrixRef<T> a, MatrixRef<T> taus) {
    for (int step = a.rows - 1; step >= 0; --step) {
      for_each(team, step, a.rows,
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
