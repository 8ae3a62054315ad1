// Which batches the kernels for small matrices take, and with how many threads for each matrix.
#include "small.h"

#include <bit>
#include <optional>

#include "backend/linalg.h"
#include "pointwise/arguments.h"
#include "portable/small/routines.h"
#include "tiles.h"

namespace wick::detail::cuda {
namespace {

constexpr int largest_scratch_for_thread = 1100;
constexpr int largest_order_for_few_threads = 4;  ///< above it, a thread is slow unless there are many matrices
constexpr int threads_to_fill_multiprocessor = 32;
constexpr int largest_order = 256;
constexpr int kernels_own_shared_bytes = 2048;

/// Above this order, panels or the vendor's routines are faster than a block for each matrix. Timed on an H100.
int64_t largest_order_for_block(const Gpu& gpu, const SmallProblem& problem) {
  if (problem.routine == Routine::Invert) return problem.count < 4 ? 80 : 128;
  if (is_lu(problem.routine)) return 128;
  if (problem.routine == Routine::Cholesky) {
    if (!suits_tiles(gpu, problem.dtype)) return 160;
    return problem.count > 2 * gpu.multiprocessors ? 96 : 32;
  }
  if (problem.has_guarded_method && gpu.has_fast_doubles) return problem.count < 16 ? 64 : 96;
  if (problem.routine == Routine::Eigh) return problem.count < gpu.multiprocessors ? 96 : 112;
  if (problem.routine == Routine::Heads) return 64;
  // cuSOLVER takes the other routines' matrices one at a time, so each further one favours blocks.
  return std::min<int64_t>(16 + 48 * problem.count, largest_order);
}

/// More threads finish a matrix sooner, and fewer finish a batch that fills the GPU sooner.
int threads_for_column(const Gpu& gpu, const SmallProblem& problem, int order) {
  const Routine routine = problem.routine;
  const bool is_few = problem.count <= gpu.multiprocessors;
  if (is_few && (routine == Routine::Svd || routine == Routine::Qr || routine == Routine::Lstsq))
    return routine == Routine::Svd ? 16 : 8;
  if (is_few && routine == Routine::Eigh) return 4;
  if (is_lu(routine) || routine == Routine::Svd || routine == Routine::Heads) return std::max(order / warp_threads, 2);
  if (routine == Routine::Lstsq) return problem.rows >= 2 * warp_threads ? 2 : 1;
  return routine == Routine::Qr && order > 64 ? 4 : 1;
}

std::optional<LaunchConfig> choose_config(const Gpu& gpu, const SmallProblem& problem) {
  const int order = std::max(problem.columns, problem.basis_columns);
  if (order > largest_order_for_block(gpu, problem)) return {};
  const int shared_bytes = gpu.shared_memory_limit - kernels_own_shared_bytes;
  const int unpadded = small::scratch_bytes(problem, false);
  const bool is_tiny = order <= largest_unrolled_order && unpadded <= largest_scratch_for_thread;
  if (is_tiny && (order <= largest_order_for_few_threads ||
                  problem.count >= threads_to_fill_multiprocessor * gpu.multiprocessors)) {
    // The more scratch a matrix needs, the smaller the blocks, so that several share a multiprocessor.
    return LaunchConfig{TeamKind::Thread, unpadded <= 128   ? most_single_threads
                                          : unpadded <= 256 ? 2 * warp_threads
                                                            : warp_threads};
  }
  const int longer = std::max({order, problem.rows, problem.right_columns});
  const bool fits = small::scratch_bytes(problem, true) <= shared_bytes;
  const bool needs_block = problem.routine == Routine::Svd && problem.count <= gpu.multiprocessors;
  if (!needs_block && longer <= warp_threads && 2 * small::scratch_bytes(problem, true) <= shared_bytes) {
    return LaunchConfig{longer <= warp_threads / 2 ? TeamKind::HalfWarp : TeamKind::Warp, warp_threads};
  }
  // cuSOLVER has no batched SVD at these sizes, so a block is faster even with its scratch in the L2 cache.
  if (!fits && (problem.routine != Routine::Svd || problem.rows > largest_order)) return {};
  const int threads = std::bit_ceil<unsigned>(order) * threads_for_column(gpu, problem, order);
  return LaunchConfig{TeamKind::Block,
                      std::clamp<int>(std::bit_floor<unsigned>(threads), warp_threads, most_team_threads), fits};
}

}  // namespace

template <>
void run(Context& context, const backend::SolveSmall& job) {
  const std::optional<LaunchConfig> config = choose_config(context.gpu(), job.problem);
  if (!config) return job.decomposition();
  job.write_inputs();
  job.has_failed = !context.launch_checked(job.statuses != nullptr, [&](int* has_failed) {
    visit_dtype(BlasElements{}, job.problem.dtype,
                [&]<class T>(Tag<T>) { launch_small<T>(context, job, *config, has_failed); });
  });
}

}  // namespace wick::detail::cuda
