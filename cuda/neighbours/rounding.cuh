// Points rounded to halves, and bounds on the distances between them.
//
// A point is centred and scaled, and then has the halves x, at the distance r. A query has y, at s. Their distance is
// within r + s of |x - y|, and |x - y|^2 = |x|^2 + |y|^2 - 2 x y comes from the tensor cores, with an error of at most
// a share g of its terms. For any e, (a + r)^2 <= (1 + e) a^2 + (1 + 1 / e) r^2. So each bound has one term for the
// point and one for the query, and a coordinate beyond the range of halves only makes r or s large.
#pragma once

#include <cuda_fp16.h>

#include "runtime/warp.cuh"
#include "scores.h"
#include "search.h"

namespace wick::detail::cuda {

struct RoundedPoint {
  double square;    ///< |x|^2
  double residual;  ///< r
};

class Rounding {
 public:
  Rounding(const double* centre_and_spread, int64_t dimension)
      : centre_(centre_and_spread),
        dimension_(static_cast<int>(dimension)),
        sum_error_(static_cast<double>(2 * steps() + 1) * 0x1p-18),
        slack_(std::clamp(0.5 / static_cast<double>(dimension), 0x1p-11, 0x1p-6)) {}

  __host__ __device__ int steps() const { return ceil_div(dimension_, halves_in_pack * packs_in_step); }

  /// Writes the packs of a line of a tile, with four neighbouring lanes taking turns. A point of -1 is all zeros.
  __device__ __forceinline__ RoundedPoint round(Coordinates points, int64_t point, uint4* line, int lines) const {
    constexpr float largest_half = 65504;
    const double unit = scale();
    double square = 0;
    double residual = 0;
    for (int pack = this_lane() % packs_in_step; pack < steps() * packs_in_step; pack += packs_in_step) {
      double scaled[halves_in_pack];
#pragma unroll
      for (int term = 0; term < halves_in_pack; ++term) {
        const int axis = pack * halves_in_pack + term;
        scaled[term] = point >= 0 && axis < dimension_ ? (points(point, axis) - centre_[axis]) * unit : 0;
      }
      uint32_t words[halves_in_pack / 2] = {};
#pragma unroll
      for (int term = 0; term < halves_in_pack; ++term) {
        const __half half = __float2half(fminf(fmaxf(static_cast<float>(scaled[term]), -largest_half), largest_half));
        const double rounded = __half2float(half);
        words[term / 2] |= uint32_t{__half_as_ushort(half)} << term % 2 * 16;
        square = fma(rounded, rounded, square);
        residual = fma(scaled[term] - rounded, scaled[term] - rounded, residual);
      }
      line[pack * lines] = {words[0], words[1], words[2], words[3]};
    }
    for (int distance = 1; distance < packs_in_step; distance *= 2) {
      square += __shfl_xor_sync(all_lanes, square, distance);
      residual += __shfl_xor_sync(all_lanes, residual, distance);
    }
    return {square, sqrt(residual)};
  }

  /// With this term and none for the query, `reach_of_score` is at least their distance.
  __device__ __forceinline__ float term_for_reach(RoundedPoint point) const {
    return __double2float_rd((-point.square - errors_of(point)) / 2);
  }

  /// In scaled units.
  __device__ __forceinline__ double reach_of_score(RoundedPoint query, float score) const {
    return sqrt((1 + slack_) * (1 + sum_error_) * fmax(query.square * (1 + sum_error_) - 2.0 * score, 0.0)) +
           query.residual;
  }

  __device__ __forceinline__ double reach_of_square(double square) const { return sqrt(square) * scale(); }

  /// With these two terms, the score of a point within the query's reach is not negative.
  __device__ __forceinline__ float term_for_sign(RoundedPoint point) const {
    return __double2float_ru((errors_of(point) - point.square) / 2);
  }

  __device__ __forceinline__ float term_for_sign(RoundedPoint query, double reach) const {
    // Squares that underflow a double may tie with nearer ones. The other addend keeps scores away from -0.
    const double widened = reach + query.residual + 0x1p-500 * scale() + 0x1p-30;
    return __double2float_ru(((1 + slack_) * (1 + sum_error_) * widened * widened - query.square * (1 - sum_error_)) /
                             2);
  }

 private:
  /// A power of two, which leaves room for coordinates of 500 spreads.
  __device__ __forceinline__ double scale() const { return ldexp(1.0, 6 - ilogb(centre_[dimension_])); }

  __device__ __forceinline__ double errors_of(RoundedPoint point) const {
    return (1 + 1 / slack_) * (1 + sum_error_) * point.residual * point.residual + sum_error_ * point.square;
  }

  const double* centre_;
  int dimension_;
  double sum_error_;  ///< g, if each product of 16 terms cuts off all below 2^-23 of its largest
  double slack_;      ///< e
};

}  // namespace wick::detail::cuda
