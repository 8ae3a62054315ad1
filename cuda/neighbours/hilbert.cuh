// Points in the order of a Hilbert curve. Its codes have 128 bits, so that clusters which are far from the others, or
// tight, still spread over many cells.
#pragma once

#include "runtime/for_each.cuh"
#include "search.h"
#include "sort/sort.h"

namespace wick::detail::cuda {

using Code = unsigned __int128;

struct Codes {
  uint64_t* highs;
  uint64_t* lows;

  __device__ __forceinline__ Code operator[](int64_t number) const { return Code{highs[number]} << 64 | lows[number]; }
};

/// By Skilling's method. Points beyond the curve's cube count as on its faces.
template <int dimension>
struct WriteCode {
  static constexpr int bits = std::min(128 / dimension, 52);
  static constexpr int bits_within_spread = bits * 3 / 5;

  Coordinates points;
  const double* centre_and_spread;
  Codes codes;

  __device__ __forceinline__ void operator()(Point point) const {
    constexpr uint64_t cells_across = uint64_t{1} << bits;
    const double scale = (uint64_t{1} << bits_within_spread) / centre_and_spread[dimension];
    uint64_t cells[dimension];
    for (int axis = 0; axis < dimension; ++axis) {
      const double offset = (points(point.position, axis) - centre_and_spread[axis]) * scale;
      cells[axis] = min(static_cast<uint64_t>(__double2ull_rz(offset + cells_across * 0.5)), cells_across - 1);
    }
    // Each bit of a cell mirrors or turns what lies below it. The bits then form a Gray code.
    Code code = 0;
    for (int bit = bits - 1; bit >= 0; --bit) {
      const uint64_t lower = (uint64_t{1} << bit) - 1;
      uint32_t digit = 0;
#pragma unroll
      for (uint64_t& cell : cells) {
        const uint32_t is_set = cell >> bit & 1;
        const uint64_t swapped = is_set != 0 ? 0 : (cells[0] ^ cell) & lower;
        cells[0] ^= is_set != 0 ? lower : swapped;
        cell ^= swapped;
        digit = digit << 1 | is_set;
      }
      code = code << dimension | digit;
    }
#pragma unroll
    for (int shift = 1; shift < 128; shift *= 2) code ^= code >> shift;
    codes.highs[point.position] = static_cast<uint64_t>(code >> 64);
    codes.lows[point.position] = static_cast<uint64_t>(code);
  }
};

struct GatherHighs {
  const uint64_t* highs;
  const int64_t* by_lows;
  uint64_t* gathered;

  __device__ __forceinline__ void operator()(Point point) const {
    gathered[point.position] = highs[by_lows[point.position]];
  }
};

struct FollowHighs {
  const uint64_t* sorted_lows;
  const int64_t* by_lows;
  uint64_t* lows;
  int64_t* order;

  __device__ __forceinline__ void operator()(Point point) const {
    const int64_t place = order[point.position];
    lows[point.position] = sorted_lows[place];
    order[point.position] = by_lows[place];
  }
};

/// Writes the codes in ascending order, and where each came from. With a null order, they stay as the points lie.
template <int dimension>
void put_in_order(const Gpu& gpu, const Array& points, const double* centre_and_spread, Codes codes, int64_t* order) {
  Context context(gpu);
  const int64_t count = points.shape[0];
  const Point line{1, count, 1};
  for_each_point(context, line, WriteCode<dimension>{Coordinates(points), centre_and_spread, codes});
  if (order == nullptr) return;
  const auto sort = [&](const uint64_t* words, uint64_t* sorted, int64_t* indices) {
    sort_whole_rows<uint64_t>(context, {words, sorted, indices, 1, count, 1, {0, count}, {DType::UInt64, false}});
  };
  auto* const sorted_lows = context.scratch<uint64_t>(count);
  auto* const by_lows = context.scratch<int64_t>(count);
  sort(codes.lows, sorted_lows, by_lows);
  uint64_t* const gathered = codes.lows;
  for_each_point(context, line, GatherHighs{codes.highs, by_lows, gathered});
  sort(gathered, codes.highs, order);
  for_each_point(context, line, FollowHighs{sorted_lows, by_lows, codes.lows, order});
}

}  // namespace wick::detail::cuda
