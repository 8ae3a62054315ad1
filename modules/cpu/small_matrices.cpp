// Runs the routines for small matrices, each matrix in one thread.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "backend/small/routines.h"
#include "parallel.h"
#include "primitives.h"

namespace wick::detail::cpu {
namespace {

constexpr int largest_room = 16 << 10;

int64_t bytes_of(const small::Place& place) { return place.rows * place.columns * place.element_size; }

/// Most places are too short for a call of memcpy to pay.
[[gnu::always_inline]] inline void copy_words(std::byte* target, const std::byte* source, int64_t bytes) {
  constexpr int64_t vector = 16;
  int64_t done = 0;
  for (; done + vector <= bytes; done += vector) std::memcpy(target + done, source + done, vector);
  if (bytes & 8) std::memcpy(target + done, source + done, 8);
  if (bytes & 4) std::memcpy(target + bytes - 4, source + bytes - 4, 4);
}

/// Runs some of the matrices, and returns whether all are fine. An `order` above 0 says that they are square and of
/// that size, which lets the compiler unroll the loops.
template <class Work, int order, bool solves_one_column = false>
[[gnu::flatten]] bool run_some(SmallJob job, const SmallArrays& arrays, int64_t begin, int64_t end) {
  if constexpr (order > 0) job.rows = job.columns = order;
  if constexpr (solves_one_column)
    job = {.routine = Routine::Solve, .rows = order, .columns = order, .right_columns = 1};
  small::Plan plan(false);
  const Work work(job, plan);
  alignas(64) std::byte room[largest_room];
  bool all_are_fine = true;
  for (int64_t index = begin; index < end; ++index) {
    const auto source = [&](size_t port) {
      const Array& input = arrays.inputs[port];
      return input.data + index * *input.strides.begin() * plan.inputs()[port].place.element_size;
    };
    for (size_t port = 0; port < plan.inputs().size(); ++port) {
      const small::Place& place = plan.inputs()[port].place;
      copy_words(room + place.offset, source(port), bytes_of(place));
    }
    Verdict verdict = work(small::Alone{}, room);
    if constexpr (small::MayNeedRecovery<Work>) {
      if (small::needs_recovery(job.routine, verdict)) [[unlikely]] {
        verdict = small::recover_lu<typename Work::Factored, small::Alone>(
            verdict, job.routine, job.rows, job.right_columns, room, source(0), source(plan.inputs().size() - 1));
      }
    }
    for (size_t port = 0; port < plan.outputs().size(); ++port) {
      const auto& [place, is_integer] = plan.outputs()[port];
      std::byte* output = arrays.outputs[port].data + index * bytes_of(place);
      if (verdict == Verdict::Fine) {
        copy_words(output, room + place.offset, bytes_of(place));
      } else {
        std::fill_n(reinterpret_cast<uint32_t*>(output), bytes_of(place) / 4, is_integer ? 0 : small::nan_word);
      }
    }
    if (arrays.verdicts != nullptr) arrays.verdicts->as<Verdict>()[index] = verdict;
    all_are_fine &= verdict == Verdict::Fine;
  }
  return all_are_fine;
}

template <class Work>
auto runner_for(const SmallJob& job) {
  // LU of the matrices of geometry is so little work that loops would cost more than it.
  if constexpr (OneOf<Work, small::LuRoutine<float>, small::LuRoutine<double>>) {
    constexpr std::array unrolled{run_some<Work, 1>, run_some<Work, 2>, run_some<Work, 3>, run_some<Work, 4>};
    constexpr std::array for_one_column{run_some<Work, 1, true>, run_some<Work, 2, true>, run_some<Work, 3, true>,
                                        run_some<Work, 4, true>};
    const bool solves_one_column = job.routine == Routine::Solve && job.right_columns == 1;
    if (job.rows == job.columns && job.rows <= std::ssize(unrolled)) {
      return (solves_one_column ? for_one_column : unrolled)[job.rows - 1];
    }
  }
  return &run_some<Work, 0>;
}

}  // namespace

bool is_small(const SmallJob& job) {
  return std::max(job.columns, job.basis_columns) <= small::largest_lone_order &&
         small::room_bytes(job, false) <= largest_room;
}

bool run_small(const SmallJob& job, const SmallArrays& arrays) {
  std::atomic<bool> has_failed = false;
  visit_dtype(BlasElements{}, job.dtype, [&]<class T>(Tag<T>) {
    small::Plan plan(false);
    small::visit_routine<T>(job, plan, [&]<class Work>(const Work&) {
      parallel_for(job.count, 8 * job.rows * job.columns * job.columns, [&](int64_t begin, int64_t end) {
        if (!runner_for<Work>(job)(job, arrays, begin, end)) has_failed = true;
      });
    });
  });
  return arrays.verdicts == nullptr || !has_failed;
}

}  // namespace wick::detail::cpu
