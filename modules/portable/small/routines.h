// Finds the routine for a job.
#pragma once

#include "core/dispatch.h"
#include "eig.h"
#include "eigh.h"
#include "heads.h"
#include "lstsq.h"
#include "lu_recovery.h"

namespace wick::detail::small {

/// Calls `visitor(routine)` once the routine has laid out its scratch in `layout`.
template <class T, class Visitor>
void visit_routine(const SmallProblem& problem, ScratchLayout& layout, const Visitor& visitor) {
  switch (problem.routine) {
    case Routine::Triangular:
      return visitor(TriangularRoutine<T>(problem, layout));
    case Routine::Cholesky:
      return visitor(CholeskyRoutine<T>(problem, layout));
    case Routine::Qr:
      return visitor(QrRoutine<T>(problem, layout));
    case Routine::Eigh:
      return visitor(EighRoutine<T>(problem, layout));
    case Routine::Eig:
      return visitor(EigRoutine<T>(problem, layout));
    case Routine::Heads:
      if constexpr (is_same<RealPart<T>, double>) visitor(HeadsRoutine<T>(problem, layout));
      return;
    case Routine::Svd:
      return visitor(SvdRoutine<T>(problem, layout));
    case Routine::Lstsq:
      if constexpr (is_same<RealPart<T>, double>) visitor(LstsqRoutine<T>(problem, layout));
      return;
    default:
      return visitor(LuRoutine<T>(problem, layout));
  }
}

inline int scratch_bytes(const SmallProblem& problem, bool has_odd_pitch) {
  ScratchLayout layout(has_odd_pitch);
  visit_dtype(BlasElements{}, problem.dtype,
              [&]<class T>(Tag<T>) { visit_routine<T>(problem, layout, [](const auto&) {}); });
  return layout.scratch_bytes();
}

}  // namespace wick::detail::small
