// Programs with reductions, on lines that fit their threads' registers. Each thread holds its share of every value that
// varies along the line, so an input is read once. Totals are combined by shuffles, through shared memory, and for the
// longest lines through that of a thread-block cluster, in a tree that only the shape decides.
#pragma once

#include "values.cuh"

namespace wick::detail::cuda {

/// One thread's share of a line: up to `packs` packs of `width` elements. The line has `workers` threads in each of
/// `blocks` blocks, and those lie `slots` threads apart, so that neighbouring threads can have neighbouring lines.
template <int width, int packs, int workers, int slots, int blocks, int operand_count>
class LineShare {
 public:
  static constexpr int size = packs * width;
  static constexpr int threads = workers * slots > block_threads ? workers* slots : block_threads;
  using Operands = Prefix<ReduceOperand, operand_count>;

  __device__ __forceinline__ LineShare(const ReducePlan& plan, const Operands& operands)
      : plan_(plan),
        operands_(operands),
        line_((int64_t{blockIdx.x / blocks} * (threads / span) + threadIdx.x / span) * slots + threadIdx.x % slots),
        length_(line_ < plan.lines ? static_cast<int>(plan.length) : 0),
        first_(static_cast<int>((blockIdx.x % blocks * workers + threadIdx.x / slots % workers) * width)) {}

  /// Elements past the end are zero.
  template <class T>
  __device__ __forceinline__ void load(int operand, T (&values)[size]) const {
    const T* start = start_of<T>(operand);
#pragma unroll
    for (int pack = 0; pack < packs; ++pack) {
      Pack<T, width> loaded{};
      if (exists(pack)) loaded = *reinterpret_cast<const Pack<T, width>*>(start + offset(operand, pack));
#pragma unroll
      for (int lane = 0; lane < width; ++lane) values[pack * width + lane] = loaded[lane];
    }
  }

  template <class T>
  __device__ __forceinline__ void load(int operand, T& value) const {
    value = length_ > 0 ? load_element(start_of<T>(operand)) : T{};
  }

  template <class T>
  __device__ __forceinline__ void store(int operand, const T (&values)[size]) const {
    T* start = start_of<T>(operand);
#pragma unroll
    for (int pack = 0; pack < packs; ++pack) {
      Pack<T, width> stored{};
#pragma unroll
      for (int lane = 0; lane < width; ++lane) stored.set(lane, values[pack * width + lane]);
      if (exists(pack)) *reinterpret_cast<Pack<T, width>*>(start + offset(operand, pack)) = stored;
    }
  }

  template <class T>
  __device__ __forceinline__ void store(int operand, const T& value) const {
    if (length_ > 0 && first_ == 0) store_element(start_of<T>(operand), value);
  }

  /// Gives the result to all of the line's threads. The whole cluster must call this. `step` tells the calls apart.
  template <class Reducer, int step, class T>
  __device__ __forceinline__ auto reduce(const T (&values)[size], const Epilogue& epilogue) const {
    auto total = Reducer::identity();
#pragma unroll
    for (int pack = 0; pack < packs; ++pack) {
      if (!exists(pack)) continue;
#pragma unroll
      for (int lane = 0; lane < width; ++lane) total = Reducer::add(total, values[pack * width + lane], 0);
    }
    total = across_lanes<Reducer>(total, slots, span < warp_threads ? span : warp_threads);
    if constexpr (span > warp_threads) total = across_warps<Reducer>(total);
    if constexpr (blocks > 1) total = across_blocks<Reducer, step>(total);
    return Reducer::finish(total, epilogue);
  }

  /// A block must stay while others may read its shared memory.
  __device__ __forceinline__ static void leave() {
    if constexpr (blocks > 1) asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  }

 private:
  static constexpr int span = workers * slots;
  static constexpr int pack_step = blocks * workers * width;
  static constexpr int largest_total = 48;

  __device__ __forceinline__ bool exists(int pack) const { return first_ + pack * pack_step < length_; }

  __device__ __forceinline__ int64_t offset(int operand, int pack) const {
    return (first_ + pack * pack_step) * (width > 1 ? 1 : operands_.items[operand].strides[0]);
  }

  template <class T>
  __device__ __forceinline__ T* start_of(int operand) const {
    return static_cast<T*>(operands_.items[operand].data) + offset_of_line(plan_, operands_.items[operand], line_);
  }

  /// Over the lanes whose numbers differ in the bits from `nearest` to below `end`.
  template <class Reducer, class Total>
  __device__ __forceinline__ static Total across_lanes(Total total, int nearest, int end) {
#pragma unroll
    for (int distance = nearest; distance < end; distance *= 2)
      total = Reducer::combine(total, held_by_lane(threadIdx.x ^ distance, total));
    return total;
  }

  /// All reductions share it.
  __device__ __forceinline__ static void* totals_of_warps() {
    __shared__ uint64_t words[threads / warp_threads * slots * largest_total / sizeof(uint64_t)];
    return words;
  }

  template <class Reducer, class Total>
  __device__ __forceinline__ static Total across_warps(Total total) {
    static_assert(sizeof(Total) <= largest_total);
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
    return across_lanes<Reducer>(total, slots, readers * slots);
  }

  template <class Reducer, int step, class Total>
  __device__ __forceinline__ static Total across_blocks(Total total) {
    __shared__ Total of_block;
    if (threadIdx.x == 0) of_block = total;
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    const Total* of_other = nullptr;
    asm volatile("mapa.u64 %0, %1, %2;" : "=l"(of_other) : "l"(&of_block), "r"(threadIdx.x % blocks));
    return across_lanes<Reducer>(*of_other, 1, blocks);
  }

  const ReducePlan& plan_;
  const Operands& operands_;
  int64_t line_;
  int length_;  ///< 0 past the last line
  int first_;   ///< the position of its first pack
};

}  // namespace wick::detail::cuda
