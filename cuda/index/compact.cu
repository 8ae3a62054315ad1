// Stream compaction, by CUB's single-pass scan of the mask. Its output iterator writes each position where the running
// count says, so the counts themselves are never stored unless they are wanted.
#include <thrust/iterator/tabulate_output_iterator.h>
#include <cub/device/device_scan.cuh>

#include "backend/index.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

namespace {

/// Writes what `Compact` gives for one element.
struct Compaction {
  const bool* mask;
  int64_t* positions;  ///< of each true element
  int64_t* numbers;    ///< for each element, that of the latest true one; may be null

  Compaction(const Array& mask_array, const Array& position_array, const Array* number_array)
      : mask(mask_array.as<bool>()),
        positions(position_array.as<int64_t>()),
        numbers(number_array != nullptr ? number_array->as<int64_t>() : nullptr) {}

  /// `count` includes the element at `position`.
  WICK_HOST_DEVICE void operator()(int64_t position, int64_t count) const {
    if (mask[position]) positions[count - 1] = position;
    if (numbers != nullptr) numbers[position] = count - 1;
  }
};

/// CUB asks for the size of a value, and Thrust's iterator says that is void.
struct CompactingIterator : thrust::tabulate_output_iterator<Compaction> {
  using value_type = int64_t;
  using thrust::tabulate_output_iterator<Compaction>::tabulate_output_iterator;
};

}  // namespace

template <>
void run(Context& context, const backend::Compact& job) {
  const Compaction compaction(job.mask, job.positions, job.numbers);
  context.run_cub([&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveScanInit(scratch, bytes, compaction.mask, CompactingIterator(compaction),
                                              ::cuda::std::plus<int64_t>{}, int64_t{0}, job.mask.numel(),
                                              context.stream());
  });
}

}  // namespace wick::detail::cuda
