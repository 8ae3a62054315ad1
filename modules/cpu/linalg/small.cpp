// Runs the routines for small matrices, each matrix in one thread.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "backend/linalg.h"
#include "cpu/runtime/parallel.h"
#include "portable/small/routines.h"

namespace wick::detail::cpu {
namespace {

constexpr int largest_scratch = 16 << 10;

int64_t bytes_of(const small::Region& region) { return region.rows * region.columns * region.element_size; }

/// Most regions are too short for a call of memcpy to pay.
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
[[gnu::flatten]] bool run_some(SmallProblem problem, const backend::SolveSmall& job, int64_t begin, int64_t end) {
  if constexpr (order > 0) problem.rows = problem.columns = order;
  if constexpr (solves_one_column)
    problem = {.routine = Routine::Solve, .rows = order, .columns = order, .right_columns = 1};
  small::ScratchLayout layout(false);
  const Work work(problem, layout);
  alignas(64) std::byte scratch[largest_scratch];
  bool all_are_ok = true;
  for (int64_t index = begin; index < end; ++index) {
    const auto source = [&](size_t operand) {
      const Array& input = job.inputs[operand];
      return input.data + index * *input.strides.begin() * layout.inputs()[operand].region.element_size;
    };
    for (size_t operand = 0; operand < layout.inputs().size(); ++operand) {
      const small::Region& region = layout.inputs()[operand].region;
      copy_words(scratch + region.offset, source(operand), bytes_of(region));
    }
    MatrixStatus status = work(small::SingleThread{}, scratch);
    if constexpr (small::MayNeedRecovery<Work>) {
      if (small::needs_recovery(problem.routine, status)) [[unlikely]] {
        status = small::recover_lu<typename Work::Factored, small::SingleThread>(
            status, problem.routine, problem.rows, problem.right_columns, scratch, source(0),
            source(layout.inputs().size() - 1));
      }
    }
    for (size_t operand = 0; operand < layout.outputs().size(); ++operand) {
      const auto& [region, is_integer] = layout.outputs()[operand];
      std::byte* output = job.outputs[operand].data + index * bytes_of(region);
      if (status == MatrixStatus::Ok) {
        copy_words(output, scratch + region.offset, bytes_of(region));
      } else {
        std::fill_n(reinterpret_cast<uint32_t*>(output), bytes_of(region) / 4, is_integer ? 0 : small::nan_word);
      }
    }
    if (job.statuses != nullptr) job.statuses->as<MatrixStatus>()[index] = status;
    all_are_ok &= status == MatrixStatus::Ok;
  }
  return all_are_ok;
}

template <class Work>
auto runner_for(const SmallProblem& problem) {
  // LU of the matrices of geometry is so little work that loops would cost more than it.
  if constexpr (OneOf<Work, small::LuRoutine<float>, small::LuRoutine<double>>) {
    constexpr std::array unrolled{run_some<Work, 1>, run_some<Work, 2>, run_some<Work, 3>, run_some<Work, 4>};
    constexpr std::array for_one_column{run_some<Work, 1, true>, run_some<Work, 2, true>, run_some<Work, 3, true>,
                                        run_some<Work, 4, true>};
    const bool solves_one_column = problem.routine == Routine::Solve && problem.right_columns == 1;
    if (problem.rows == problem.columns && problem.rows <= std::ssize(unrolled)) {
      return (solves_one_column ? for_one_column : unrolled)[problem.rows - 1];
    }
  }
  return &run_some<Work, 0>;
}

/// Above it, LAPACK's vector code repays its overhead. Timed on Zen 2.
int largest_order(const SmallProblem& problem) {
  if (problem.routine == Routine::Svd) return 12;
  if (problem.routine == Routine::Invert || problem.right_columns > 4) return 24;
  return problem.routine == Routine::Eigh ? 32 : small::largest_single_thread_order;
}

bool is_small(const SmallProblem& problem) {
  const int order = std::max(problem.columns, problem.basis_columns);
  return order <= largest_order(problem) && small::scratch_bytes(problem, false) <= largest_scratch;
}

}  // namespace

template <>
void run(const backend::SolveSmall& job) {
  const SmallProblem& problem = job.problem;
  if (!is_small(problem)) return job.decomposition();
  job.write_inputs();
  std::atomic<bool> has_failed = false;
  visit_dtype(BlasElements{}, problem.dtype, [&]<class T>(Tag<T>) {
    small::ScratchLayout layout(false);
    small::visit_routine<T>(problem, layout, [&]<class Work>(const Work&) {
      parallel_for(problem.count, 8 * problem.rows * problem.columns * problem.columns,
                   [&](int64_t begin, int64_t end) {
                     if (!runner_for<Work>(problem)(problem, job, begin, end)) has_failed = true;
                   });
    });
  });
  job.has_failed = job.statuses != nullptr && has_failed;
}

}  // namespace wick::detail::cpu
