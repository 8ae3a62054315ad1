// A block multiplies a tile of queries by tiles of points in turn, with 64 x 64 scores for each warp, and keeps only a
// bit or a maximum of them. Both factors pass through a ring in shared memory. Queries that fit it are loaded once.
#include <cuda_pipeline_primitives.h>

#include "core/dispatch.h"
#include "product/mma.cuh"
#include "runtime/warp.cuh"
#include "scores.h"

namespace wick::detail::cuda {
namespace {

constexpr int stages = 4;
constexpr int warp_lines = 64;
constexpr int row_groups = warp_lines / 16;
constexpr int column_groups = warp_lines / 8;
constexpr int own_rows = 2 * row_groups;

template <int lines>
using Step = uint4[packs_in_step][lines];

/// A block takes a whole tile of points with two columns of warps, or half of it with one. Two of the narrow blocks fit
/// a multiprocessor, so that one multiplies while the other starts or ends a tile. But they fetch the queries twice.
template <int column_warps>
struct Block {
  static constexpr int threads = queries_in_tile / warp_lines * column_warps * warp_threads;
  static constexpr int across = 2 / column_warps;

  struct Ring {
    Step<queries_in_tile> queries[stages];
    Step<column_warps * warp_lines> points[stages];
  };

  static __device__ __forceinline__ int first_row() { return this_warp() / column_warps * warp_lines; }
  static __device__ __forceinline__ int column_in_block() { return this_warp() % column_warps * warp_lines; }
  static __device__ __forceinline__ int column_of_block() { return static_cast<int>(blockIdx.x % across) * warp_lines; }

  template <int lines, int all_lines>
  static __device__ __forceinline__ void fetch(Step<lines>& step, const Step<all_lines>& source, int first_line) {
#pragma unroll
    for (uint32_t first = 0; first < packs_in_step * lines; first += threads) {
      const uint32_t pack = first / lines + (lines < threads ? threadIdx.x / lines : 0);
      const uint32_t line = first % lines + (lines < threads ? threadIdx.x % lines : threadIdx.x);
      __pipeline_memcpy_async(&step[pack][line], &source[pack][first_line + line], sizeof(uint4));
    }
  }
};

using Sums = float[row_groups][column_groups][4];

template <class Own, int lines>
__device__ __forceinline__ void multiply(const Step<queries_in_tile>& queries, const Step<lines>& points, Sums& sums) {
  uint4 columns[column_groups];
#pragma unroll
  for (int group = 0; group < column_groups; ++group)
    columns[group] = mma::load_matrices(points[this_lane() / 8][Own::column_in_block() + 8 * group + this_lane() % 8]);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
#pragma unroll
    for (int group = 0; group < row_groups; ++group) {
      const uint4 rows =
          mma::load_matrices(queries[2 * half + this_lane() / 16][Own::first_row() + 16 * group + this_lane() % 16]);
#pragma unroll
      for (int column = 0; column < column_groups; ++column) {
        const uint4 both = columns[column];
        mma::add_product(sums[group][column], rows, half == 0 ? uint2{both.x, both.y} : uint2{both.z, both.w});
      }
    }
  }
}

/// Results are words of signs, or maxima.
template <class Result, class Own>
__global__ void __launch_bounds__(Own::threads, Own::across) scores_kernel(Scores job, Result* results) {
  constexpr bool keeps_signs = is_same<Result, uint32_t>;
  extern __shared__ uint4 ring_memory[];
  auto& ring = *reinterpret_cast<typename Own::Ring*>(ring_memory);
  const int query_tile = blockIdx.x / Own::across % job.query_tiles;
  const int part = blockIdx.x / Own::across / job.query_tiles;
  const int first_column = Own::column_of_block() + Own::column_in_block();
  const int own_word = first_column / warp_lines * 4 + this_lane() % 4;
  const auto first_tile = static_cast<int>(int64_t{job.panels} * part / job.parts * 2);
  const auto end_tile = static_cast<int>(int64_t{job.panels} * (part + 1) / job.parts * 2);

  const bool queries_stay = job.steps <= stages;
  const auto* const queries =
      reinterpret_cast<const Step<queries_in_tile>*>(job.queries) + int64_t{query_tile} * job.steps;
  const auto* const points =
      reinterpret_cast<const Step<points_in_tile>*>(job.points) + int64_t{first_tile} * job.steps;
  const uint32_t all_steps = (end_tile - first_tile) * job.steps;
  uint32_t fetched = 0;
  int fetched_step = 0;
  const auto fetch_next = [&] {
    if (fetched < all_steps) {
      if (!queries_stay || fetched < job.steps) Own::fetch(ring.queries[fetched % stages], queries[fetched_step], 0);
      Own::fetch(ring.points[fetched % stages], points[fetched], Own::column_of_block());
    }
    __pipeline_commit();
    ++fetched;
    if (++fetched_step == job.steps) fetched_step = 0;
  };
  for (int stage = 1; stage < stages; ++stage) fetch_next();

  const int64_t own_query = int64_t{query_tile} * queries_in_tile + Own::first_row() + this_lane() / 4;
  float query_terms[own_rows];
  Result kept[own_rows];
#pragma unroll
  for (int row = 0; row < own_rows; ++row) {
    query_terms[row] = keeps_signs ? job.query_terms[own_query + 8 * row] : 0;
    kept[row] = bit_cast<Result>(-INFINITY);
  }
  const auto store = [&](int64_t count, int number) {
#pragma unroll
    for (int row = 0; row < own_rows; ++row)
      results[((own_query + 8 * row) * count + number) * words_in_panel + own_word] = kept[row];
  };
  float2 point_terms[column_groups];
  const auto load_point_terms = [&](int64_t tile) {
    const auto* const terms = reinterpret_cast<const float2*>(job.point_terms + tile * points_in_tile + first_column);
#pragma unroll
    for (int group = 0; group < column_groups; ++group) point_terms[group] = terms[4 * group + this_lane() % 4];
  };
  load_point_terms(first_tile);

  uint32_t done = 0;
  for (int tile = first_tile; tile < end_tile; ++tile) {
    Sums sums;
    const auto for_each_score = [&](const auto& action) {
#pragma unroll
      for (int column = 0; column < 2 * column_groups; ++column) {
#pragma unroll
        for (int row = 0; row < own_rows; ++row)
          action(sums[row / 2][column / 2][row % 2 * 2 + column % 2], row, column);
      }
    };
    for_each_score([&](float& score, int row, int column) {
      score = column % 2 == 0 ? point_terms[column / 2].x : point_terms[column / 2].y;
      if constexpr (keeps_signs) score += query_terms[row];
    });
    load_point_terms(min(tile + 1, end_tile - 1));
#pragma unroll 1
    for (int step = 0; step < job.steps; ++step, ++done) {
      __pipeline_wait_prior(stages - 2);
      __syncthreads();
      multiply<Own>(ring.queries[queries_stay ? step : done % stages], ring.points[done % stages], sums);
      fetch_next();
    }
    for_each_score([&](float score, int row, int /*column*/) {
      if constexpr (keeps_signs) {
        kept[row] = __funnelshift_l(__float_as_uint(score), kept[row], 1);
      } else {
        kept[row] = fmaxf(kept[row], score);
      }
    });
    if (keeps_signs && tile % 2 == 1) store(job.panels, tile / 2);
  }
  if constexpr (!keeps_signs) store(job.parts, part);
}

template <class Result>
void write_scores(const Context& context, const Scores& scores, Result* results) {
  visit_type(Types<Block<1>, Block<2>>{}, scores.steps <= stages ? 0 : 1, [&]<class Own>(Tag<Own>) {
    context.launch(scores_kernel<Result, Own>, int64_t{scores.query_tiles} * scores.parts * Own::across, Own::threads,
                   sizeof(typename Own::Ring), scores, results);
  });
}

}  // namespace

void write_signs(const Context& context, const Scores& scores, uint32_t* signs) {
  write_scores(context, scores, signs);
}
void write_maxima(const Context& context, const Scores& scores, float* maxima) {
  write_scores(context, scores, maxima);
}

}  // namespace wick::detail::cuda
