// Attention on Hopper's tensor cores, which read the keys and values from shared memory themselves.
#include "attention.cuh"
#include "wgmma.cuh"

namespace wick::detail::cuda {
namespace attention {
namespace {

struct WarpgroupCores {
  __device__ __forceinline__ static void publish() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

  template <class T, int panels>
  __device__ __forceinline__ static void score(Sums& scores, const Factor (&queries)[panels], Panel (&keys)[panels]) {
    const uint64_t first = wgmma::swizzled_descriptor(keys);
    wgmma::fence();
#pragma unroll
    for (int pack = 0; pack < 8 * panels; pack += 2) {
      wgmma::multiply<T, false>(scores, queries[pack / 8][pack % 8 / 2], first + offset_of(pack / 8, 0, pack % 8),
                                pack > 0);
    }
    wgmma::commit();
  }

  template <class T, int panels>
  __device__ __forceinline__ static void add_values(Sums (&sums)[panels], const Factor& weights,
                                                    Panel (&values)[panels]) {
    const uint64_t first = wgmma::swizzled_descriptor(values);
    wgmma::fence();
#pragma unroll
    for (int key = 0; key < step_keys; key += 16) {
#pragma unroll
      for (int panel = 0; panel < panels; ++panel)
        wgmma::multiply<T, true>(sums[panel], weights[key / 16], first + offset_of(panel, key, 0), true);
    }
    wgmma::commit();
  }

  template <int pending>
  __device__ __forceinline__ static void finish(Sums& sums) {
    wgmma::wait<pending>();
    wgmma::pin(sums);
  }

 private:
  /// In a descriptor's units, which are packs.
  __device__ __forceinline__ static int offset_of(int panel, int row, int pack) {
    return (panel * step_keys + row) * 8 + pack;
  }
};

}  // namespace
}  // namespace attention

void attend_by_warpgroups(const Context& context, const AttentionPlan& plan, DType dtype) {
  attention::launch<attention::WarpgroupCores>(context, plan, dtype);
}

}  // namespace wick::detail::cuda
