// A large matrix of floats times a few vectors, on either side. Memory bounds it. A block takes eight lines of the
// large factor, its threads share their terms, and the L1 cache serves the narrow factor.
#include "kernels.h"
#include "runtime/for_each.cuh"
#include "runtime/warp.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int lines_in_block = 8;
constexpr int widest = 8;
constexpr int most_warps = 8;
constexpr int terms_for_warp = 512;
constexpr int terms_in_flight = 4;
constexpr int64_t fewest_entries = 1 << 22;
constexpr int64_t fewest_lines = 2048;
constexpr int fewest_lines_in_matrix = 256;  ///< so that packing the narrow factor is little work

/// The product, transposed if b is the large factor.
struct Narrow {
  bool is_transposed;
  int lines;
  int vectors;
  int64_t line_step;    ///< of the large factor, whose terms are neighbours
  int64_t term_step;    ///< of the narrow factor
  int64_t vector_step;  ///< likewise

  static Narrow of(const Products& products) {
    const auto& [a, b] = std::tie(products.a, products.b);
    if (products.rows >= products.columns)
      return {false, products.rows, products.columns, a.row_step(), b.row_step(), b.column_step()};
    return {true, products.columns, products.rows, b.column_step(), a.column_step(), a.row_step()};
  }

  struct Factors {
    const float* large;
    const float* vectors;
  };

  __device__ __forceinline__ Factors factors(const Products& products, int64_t number) const {
    const Products::Offsets offsets = products.offsets(number);
    const float* a = reinterpret_cast<const float*>(products.a.data) + offsets.a;
    const float* b = reinterpret_cast<const float*>(products.b.data) + offsets.b;
    return is_transposed ? Factors{b, a} : Factors{a, b};
  }
};

/// Leaves each lane with the sums over the warp of `count / 32` of its totals: those from `lane * count / 32` on.
template <int count>
__device__ __forceinline__ void reduce_and_scatter(float (&totals)[count]) {
#pragma unroll
  for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
    const int half = count / warp_threads * distance;
    const bool keeps_upper = (this_lane() & distance) != 0;
#pragma unroll
    for (int own = 0; own < count / 2; ++own) {
      if (own >= half) break;
      const float given = keeps_upper ? totals[own] : totals[own + half];
      totals[own] = (keeps_upper ? totals[own + half] : totals[own]) + __shfl_xor_sync(all_lanes, given, distance);
    }
  }
}

/// Copies the narrow factors to rows of whole packs, padded with zeros: for a product, a term and a vector.
struct PackVectors {
  Products products;
  Narrow narrow;
  int width;
  float* packed;

  __device__ void operator()(Point point) const {
    const float* term = narrow.factors(products, point.outer).vectors + point.position * narrow.term_step;
    packed[(point.outer * products.inner + point.position) * width + point.inner] =
        point.inner < narrow.vectors ? term[point.inner * narrow.vector_step] : 0;
  }
};

/// `packed` is null if the narrow factors already lie so.
template <int width>
__global__ void __launch_bounds__(most_warps* warp_threads, 2)
    narrow_product_kernel(const __grid_constant__ Products products, const Narrow narrow, const float* packed) {
  constexpr int count = lines_in_block * width;
  __shared__ float of_warps[most_warps][count];
  const uint32_t tiles = ceil_div(narrow.lines, lines_in_block);
  const int64_t number = blockIdx.x / tiles;
  const Narrow::Factors given = narrow.factors(products, number);
  // The last tile overlaps the one before, and stores only its own lines.
  const int first_own = blockIdx.x % tiles * lines_in_block;
  const int first_line = min(first_own, narrow.lines - lines_in_block);
  const float* large = given.large + first_line * narrow.line_step;
  const float* vectors = packed != nullptr ? packed + number * products.inner * width : given.vectors;

  float totals[count] = {};
  const auto add_terms = [&]<int terms>(uint32_t first) {
    float entries[terms][lines_in_block];
#pragma unroll
    for (int own = 0; own < terms * lines_in_block; ++own) {
      const auto [term, line] = int2{own / lines_in_block, own % lines_in_block};
      entries[term][line] = __ldcs(large + line * narrow.line_step + (first + term * blockDim.x));
    }
#pragma unroll
    for (int term = 0; term < terms; ++term) {
      const float* row = vectors + int64_t{first + term * blockDim.x} * width;
      alignas(float4) float factors[width];
#pragma unroll
      for (int vector = 0; vector < width; vector += 4)
        *reinterpret_cast<float4*>(factors + vector) = __ldg(reinterpret_cast<const float4*>(row + vector));
#pragma unroll
      for (int own = 0; own < count; ++own) totals[own] += entries[term][own / width] * factors[own % width];
    }
  };
  uint32_t first = threadIdx.x;
  for (; first + (terms_in_flight - 1) * blockDim.x < products.inner; first += terms_in_flight * blockDim.x)
    add_terms.template operator()<terms_in_flight>(first);
  for (; first < products.inner; first += blockDim.x) add_terms.template operator()<1>(first);

  reduce_and_scatter(totals);
#pragma unroll
  for (int own = 0; own < count / warp_threads; ++own)
    of_warps[this_warp()][this_lane() * (count / warp_threads) + own] = totals[own];
  __syncthreads();
  for (int own = threadIdx.x; own < count; own += blockDim.x) {
    const int line = first_line + own / width;
    const int vector = own % width;
    if (line < first_own || vector >= narrow.vectors) continue;
    float total = 0;
    for (int warp = 0; warp < blockDim.x / warp_threads; ++warp) total += of_warps[warp][own];
    const int64_t row = narrow.is_transposed ? vector : line;
    const int64_t column = narrow.is_transposed ? line : vector;
    float* entry =
        reinterpret_cast<float*>(products.c.data) + (products.offsets(number).c + row * products.c.leading + column);
    *entry = products.with_terms(total, entry, column);
  }
}

}  // namespace

bool is_narrow(const Products& products, DType factors) {
  const Narrow narrow = Narrow::of(products);
  const bool has_neighbouring_terms = (narrow.is_transposed ? products.b.row_step() : products.a.column_step()) == 1;
  const int64_t lines = products.count * narrow.lines;
  return factors == DType::Float32 && has_neighbouring_terms && narrow.vectors >= 2 && narrow.vectors <= widest &&
         narrow.lines >= fewest_lines_in_matrix && products.inner >= terms_for_warp && lines >= fewest_lines &&
         lines * products.inner >= fewest_entries;
}

void multiply_narrow(Context& context, const Products& products) {
  const Narrow narrow = Narrow::of(products);
  const int width = narrow.vectors <= 4 ? 4 : widest;
  float* packed = nullptr;
  if (narrow.vectors != width || narrow.vector_step != 1 || narrow.term_step != width ||
      (narrow.is_transposed ? products.a : products.b).alignment(sizeof(float)) < sizeof(float4)) {
    packed = context.scratch<float>(products.count * products.inner * width);
    for_each_point(context, {products.count, products.inner, width}, PackVectors{products, narrow, width, packed});
  }
  const int warps = std::min(products.inner / terms_for_warp, most_warps);
  context.launch(width == 4 ? narrow_product_kernel<4> : narrow_product_kernel<widest>,
                 products.count * ceil_div(narrow.lines, lines_in_block), warps * warp_threads, 0, products, narrow,
                 packed);
}

}  // namespace wick::detail::cuda
