// The products of a filter. The score of a query and a point is the product of their halves, plus a term of each.
#pragma once

#include "runtime/context.h"

namespace wick::detail::cuda {

inline constexpr int queries_in_tile = 256;
inline constexpr int points_in_tile = 128;
inline constexpr int halves_in_pack = 8;
inline constexpr int packs_in_step = 4;

/// The points of two tiles, for which a query has so many words of signs, and as many maxima.
inline constexpr int points_in_panel = 2 * points_in_tile;
inline constexpr int words_in_panel = points_in_panel / 32;

/// Which of its panel's points a bit of a word is for, with the highest bit as bit 0.
WICK_HOST_DEVICE int point_of_bit(int word, int bit) {
  return bit / 16 * points_in_tile + word / 4 * 64 + bit % 16 / 2 * 8 + word % 4 * 2 + bit % 2;
}

struct Scores {
  // Halves as [tile, pack, line in the tile].
  const uint4* queries;
  const uint4* points;
  const float* query_terms;  ///< only for signs
  const float* point_terms;
  int steps;
  int query_tiles;
  int panels;
  int parts;  ///< of the panels, each for one block of each tile of queries
};

/// Writes [query, panel, word], with a bit set for each negative score.
void write_signs(const Context& context, const Scores& scores, uint32_t* signs);

/// Writes [query, part, word], with the greatest score of that word's points in the part's panels.
void write_maxima(const Context& context, const Scores& scores, float* maxima);

}  // namespace wick::detail::cuda
