// What Householder's QR would meet on the diagonal, if it were given orthonormal columns. Those heads decide LAPACK's
// signs. They are the pivots of an elimination without row swaps, in which each pivot is first moved away from 0 by 1.
#pragma once

#include "team.h"

namespace wick::detail::small {

/// Gauss and Jordan's elimination, in place.
template <class T>
struct HeadsRoutine {
  Slot<T> matrix;
  Slot<T> factors;
  Slot<RealPart<T>> heads;

  HeadsRoutine(const SmallProblem& problem, ScratchLayout& layout)
      : matrix(layout.input<T>(problem.rows, problem.rows)),
        factors(layout.slot<T>(1, problem.rows)),
        heads(layout.slot<RealPart<T>>(1, problem.rows)) {
    layout.output(heads);
    layout.output(matrix);
  }

  template <class Team>
  WICK_HOST_DEVICE MatrixStatus operator()(Team team, std::byte* scratch) const {
    const MatrixRef<T> a = matrix.in(scratch);
    const MatrixRef<T> column = factors.in(scratch);
    for (int step = 0; step < a.rows; ++step) {
      for_each(team, 0, a.rows, [&](int row) {
        column[row] = a(row, step);
        a(row, step) = convert<T>(row == step ? 1 : 0);
      });
      team.sync();
      const RealPart<T> head = real(column[step]);
      if (team.rank() == 0) heads.in(scratch)[step] = head;
      const T pivot = column[step] + convert<T>(head < 0 ? -1 : 1);
      for_each(team, 0, a.rows, [&](int index) { a(step, index) = a(step, index) * (conj(pivot) / squared(pivot)); });
      team.sync();
      for_each_entry(team, a, [&](int row, int index) {
        if (row != step) a(row, index) = a(row, index) - column[row] * a(step, index);
      });
    }
    return MatrixStatus::Ok;
  }
};

}  // namespace wick::detail::small
