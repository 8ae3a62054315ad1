// Which batches the kernels for small matrices take, and with how many threads for each matrix.
#include "small.h"

#include <bit>
#include <optional>

#include "backend/small/routines.h"
#include "linalg.h"
#include "pointwise/arguments.h"

namespace wick::detail::cuda {
namespace {

constexpr int largest_room_for_thread = 1100;
constexpr int largest_order_for_few_threads = 4;  ///< above it, a thread is slow unless there are many matrices
constexpr int threads_to_fill_multiprocessor = 32;
constexpr int largest_order = 256;
constexpr int kernels_own_shared_bytes = 2048;

/// Above this order, panels or the vendor's routines are faster than a block for each matrix. Timed on an H100.
int64_t largest_order_for_block(const Gpu& gpu, const SmallJob& job) {
  if (job.routine == Routine::Invert) return job.count < 4 ? 80 : 128;
  if (is_lu(job.routine)) return 128;
  if (job.routine == Routine::Cholesky) return 160;
  if (job.routine == Routine::Eigh) return job.count < gpu.multiprocessors ? 40 : 112;
  // cuSOLVER takes the other routines' matrices one at a time, so each further one favours blocks.
  return std::min<int64_t>(16 + 48 * job.count, largest_order);
}

std::optional<Staffing> choose_staffing(const Gpu& gpu, const SmallJob& job) {
  const int order = std::max(job.columns, job.basis_columns);
  if (order > largest_order_for_block(gpu, job)) return {};
  const int shared_bytes = gpu.shared_memory_limit - kernels_own_shared_bytes;
  const int unpadded = small::room_bytes(job, false);
  const bool is_tiny = order <= largest_unrolled_order && unpadded <= largest_room_for_thread;
  if (is_tiny &&
      (order <= largest_order_for_few_threads || job.count >= threads_to_fill_multiprocessor * gpu.multiprocessors)) {
    // The larger the rooms, the smaller the blocks, so that several share a multiprocessor.
    return Staffing{TeamKind::Thread, unpadded <= 128   ? most_lone_threads
                                      : unpadded <= 256 ? 2 * warp_threads
                                                        : warp_threads};
  }
  const int longer = std::max({order, job.rows, job.right_columns});
  const bool fits = small::room_bytes(job, true) <= shared_bytes;
  if (longer <= warp_threads && 2 * small::room_bytes(job, true) <= shared_bytes) {
    return Staffing{longer <= warp_threads / 2 ? TeamKind::HalfWarp : TeamKind::Warp, warp_threads};
  }
  // cuSOLVER has no batched SVD at these sizes, so a block is faster even with its room in the L2 cache.
  if (!fits && (job.routine != Routine::Svd || job.rows > largest_order)) return {};
  const bool shares_columns = is_lu(job.routine) || job.routine == Routine::Svd;
  const int threads = std::bit_ceil<unsigned>(order) * (shares_columns ? std::max(order / warp_threads, 2) : 1);
  return Staffing{TeamKind::Block, std::clamp<int>(std::bit_floor<unsigned>(threads), warp_threads, most_team_threads),
                  fits};
}

}  // namespace

bool GpuLinearAlgebra::is_small(const SmallJob& job) { return choose_staffing(gpu_, job).has_value(); }

bool GpuLinearAlgebra::run_small(const SmallJob& job, const SmallArrays& arrays) {
  Context context(gpu_);
  for (const Array& input : arrays.inputs) input.memory->note_use();
  const Staffing staffing = choose_staffing(gpu_, job).value();  // NOLINT(bugprone-unchecked-optional-access)
  return context.passes(arrays.verdicts != nullptr, [&](int* has_failed) {
    visit_dtype(BlasElements{}, job.dtype,
                [&]<class T>(Tag<T>) { launch_small<T>(context, job, arrays, staffing, has_failed); });
  });
}

}  // namespace wick::detail::cuda
