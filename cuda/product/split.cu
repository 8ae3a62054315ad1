// Splits the factors of a float product. A block takes one tile, and two threads share each of its lines.
#include <cuda_fp16.h>

#include "core/error.h"
#include "pointwise/pack.cuh"
#include "split_sums.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int tile_threads = 2 * tile_lines;
constexpr int packs_for_thread = tile_terms / pack_terms / 2;

/// With fewer lines, splitting the other factor takes as long as it saves.
constexpr int fewest_lines = 256;

struct Factor {
  SplitFactor split;
  bool has_packs;  ///< whether 16 bytes along a line can be loaded at once
};

/// The blocks take the tiles of a, and then those of b.
struct Factors {
  Products products;
  Factor a;
  Factor b;
  uint32_t tiles_of_a;
};

/// A thread's values of one line of a tile.
struct LinePart {
  float values[packs_for_thread][pack_terms];
  LineSummary* summary;
  SplitTile* tile;
  uint64_t* masks;

  __device__ static int line_in_tile() { return threadIdx.x / 2; }
  __device__ static int pack_in_tile(int pack) { return 2 * pack + threadIdx.x % 2; }

  __device__ __forceinline__ explicit LinePart(const Factors& factors) {
    const Products& products = factors.products;
    const bool is_left = blockIdx.x < factors.tiles_of_a;
    const Factor& factor = is_left ? factors.a : factors.b;
    const int64_t step = is_left ? products.a.column_step() : products.b.row_step();
    // Neighbouring blocks follow the factor through memory.
    const uint32_t block = blockIdx.x - (is_left ? 0 : factors.tiles_of_a);
    const uint32_t in_matrix = block % (factor.split.panels * factor.split.steps);
    const uint32_t number = step == 1 ? block
                                      : block - in_matrix + in_matrix % factor.split.panels * factor.split.steps +
                                            in_matrix / factor.split.panels;
    tile = factor.split.tiles + number;
    masks = factor.split.masks + int64_t{number} * tile_lines;
    const uint32_t panel = number / factor.split.steps;
    const int64_t line = int64_t{panel % factor.split.panels} * tile_lines + line_in_tile();
    const Products::Offsets first = products.offsets(panel / factor.split.panels);
    const float* const source =
        is_left ? reinterpret_cast<const float*>(products.a.data) + first.a + line * products.a.row_step()
                : reinterpret_cast<const float*>(products.b.data) + first.b + line * products.b.column_step();
    const int64_t terms = line < (is_left ? products.rows : products.columns) ? products.inner : 0;
    const int64_t start = int64_t{number % factor.split.steps} * tile_terms;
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

__global__ void __launch_bounds__(tile_threads) largest_kernel(const __grid_constant__ Factors factors) {
  const LinePart part(factors);
  uint32_t largest = 0;
#pragma unroll
  for (int index = 0; index < packs_for_thread * pack_terms; ++index)
    largest = max(largest, __float_as_uint(part.values[index / pack_terms][index % pack_terms]) & 0x7FFFFFFFU);
  largest = max(largest, __shfl_xor_sync(~0U, largest, 1));
  if (threadIdx.x % 2 == 0) atomicMax(&part.summary->largest_bits, largest);
}

__global__ void __launch_bounds__(tile_threads) split_kernel(const __grid_constant__ Factors factors) {
  const LinePart part(factors);
  const LineSummary line = *part.summary;
  const float scale = 1 / line.unit();
  const float least_significant = line.largest() * 0x1p-11F;
  SplitTile& tile = *part.tile;
  uint32_t mask = 0;
  bool has_fraction = false;
#pragma unroll
  for (int pack = 0; pack < packs_for_thread; ++pack) {
    alignas(uint4) __half high[pack_terms];
    alignas(uint4) __half low[pack_terms];
#pragma unroll
    for (int lane = 0; lane < pack_terms; ++lane) {
      const float value = part.values[pack][lane];
      if (fabsf(value) > least_significant) mask |= 1U << (pack * pack_terms + lane);
      has_fraction = has_fraction || value != truncf(value);
      high[lane] = __float2half_rn(value * scale);
      low[lane] = __float2half_rn((value * scale - __half2float(high[lane])) * low_scale);
    }
    tile.high[LinePart::pack_in_tile(pack)][LinePart::line_in_tile()] = *reinterpret_cast<const uint4*>(high);
    tile.low[LinePart::pack_in_tile(pack)][LinePart::line_in_tile()] = *reinterpret_cast<const uint4*>(low);
  }
  reinterpret_cast<uint32_t*>(part.masks)[threadIdx.x] = mask;
  const uint32_t significant = __popc(mask) + __shfl_xor_sync(~0U, __popc(mask), 1);
  if (threadIdx.x % 2 == 0) atomicAdd(&part.summary->significant, significant);
  if (has_fraction && line.has_fraction == 0) part.summary->has_fraction = 1;
}

/// A block has four sums of each thread that made a tile.
__global__ void __launch_bounds__(sum_threads) join_slices_kernel(const __grid_constant__ SplitProducts job) {
  if (*job.is_refused) return;
  const uint32_t tile = blockIdx.x / (Accumulator::size / 4);
  const int group = blockIdx.x % (Accumulator::size / 4);
  float sums[4] = {};
#pragma unroll 4
  for (uint32_t slice = 0; slice < job.slices; ++slice)
    add_four(sums, job.earlier[tile * job.slices + slice][group][threadIdx.x]);
  store(job, job.whole_tiles + tile, sums, 4 * group);
}

bool splitting_pays(const Gpu& gpu, const Products& products) {
  for (int dim = 0; dim < products.ndim; ++dim) {
    // A factor that a batch shares would be split once for each product.
    if (products.sizes[dim] > 1 && std::min(products.a.batch_strides[dim], products.b.batch_strides[dim]) == 0)
      return false;
  }
  const int64_t tiles =
      products.count * ceil_div<int64_t>(products.rows, tile_lines) * ceil_div<int64_t>(products.columns, tile_lines);
  // Where doubles are slow, three products of halves are hardly faster than one of floats.
  return gpu.has_half_cores && gpu.has_fast_doubles && std::min(products.rows, products.columns) >= fewest_lines &&
         products.inner >= 2 * fewest_significant_terms && 3 * tiles >= gpu.multiprocessors;
}

/// Whether b is the transpose of a, so that the product is symmetric.
bool is_gram(const Products& products) {
  const Products::Operand& a = products.a;
  const Products::Operand& b = products.b;
  return a.data == b.data && products.rows == products.columns && a.row_major != b.row_major &&
         a.leading == b.leading && std::ranges::equal(a.batch_strides, b.batch_strides);
}

/// All its allocations come before its first write to the product.
void split_and_multiply(Context& context, const Products& products) {
  const TileGrid tiles(products, tile_lines, tile_lines, is_gram(products));
  const auto steps = static_cast<int>(ceil_div<int64_t>(products.inner, tile_terms));
  const int64_t a_panels = products.count * tiles.a_panels;
  const int64_t b_start = tiles.is_lower ? 0 : a_panels;
  const int64_t panels = b_start + products.count * tiles.b_panels;
  const SplitFactor a{context.scratch<SplitTile>(panels * steps),
                      context.scratch<uint64_t>(panels * steps * tile_lines),
                      context.zeros<LineSummary>(panels * tile_lines), static_cast<int>(tiles.a_panels), steps};
  const SplitFactor b{a.tiles + b_start * steps, a.masks + b_start * steps * tile_lines, a.lines + b_start * tile_lines,
                      static_cast<int>(tiles.b_panels), steps};
  const auto has_packs = [](const Products::Operand& operand) {
    return operand.alignment(sizeof(float)) >= sizeof(uint4);
  };
  const Factors factors{products,
                        {a, products.a.row_major && has_packs(products.a)},
                        {b, !products.b.row_major && has_packs(products.b)},
                        static_cast<uint32_t>(a_panels * steps)};
  for (const auto kernel : {largest_kernel, split_kernel})
    context.launch(kernel, panels * steps, tile_threads, 0, factors);
  const bool* const is_refused = guard_split(context, products, a, b);
  const auto multiprocessors = static_cast<uint32_t>(context.gpu().multiprocessors);
  const uint32_t last_wave = (tiles.count - 1) % multiprocessors + 1;
  const auto slices = std::clamp<uint32_t>(steps / steps_in_part, 1, multiprocessors / last_wave);
  const uint32_t blocks = std::min(tiles.count * slices, multiprocessors);
  auto* const earlier = steps > steps_in_part ? context.scratch<SplitProducts::EarlierParts>(blocks) : nullptr;
  const SplitProducts job{products, a,       b,         tiles, blocks, tiles.count - (slices > 1 ? last_wave : 0),
                          slices,   earlier, is_refused};
  (context.gpu().has_warpgroups ? multiply_by_warpgroups : multiply_by_warps)(context, job);
  if (slices > 1) context.launch(join_slices_kernel, last_wave * Accumulator::size / 4, sum_threads, 0, job);
  multiply_widened(context, products, is_refused);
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
