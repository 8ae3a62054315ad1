// Decides on the GPU whether halves can stand for the factors. A value that underflows in them is off by 2^-50 of its
// line's largest. If an eighth of the terms of a sum have both factors significant, all such errors together are below
// one rounding of the sum of the terms' magnitudes.
#include <cub/block/block_reduce.cuh>

#include "split.h"

namespace wick::detail::cuda {
namespace {

constexpr int guard_threads = 1024;

/// A thread counts for so many rows and as many columns.
constexpr int own_lines = 8;
constexpr int threads_across = tile_lines / own_lines;

struct Verdict {
  bool is_refused;
  bool is_in_doubt;  ///< as the counts of whole lines do not show that each sum has enough
};

__device__ __forceinline__ int needed_terms(const Products& products) {
  return max(fewest_significant_terms, products.inner / 8);
}

/// The least count of significant values in any line that is not zero, for thread 0. A line that halves cannot stand
/// for has none.
__device__ uint32_t fewest_significant(const LineSummary* lines, int64_t count, uint32_t terms) {
  uint32_t fewest = terms;
#pragma unroll 4
  for (int64_t index = threadIdx.x; index < count; index += guard_threads) {
    const LineSummary line = lines[index];
    const bool is_in_range = line.largest() >= LineSummary::least && line.largest() <= LineSummary::most;
    // Sums of whole numbers may be exact in floats, and are so in halves only if the low ones are zero.
    const bool may_be_exact = line.has_fraction == 0 && line.largest() > 0x1p11F && line.largest() <= 0x1p24F;
    if (line.largest_bits != 0) fewest = min(fewest, is_in_range && !may_be_exact ? line.significant : 0);
  }
  __syncthreads();  // an earlier reduction may still use the shared memory
  return cub::BlockReduce<uint32_t, guard_threads>().Reduce(fewest, ::cuda::minimum{});
}

__global__ void __launch_bounds__(guard_threads) guard_kernel(const __grid_constant__ Products products, SplitFactor a,
                                                              SplitFactor b, bool may_count, Verdict* verdict) {
  const int64_t in_a = fewest_significant(a.lines, products.count * a.panels * tile_lines, products.inner);
  const int64_t in_b = fewest_significant(b.lines, products.count * b.panels * tile_lines, products.inner);
  if (threadIdx.x != 0) return;
  const bool is_certain = in_a + in_b - products.inner >= needed_terms(products);
  const bool is_in_doubt = may_count && !is_certain && in_a * in_b / products.inner >= needed_terms(products);
  *verdict = {!is_certain && !is_in_doubt, is_in_doubt};
}

/// Counts the significant terms of each sum, until it has enough.
__global__ void __launch_bounds__(threads_across* threads_across)
    count_terms_kernel(const __grid_constant__ Products products, SplitFactor a, SplitFactor b, TileGrid tiles,
                       volatile Verdict* verdict) {
  if (!verdict->is_in_doubt) return;
  const int row = threadIdx.x / threads_across;
  const int column = threadIdx.x % threads_across;
  for (uint32_t number = blockIdx.x; number < tiles.count && !verdict->is_refused; number += gridDim.x) {
    const TileGrid::Place place = tiles.place(number);
    const int64_t a_start = (int64_t{place.matrix} * a.panels + place.a_panel) * tile_lines;
    const int64_t b_start = (int64_t{place.matrix} * b.panels + place.b_panel) * tile_lines;
    int lacking[own_lines * own_lines];
#pragma unroll
    for (int index = 0; index < own_lines * own_lines; ++index) {
      const bool is_zero = a.lines[a_start + row + index / own_lines * threads_across].largest_bits == 0 ||
                           b.lines[b_start + column + index % own_lines * threads_across].largest_bits == 0;
      lacking[index] = is_zero ? 0 : needed_terms(products);
    }
    const uint64_t* rows = a.masks + a_start * a.steps + row;
    const uint64_t* columns = b.masks + b_start * b.steps + column;
    int most = 1;
    for (int step = 0; step < a.steps && most > 0; ++step, rows += tile_lines, columns += tile_lines) {
      most = 0;
#pragma unroll
      for (int index = 0; index < own_lines * own_lines; ++index) {
        lacking[index] -=
            __popcll(rows[index / own_lines * threads_across] & columns[index % own_lines * threads_across]);
        most = max(most, lacking[index]);
      }
    }
    if (most > 0) verdict->is_refused = true;
  }
}

}  // namespace

const bool* guard_split(Context& context, const Products& products, const SplitFactor& a, const SplitFactor& b) {
  auto* const verdict = context.scratch<Verdict>(1);
  const TileGrid tiles(products, tile_lines, tile_lines);
  // cuBLAS takes the sums of fewer tiles in parts, and where most terms are zero, halves would be less accurate.
  const bool may_count = tiles.count >= context.gpu().multiprocessors;
  context.launch(guard_kernel, 1, guard_threads, 0, products, a, b, may_count, verdict);
  if (!may_count) return &verdict->is_refused;
  context.launch(count_terms_kernel, std::min<int64_t>(tiles.count, 2 * context.gpu().multiprocessors),
                 threads_across * threads_across, 0, products, a, b, tiles, verdict);
  return &verdict->is_refused;
}

}  // namespace wick::detail::cuda
