// The k least keys of a row, for k up to 32. A warp keeps the best so far in order, one in each lane, and inserts each
// key that beats a bound. The k-th least of the lanes' minima is such a bound, and a close one, so few keys do.
#pragma once

#include "slab.cuh"

namespace wick::detail::cuda {

inline constexpr int warp_select_threads = 128;

/// A bitonic sort of one key in each lane.
template <class T>
__device__ __forceinline__ T sorted_across_lanes(T key) {
  const auto compare = [&](int flip) {
    const T other = __shfl_xor_sync(all_lanes, key, flip);
    key = this_lane() < (this_lane() ^ flip) ? min(key, other) : max(key, other);
  };
#pragma unroll
  for (int run = 1; run < warp_threads; run *= 2) {
    compare(2 * run - 1);
#pragma unroll
    for (int distance = run / 2; distance > 0; distance /= 2) compare(distance);
  }
  return key;
}

template <class Key>
class WarpQueue {
 public:
  __device__ __forceinline__ explicit WarpQueue(int wanted) : wanted_(wanted) {}

  /// Slabs must come in the order of their columns, so that a tie goes to the key that is already here.
  __device__ __forceinline__ void meet(const Slab<Key>& slab) {
    const Wide<Key> slab_bound = from_lane(wanted_ - 1, sorted_across_lanes(slab.least_in_lane(0, slab_items)));
    if (slab_bound < bound_) {
      bound_ = slab_bound;
      ties_enter_ = true;
    }
#pragma unroll
    for (int item = 0; item < slab_items; ++item) {
      const Wide<Key> key = slab.keys[item];
      if (lanes_where(key <= bound_) == 0) continue;
      for (uint32_t waiting = lanes_where(enters(key)); waiting != 0;) {
        const int lane = first_lane(waiting);
        insert(from_lane(lane, key), slab.position(item, lane));
        waiting &= (waiting - 1) & lanes_where(enters(key));
      }
    }
  }

  __device__ __forceinline__ uint32_t column() const { return column_; }

 private:
  __device__ __forceinline__ bool enters(Wide<Key> key) const { return key < bound_ || (ties_enter_ && key == bound_); }

  __device__ __forceinline__ void insert(Wide<Key> key, uint32_t column) {
    const int place = __popc(lanes_where(this_lane() < held_ && key_ <= key));
    const Wide<Key> previous_key = __shfl_up_sync(all_lanes, key_, 1);
    const uint32_t previous_column = __shfl_up_sync(all_lanes, column_, 1);
    if (this_lane() >= place) {
      key_ = this_lane() == place ? key : previous_key;
      column_ = this_lane() == place ? column : previous_column;
    }
    held_ = min(held_ + 1, wanted_);
    const Wide<Key> worst = from_lane(wanted_ - 1, key_);
    if (held_ == wanted_ && worst <= bound_) {
      bound_ = worst;
      ties_enter_ = false;
    }
  }

  int wanted_;
  int held_ = 0;
  Wide<Key> bound_ = highest<Key>;
  bool ties_enter_ = true;
  Wide<Key> key_ = 0;
  uint32_t column_ = 0;
};

template <class Key>
__global__ void __launch_bounds__(warp_select_threads) warp_select_kernel(SortRows<Key> job) {
  const int64_t row = int64_t{blockIdx.x} * (warp_select_threads / warp_threads) + this_warp();
  if (row >= job.rows) return;
  WarpQueue<Key> queue(job.window.count);
  for (int64_t start = 0; start < job.length; start += Slab<Key>::size) queue.meet(Slab<Key>(job, row, start));
  if (this_lane() < job.window.count) {
    job.store(row * job.window.count + this_lane(), job.input[row * job.length + queue.column()], queue.column());
  }
}

template <class Key>
void WarpSelect<Key>::select(const Context& context, const SortRows<Key>& job) {
  context.launch(warp_select_kernel<Key>, ceil_div(job.rows, warp_select_threads / warp_threads), warp_select_threads,
                 0, job);
}

}  // namespace wick::detail::cuda
