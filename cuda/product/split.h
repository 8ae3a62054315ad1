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

/// The halves round some values in their last bit. Only in sums of many terms is that less than float's own errors.
inline constexpr int fewest_significant_terms = 256;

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
  uint64_t* masks;     ///< [batch, panels, steps, tile_lines]: which terms are significant
  LineSummary* lines;  ///< [batch, panels * tile_lines]
  int panels;          ///< tiles across the lines
  int steps;           ///< tiles along them
};

/// The tiles of a batch of products. Those that run at once cover a band of a's panels and about as many of b's, and so
/// share them in the L2 cache.
struct TileGrid {
  static constexpr uint32_t panels_in_band = 12;

  struct Place {
    uint32_t matrix;
    uint32_t a_panel;
    uint32_t b_panel;
  };

  uint32_t a_panels;
  uint32_t b_panels;
  bool is_lower;  ///< whether it has only the tiles on and below the diagonal, which are folded into a rectangle
  uint32_t height;
  uint32_t width;
  uint32_t count;

  TileGrid(const Products& products, int tile_rows, int tile_columns, bool only_lower = false)
      : a_panels(ceil_div<int64_t>(products.rows, tile_rows)),
        b_panels(ceil_div<int64_t>(products.columns, tile_columns)),
        is_lower(only_lower),
        height(is_lower ? a_panels | 1 : a_panels),
        width(is_lower ? (b_panels + 1) / 2 : b_panels),
        count(products.count * height * width) {}

  WICK_HOST_DEVICE Place place(uint32_t number) const {
    const uint32_t matrix = number / (height * width);
    const uint32_t in_matrix = number % (height * width);
    const uint32_t first = in_matrix / (panels_in_band * width) * panels_in_band;
    const uint32_t band_height = small::smaller(panels_in_band, height - first);
    const uint32_t in_band = in_matrix - first * width;
    const uint32_t row = first + in_band % band_height;
    const uint32_t column = in_band / band_height;
    const uint32_t extra = height - a_panels;
    if (!is_lower || row >= column + extra) return {matrix, row - extra, column};
    return {matrix, width + column + extra - 1, width + row};
  }
};

inline constexpr int sum_threads = 256;

/// A float total would collect more rounding errors than those of cuBLAS, which takes some long sums in parts.
inline constexpr int steps_in_part = 1024 / tile_terms;

struct SplitProducts {
  /// A block's sums of the earlier parts of its tile.
  using EarlierParts = float4[tile_lines * tile_lines / sum_threads / 4][sum_threads];

  Products products;
  SplitFactor a;
  SplitFactor b;
  TileGrid tiles;  ///< the lower ones if b is the transpose of a
  uint32_t blocks;
  uint32_t whole_tiles;  ///< The rest would leave most blocks idle, so each is cut into slices along its terms.
  uint32_t slices;
  EarlierParts* earlier;  ///< in the end, the sums of the block's slice
  const bool* is_refused;

  /// How many whole tiles and slices there are.
  WICK_HOST_DEVICE uint32_t tasks() const { return whole_tiles + (tiles.count - whole_tiles) * slices; }
};

/// Returns false, and leaves the product as it is, where that would not pay, or if there is no memory for the halves.
bool multiply_split(const Gpu& gpu, const Products& products);

/// The result is in the GPU's memory, and says whether the product must do without the halves.
const bool* guard_split(Context& context, const Products& products, const SplitFactor& a, const SplitFactor& b);

// One of the first two is queued with the third, and the guard on the GPU leaves one with nothing to do.

void multiply_by_warpgroups(const Context& context, const SplitProducts& job);
void multiply_by_warps(const Context& context, const SplitProducts& job);
void multiply_widened(const Context& context, const Products& products, const bool* is_refused);

}  // namespace wick::detail::cuda
