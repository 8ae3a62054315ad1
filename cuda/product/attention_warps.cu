// Attention on tensor cores that each warp drives alone, as an A100's.
#include "attention.cuh"
#include "mma.cuh"

namespace wick::detail::cuda {
namespace attention {
namespace {

struct WarpCores {
  __device__ __forceinline__ static void publish() {}

  template <int pending>
  __device__ __forceinline__ static void finish(Sums& /*sums*/) {}

  template <class T, int panels>
  __device__ __forceinline__ static void score(Sums& scores, const Factor (&queries)[panels], Panel (&keys)[panels]) {
#pragma unroll
    for (float& score : scores) score = 0;
#pragma unroll
    for (int pack = 0; pack < 8 * panels; pack += 4) {
      const uint4* rows = &queries[pack / 8][pack % 8 / 2];
#pragma unroll
      for (int key = 0; key < step_keys; key += 8) {
        const uint4 columns = mma::load_matrices(keys[pack / 8].at(key + this_lane() % 8, pack % 8 + this_lane() / 8));
        mma::add_product<T>(scores + key / 2, rows[0], {columns.x, columns.y});
        mma::add_product<T>(scores + key / 2, rows[1], {columns.z, columns.w});
      }
    }
  }

  template <class T, int panels>
  __device__ __forceinline__ static void add_values(Sums (&sums)[panels], const Factor& weights,
                                                    Panel (&values)[panels]) {
#pragma unroll
    for (int key = 0; key < step_keys; key += 16) {
#pragma unroll
      for (int pack = 0; pack < 8 * panels; pack += 2) {
        const uint4 columns =
            mma::load_transposed_matrices(values[pack / 8].at(key + this_lane() % 16, pack % 8 + this_lane() / 16));
        float* own = sums[pack / 8] + pack % 8 * 4;
        mma::add_product<T>(own, weights[key / 16], {columns.x, columns.y});
        mma::add_product<T>(own + 4, weights[key / 16], {columns.z, columns.w});
      }
    }
  }
};

}  // namespace
}  // namespace attention

void attend_by_warps(const Context& context, const AttentionPlan& plan, DType dtype) {
  attention::launch<attention::WarpCores>(context, plan, dtype);
}

}  // namespace wick::detail::cuda
