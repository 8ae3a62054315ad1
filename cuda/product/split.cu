// Splits the factors of a float product, and decides whether their halves give it as accurately as floats do. A block
// takes one tile, and two threads share each of its lines.
#include <cuda_fp16.h>

#include <cub/block/block_reduce.cuh>

#include "core/error.h"
#include "gemm.h"
#include "pointwise/pack.cuh"
#include "split.h"

namespace wick::detail::cuda {
namespace {

constexpr int tile_threads = 2 * tile_lines;
constexpr int packs_for_thread = tile_terms / pack_terms / 2;
constexpr int guard_threads = 1024;

/// With fewer lines, splitting the other factor takes as long as it saves.
constexpr int fewest_lines = 256;

/// The halves round some values in their last bit. Only in sums of many terms is that less than float's own errors.
constexpr int fewest_significant_terms = 256;

struct Factor {
  SplitFactor split;
  bool is_left;
  bool has_packs;  ///< whether 16 bytes along a line can be loaded at once
};

/// A thread's values of one line of a tile.
struct LinePart {
  float values[packs_for_thread][pack_terms];
  LineSummary* summary;

  __device__ static int line_in_tile() { return threadIdx.x / 2; }
  __device__ static int pack_in_tile(int pack) { return 2 * pack + threadIdx.x % 2; }

  __device__ __forceinline__ LinePart(const Products& products, const Factor& factor) {
    const uint32_t panel = blockIdx.x / factor.split.steps;
    const int64_t line = int64_t{panel % factor.split.panels} * tile_lines + line_in_tile();
    const Products::Offsets first = products.offsets(panel / factor.split.panels);
    const float* const source =
        factor.is_left ? reinterpret_cast<const float*>(products.a.data) + first.a + line * products.a.row_step()
                       : reinterpret_cast<const float*>(products.b.data) + first.b + line * products.b.column_step();
    const int64_t step = factor.is_left ? products.a.column_step() : products.b.row_step();
    const int64_t terms = line < (factor.is_left ? products.rows : products.columns) ? products.inner : 0;
    const int64_t start = int64_t{blockIdx.x % factor.split.steps} * tile_terms;
    summary = factor.split.lines + int64_t{panel} * tile_lines + line_in_tile();
    if (factor.has_packs && start + tile_terms <= terms) {
#pragma unroll
      for (int index = 0; index < packs_for_thread * pack_terms; index += 4) {
        const auto loaded = *reinterpret_cast<const Pack<float, 4>*>(
            source + start + pack_in_tile(index / pack_terms) * pack_terms + index % pack_terms);
#pragma unroll
        for (int lane = 0; lane < 4; ++lane) values[index / pack_terms][index % pack_terms + lane] = loaded[lane];
      }
    } else {
#pragma unroll
      for (int index = 0; index < packs_for_thread * pack_terms; ++index) {
        const int64_t term = start + pack_in_tile(index / pack_terms) * pack_terms + index % pack_terms;
        values[index / pack_terms][index % pack_terms] = term < terms ? source[term * step] : 0;
      }
    }
  }
};

__global__ void __launch_bounds__(tile_threads)
    largest_kernel(const __grid_constant__ Products products, Factor factor) {
  const LinePart part(products, factor);
  uint32_t largest = 0;
#pragma unroll
  for (int index = 0; index < packs_for_thread * pack_terms; ++index)
    largest = max(largest, __float_as_uint(part.values[index / pack_terms][index % pack_terms]) & 0x7FFFFFFFU);
  largest = max(largest, __shfl_xor_sync(~0U, largest, 1));
  if (threadIdx.x % 2 == 0) atomicMax(&part.summary->largest_bits, largest);
}

__global__ void __launch_bounds__(tile_threads) split_kernel(const __grid_constant__ Products products, Factor factor) {
  const LinePart part(products, factor);
  const float scale = 1 / part.summary->unit();
  const float least_significant = part.summary->largest() * 0x1p-11F;
  SplitTile& tile = factor.split.tiles[blockIdx.x];
  uint32_t significant = 0;
  bool has_fraction = false;
#pragma unroll
  for (int pack = 0; pack < packs_for_thread; ++pack) {
    alignas(uint4) __half high[pack_terms];
    alignas(uint4) __half low[pack_terms];
#pragma unroll
    for (int lane = 0; lane < pack_terms; ++lane) {
      const float value = part.values[pack][lane];
      significant += fabsf(value) > least_significant;
      has_fraction = has_fraction || value != truncf(value);
      high[lane] = __float2half_rn(value * scale);
      low[lane] = __float2half_rn((value * scale - __half2float(high[lane])) * low_scale);
    }
    tile.high[LinePart::pack_in_tile(pack)][LinePart::line_in_tile()] = *reinterpret_cast<const uint4*>(high);
    tile.low[LinePart::pack_in_tile(pack)][LinePart::line_in_tile()] = *reinterpret_cast<const uint4*>(low);
  }
  significant += __shfl_xor_sync(~0U, significant, 1);
  if (threadIdx.x % 2 == 0) atomicAdd(&part.summary->significant, significant);
  if (has_fraction) part.summary->has_fraction = 1;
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

/// A value that underflows in the halves is off by 2^-50 of its line's largest. If an eighth of the terms of a sum have
/// both factors significant, all such errors together are below one rounding of the sum of the terms' magnitudes.
__global__ void __launch_bounds__(guard_threads)
    guard_kernel(const __grid_constant__ Products products, SplitFactor a, SplitFactor b, Verdict* verdict) {
  const int64_t in_a = fewest_significant(a.lines, products.count * a.panels * tile_lines, products.inner);
  const int64_t in_b = fewest_significant(b.lines, products.count * b.panels * tile_lines, products.inner);
  if (threadIdx.x != 0) return;
  const bool is_plain = in_a + in_b - products.inner < max(fewest_significant_terms, products.inner / 8);
  *verdict = is_plain ? Verdict{static_cast<float>(products.alpha), static_cast<float>(products.beta), true}
                      : Verdict{0, 1, false};
}

bool splitting_pays(const Gpu& gpu, const Products& products) {
  for (int dim = 0; dim < products.ndim; ++dim) {
    // A factor that a batch shares would be split once for each product.
    if (products.sizes[dim] > 1 && std::min(products.a.batch_strides[dim], products.b.batch_strides[dim]) == 0)
      return false;
  }
  const int64_t tiles =
      products.count * ceil_div<int64_t>(products.rows, tile_lines) * ceil_div<int64_t>(products.columns, tile_lines);
  return gpu.architecture == 90 && std::min(products.rows, products.columns) >= fewest_lines &&
         products.inner >= 2 * fewest_significant_terms && 2 * tiles >= gpu.multiprocessors;
}

SplitFactor allocate_split(Context& context, const Products& products, int lines) {
  const auto panels = static_cast<int>(ceil_div<int64_t>(lines, tile_lines));
  const auto steps = static_cast<int>(ceil_div<int64_t>(products.inner, tile_terms));
  return {context.scratch<SplitTile>(products.count * panels * steps),
          context.zeros<LineSummary>(products.count * panels * tile_lines), panels, steps};
}

/// All its allocations come before its first write to the product.
void split_and_multiply(Context& context, const Products& products) {
  const SplitFactor a = allocate_split(context, products, products.rows);
  const SplitFactor b = allocate_split(context, products, products.columns);
  const auto has_packs = [](const Products::Operand& operand) {
    return operand.alignment(sizeof(float)) >= sizeof(uint4);
  };
  for (const Factor factor : {Factor{a, true, products.a.row_major && has_packs(products.a)},
                              Factor{b, false, !products.b.row_major && has_packs(products.b)}}) {
    for (const auto kernel : {largest_kernel, split_kernel}) {
      context.launch(kernel, products.count * factor.split.panels * factor.split.steps, tile_threads, 0, products,
                     factor);
    }
  }
  auto* const verdict = context.scratch<Verdict>(1);
  context.launch(guard_kernel, 1, guard_threads, 0, products, a, b, verdict);
  multiply_by_sgemm(context, products, &verdict->alpha, &verdict->beta);
  multiply_halves(context, products, a, b, verdict);
}

}  // namespace

bool multiply_split(const Gpu& gpu, const Products& products) {
  if (!splitting_pays(gpu, products)) return false;
  try {
    Context context(gpu);  // which gives its memory back before the plain product needs it
    split_and_multiply(context, products);
    return true;
  } catch (const OutOfMemory&) {
    return false;
  }
}

}  // namespace wick::detail::cuda
