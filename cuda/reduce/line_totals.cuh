// Combines the totals of a line's threads: by shuffles, through shared memory, and between blocks through that of a
// cluster or through global memory. Only the layout decides the tree, so the bits repeat.
#pragma once

#include "line_layout.h"
#include "values.cuh"

namespace wick::detail::cuda {

/// What the lane holds whose number differs in these bits.
template <class T>
__device__ __forceinline__ T held_by_partner(int bits, T value) {
  auto words = bit_cast<Words<T>>(value);
#pragma unroll
  for (uint32_t& word : words.items) word = __shfl_xor_sync(~0U, word, bits);
  return bit_cast<T>(words);
}

template <LineLayout layout>
class LineTotals {
 public:
  __device__ __forceinline__ explicit LineTotals(const ReducePlan& plan) : plan_(plan) {}

  /// Gives the line's total to each of its threads. All threads of its blocks must call this.
  template <class Reducer, int step, class Total>
  __device__ __forceinline__ Total combine(Total total) {
    static_assert(sizeof(Total) <= largest_total);
    total = within_block<Reducer>(total);
    if constexpr (layout.spans_grid) {
      return across_grid<Reducer>(total);
    } else if constexpr (layout.blocks > 1) {
      return across_cluster<Reducer, step>(total);
    } else {
      return total;
    }
  }

  /// A block must stay while others may read its shared memory.
  __device__ __forceinline__ static void leave() {
    if constexpr (layout.blocks > 1 && !layout.spans_grid)
      asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  }

 private:
  static constexpr int slots = layout.slots;
  static constexpr int span = layout.workers * slots;

  /// Over the lanes whose numbers differ in the bits from `nearest` to below `end`.
  template <class Reducer, class Total>
  __device__ __forceinline__ static Total across_lanes(Total total, int nearest, int end) {
#pragma unroll
    for (int distance = nearest; distance < end; distance *= 2)
      total = Reducer::combine(total, held_by_partner(distance, total));
    return total;
  }

  /// All reductions share it.
  __device__ __forceinline__ static void* totals_of_warps() {
    __shared__ uint64_t words[layout.threads() / warp_threads * slots * largest_total / sizeof(uint64_t)];
    return words;
  }

  template <class Reducer, class Total>
  __device__ __forceinline__ static Total within_block(Total total) {
    total = across_lanes<Reducer>(total, slots, span < warp_threads ? span : warp_threads);
    if constexpr (span > warp_threads) {
      constexpr int warps = span / warp_threads;
      constexpr int readers = warp_threads / slots < warps ? warp_threads / slots : warps;
      const int warp = threadIdx.x / warp_threads;
      const int lane = threadIdx.x % warp_threads;
      auto* totals = static_cast<Total*>(totals_of_warps());
      if (lane < slots) totals[warp * slots + lane] = total;
      __syncthreads();
      const Total* own = totals + (warp & -warps) * slots + lane % (readers * slots);
      total = own[0];
#pragma unroll
      for (int next = readers; next < warps; next += readers) total = Reducer::combine(total, own[next * slots]);
      __syncthreads();
      total = across_lanes<Reducer>(total, slots, readers * slots);
    }
    return total;
  }

  template <class Reducer, int step, class Total>
  __device__ __forceinline__ static Total across_cluster(Total total) {
    __shared__ Total of_block;
    if (threadIdx.x == 0) of_block = total;
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    const Total* of_other = nullptr;
    asm volatile("mapa.u64 %0, %1, %2;" : "=l"(of_other) : "l"(&of_block), "r"(threadIdx.x % layout.blocks));
    return across_lanes<Reducer>(*of_other, 1, layout.blocks);
  }

  /// No block gets two reductions ahead of another, so a half is read by all before it is written again.
  template <class Reducer, class Total>
  __device__ __forceinline__ Total across_grid(Total total) {
    constexpr int blocks = layout.blocks;
    auto& meeting = static_cast<GridTotals*>(plan_.totals)[blockIdx.x / blocks];
    volatile uint32_t (&half)[largest_total / 4][GridTotals::most_blocks] = meeting.words[round_ % 2];
    constexpr int count = sizeof(Total) / 4;
    auto words = bit_cast<Words<Total>>(total);
    ++round_;
    if (threadIdx.x == 0) {
#pragma unroll
      for (int word = 0; word < count; ++word) half[word][blockIdx.x % blocks] = words.items[word];
      asm volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(&meeting.arrivals) : "memory");
      for (uint32_t arrivals = 0; true;) {
        asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(arrivals) : "l"(&meeting.arrivals) : "memory");
        if (static_cast<int32_t>(arrivals - round_ * blocks) >= 0) break;
      }
    }
    __syncthreads();
#pragma unroll
    for (int word = 0; word < count; ++word) words.items[word] = half[word][threadIdx.x % blocks];
    total = bit_cast<Total>(words);
    if constexpr (blocks <= warp_threads) return across_lanes<Reducer>(total, 1, blocks);
    return within_block<Reducer>(threadIdx.x < blocks ? total : Reducer::identity());
  }

  const ReducePlan& plan_;
  uint32_t round_ = 0;  ///< the reductions that have met in global memory
};

}  // namespace wick::detail::cuda
