// A softmax over scores that come 64 keys at a time, in the registers where tensor cores leave them.
#pragma once

#include <cfloat>

#include "attention.h"
#include "runtime/warp.cuh"

namespace wick::detail::cuda::attention {

/// A thread's part of its warp's product of 16 rows and 64 columns, as `mma::add_product` lays it out.
using Sums = float[32];

__device__ __forceinline__ int row_of(int sum) { return sum / 2 % 2; }
__device__ __forceinline__ int own_column(int sum) { return sum / 4 * 8 + sum % 2; }
__device__ __forceinline__ int column_of(int sum) { return this_lane() % 4 * 2 + own_column(sum); }

/// Subnormal results become 0.
__device__ __forceinline__ float power_of_two(float exponent) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(exponent));
  return exponent;
}

/// The softmax of a thread's two rows so far, which four neighbouring lanes share. A weight is
/// 2^(rate (score - origin)). The origin moves to the largest score only when that would outweigh it 2^8 times,
/// so most steps rescale nothing.
class RunningSoftmax {
 public:
  __device__ __forceinline__ explicit RunningSoftmax(float rate) : rate_(rate) {}

  /// Turns scores into weights. If it returns true, the earlier sums must be multiplied by the decays.
  __device__ __forceinline__ bool weigh(Sums& scores, float (&decays)[2]) {
    float largest[2][2] = {{scores[0], scores[1]}, {scores[2], scores[3]}};
#pragma unroll
    for (int own = 4; own < 32; ++own)
      largest[row_of(own)][own % 2] = fmaxf(largest[row_of(own)][own % 2], scores[own]);
    const auto top = [&](int row) { return fmaxf(largest[row][0], largest[row][1]); };
    const bool moves = __any_sync(all_lanes, is_far_ || fmaxf(top(0) - origins_[0], top(1) - origins_[1]) * rate_ > 8);
    if (moves) move_origins(scores, {top(0), top(1)}, decays);
    const float offsets[2] = {is_far_ ? 0 : -origins_[0] * rate_, is_far_ ? 0 : -origins_[1] * rate_};
#pragma unroll
    for (int own = 0; own < 32; ++own) {
      scores[own] = power_of_two(fmaf(scores[own], rate_, offsets[row_of(own)]));
      totals_[row_of(own)] += scores[own];
    }
    return moves;
  }

  __device__ __forceinline__ AttentionPlan::Weight weight(int row) const {
    float total = totals_[row];
    for (const int distance : {1, 2}) total += __shfl_xor_sync(all_lanes, total, distance);
    return {origins_[row], total};
  }

 private:
  __device__ __forceinline__ void move_origins(Sums& scores, const float (&largest)[2], float (&decays)[2]) {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      float origin = fmaxf(origins_[row], largest[row]);
      for (const int distance : {1, 2}) origin = fmaxf(origin, __shfl_xor_sync(all_lanes, origin, distance));
      decays[row] = power_of_two((origins_[row] - origin) * rate_);
      origins_[row] = origin;
      totals_[row] *= decays[row];
    }
    is_far_ = __any_sync(all_lanes, fmaxf(fabsf(origins_[0]), fabsf(origins_[1])) * rate_ > 256);
    if (!is_far_) return;
#pragma unroll
    for (int own = 0; own < 32; ++own) scores[own] -= origins_[row_of(own)];
  }

  float rate_;
  /// Whether the rounding error of an origin times the rate would matter. If so, the origin is subtracted first.
  bool is_far_ = true;
  float origins_[2] = {-FLT_MAX, -FLT_MAX};  ///< finite, so that scores of -infinity get the weight 0
  float totals_[2] = {};                     ///< of this lane's weights
};

}  // namespace wick::detail::cuda::attention
