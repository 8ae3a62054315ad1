// Float products on the tensor cores. Each line of a factor, which is a row of a or a column of b, is scaled by a power
// of two. Each value is then split into two halves, high + low / 2^11, and a product takes three products of halves.
#pragma once

#include "portable/product.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

inline constexpr int tile_lines = 128;
inline constexpr int tile_terms = 64;
inline constexpr int pack_terms = 8;
inline constexpr float low_scale = 0x1p11F;

/// As the tensor cores read it from shared memory, so that one bulk copy brings it there.
struct SplitTile {
  using Halves = uint4[tile_terms / pack_terms][tile_lines];
  Halves high;
  Halves low;
};

struct LineSummary {
  /// Within this range no float product or sum overflows, and none that matters underflows.
  static constexpr float least = 0x1p-47F;
  static constexpr float most = 0x1p47F;

  uint32_t largest_bits;  ///< of the largest magnitude; NaN counts as the largest
  uint32_t significant;   ///< how many values are within a factor of 2^11 of that
  uint32_t has_fraction;  ///< 0 if all values are whole numbers

  WICK_HOST_DEVICE float largest() const { return bit_cast<float>(largest_bits); }

  /// The power of two that takes the largest value from [2^14, 2^15) to what it is.
  WICK_HOST_DEVICE float unit() const {
    return largest() >= least ? bit_cast<float>(largest_bits & 0x7F800000U) * 0x1p-14F : 1;
  }
};

/// A batch of factors, padded with zeros to whole tiles.
struct SplitFactor {
  SplitTile* tiles;    ///< [batch, panels, steps]
  LineSummary* lines;  ///< [batch, panels * tile_lines]
  int panels;          ///< tiles across the lines
  int steps;           ///< tiles along them
};

/// What the guard decides on the GPU. cuBLAS always runs, with these two numbers: 0 and 1 leave it nothing to do.
struct Verdict {
  float alpha;
  float beta;
  bool is_plain;
};

/// Returns false, and leaves the product as it is, where that would not pay, or if there is no memory for the halves.
bool multiply_split(const Gpu& gpu, const Products& products);

/// For architecture 90. If the verdict is plain, it only adds the bias.
void multiply_halves(const Context& context, const Products& products, const SplitFactor& a, const SplitFactor& b,
                     const Verdict* verdict);

}  // namespace wick::detail::cuda
