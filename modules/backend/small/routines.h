// Finds the routine for a job.
#pragma once

#include "../dispatch.h"
#include "eigh.h"
#include "lstsq.h"
#include "lu_recovery.h"

namespace wick::detail::small {

/// Calls `visitor(routine)` once the routine has laid out its room in `plan`.
template <class T, class Visitor>
void visit_routine(const SmallJob& job, Plan& plan, const Visitor& visitor) {
  switch (job.routine) {
    case Routine::Triangular:
      return visitor(TriangularRoutine<T>(job, plan));
    case Routine::Cholesky:
      return visitor(CholeskyRoutine<T>(job, plan));
    case Routine::Qr:
      return visitor(QrRoutine<T>(job, plan));
    case Routine::Eigh:
      return visitor(EighRoutine<T>(job, plan));
    case Routine::Svd:
      return visitor(SvdRoutine<T>(job, plan));
    case Routine::Lstsq:
      if constexpr (is_same<RealPart<T>, double>) visitor(LstsqRoutine<T>(job, plan));
      return;
    default:
      return visitor(LuRoutine<T>(job, plan));
  }
}

inline int room_bytes(const SmallJob& job, bool has_odd_pitch) {
  Plan plan(has_odd_pitch);
  visit_dtype(BlasElements{}, job.dtype, [&]<class T>(Tag<T>) { visit_routine<T>(job, plan, [](const auto&) {}); });
  return plan.room_bytes();
}

}  // namespace wick::detail::small
