// Overlap-save: the input is cut into overlapping blocks, each is correlated in a circle by transforms, and the outputs
// whose windows do not wrap are kept. A transform spreads each element's rounding error, or its NaN, over the whole
// block. So the blocks' exponents are noted, and a direct correlation afterwards repairs what they do not vouch for.
#pragma once

#include "volumes.h"

namespace wick::detail::dsp {

struct BlockGrid {
  Extents sizes;
  Extents hops;          ///< the outputs that a block gives
  Extents counts;        ///< of blocks
  Extents number_steps;  ///< from one block's number to the next one's

  /// The position of its first output.
  WICK_HOST_DEVICE Extents start_of(uint64_t block) const {
    Extents start{};
    WICK_UNROLL_IF_CONSTANT
    for (int dim = 0; dim < Extents::count; ++dim) {
      if (counts[dim] == 1) continue;
      uint64_t number = block;
      take_index(number, number_steps[dim]);
      start[dim] = take_index(number, counts[dim]) * hops[dim];
    }
    return start;
  }
};

/// A block is divided into *cells* of whole pieces, each at least half as long as the kernel.
struct BlockExponents {
  static constexpr int most_cells = 15;
  static constexpr int bias = 2048;

  int32_t of_cells[most_cells];  ///< of each one's largest finite part, with the bias; 0 if it has only zeros
  int32_t has_non_finite;

  BlockExponents() = delete;  // they lie in an array of integers

  struct Range {
    int least;
    int greatest;
  };

  /// Of the cells that are not all zeros, or 0 and 0.
  WICK_HOST_DEVICE Range range() const {
    Range found{2 * bias, 0};
    for (const int exponent : of_cells) {
      if (exponent > 0) found = {smaller(found.least, exponent), larger(found.greatest, exponent)};
    }
    return found.greatest == 0 ? Range{0, 0} : Range{found.least - bias, found.greatest - bias};
  }
};

/// What the outputs of a block still need, from the least to the most.
enum class Repair : uint8_t {
  Nothing,
  AddNonFinite,  ///< the terms of its infinities and NaNs, which the transform took as zeros
  Recompute,
};

/// Decides that for each block.
struct BlockGuard {
  BlockGrid grid;
  const BlockExponents* exponents;  ///< the kernel's, and then each block's
  int block_bits;                   ///< log2 of the elements in a block, rounded up
  int kernel_bits;
  bool is_double;
  bool is_exact;  ///< whether the results are rounded to integers

  WICK_HOST_DEVICE Repair repair_of(int64_t block) const {
    const int kernel = exponents[0].range().greatest;
    const BlockExponents::Range input = exponents[block + 1].range();
    const int product = input.greatest + kernel;
    // Percival's bound on the error is below 2^9 roundings of the product of the two norms, and must be below a half.
    if (is_exact) return product + (block_bits + kernel_bits + 1) / 2 <= 40 ? Repair::Nothing : Repair::Recompute;
    const int digits = is_double ? 53 : 24;
    const int largest_exponent = is_double ? 1022 : 126;
    const int highest = larger(input.greatest + block_bits + larger(kernel + kernel_bits, 0), kernel + kernel_bits);
    const int lowest = smaller(input.greatest, smaller(kernel, product) - block_bits);
    if (exponents[0].has_non_finite != 0 || highest + 6 > largest_exponent || lowest - digits < -largest_exponent ||
        input.greatest - input.least > 2 * digits / 3) {
      return Repair::Recompute;
    }
    return exponents[block + 1].has_non_finite != 0 ? Repair::AddNonFinite : Repair::Nothing;
  }

  /// The most that some outputs need.
  WICK_HOST_DEVICE Repair repair_of(const Rectangle& outputs) const {
    const Extents& start = outputs.start;
    const Extents sizes = outputs.sizes();
    int64_t corner = 0;
    Extents counts{};
    WICK_UNROLL_IF_CONSTANT
    for (int dim = 0; dim < Extents::count; ++dim) {
      uint64_t low = start[dim];
      uint64_t high = start[dim] + sizes[dim] - 1;
      take_index(low, grid.hops[dim]);
      take_index(high, grid.hops[dim]);
      corner += static_cast<int64_t>(low) * grid.number_steps[dim];
      counts[dim] = static_cast<int64_t>(high - low) + 1;
    }
    Repair most = Repair::Nothing;
    for (int64_t index = 0; index < counts.volume(); ++index) {
      uint64_t rest = index;
      int64_t block = corner;
      WICK_UNROLL_IF_CONSTANT
      for (int dim = 0; dim < Extents::count; ++dim) block += take_index(rest, counts[dim]) * grid.number_steps[dim];
      most = larger(most, repair_of(block));
    }
    return most;
  }
};

/// The operands are the input, the blocks from `first_block` on, and the exponents of those, which start as zeros.
/// The pieces cover the blocks.
struct LoadBlocks {
  static constexpr const char* name = "LoadBlocks";
  template <class Stored, class T>
  static constexpr bool takes = ComplexNumber<T> || !ComplexNumber<Stored>;

  BlockGrid grid;
  Extents origin;  ///< where the input starts in the first block
  int64_t first_block;
  int64_t pieces_in_row;
  int64_t pieces_in_cell;

  template <class Stored, class T, class Team>
  WICK_HOST_DEVICE void run(const Operands& operands, Piece piece, Team team) const {
    const Volumes& input = operands.first;
    const Volumes& blocks = operands.second;
    const Extents at = blocks.start_of_row(piece.row);
    Extents from = grid.start_of(first_block + at[0]);
    WICK_UNROLL_IF_CONSTANT
    for (int dim = 1; dim < Extents::count; ++dim) from[dim] += at[dim] - origin[dim];
    from[3] += piece.begin;
    const int begin = input.has_row(from) ? clamped(-from[3], piece.count) : piece.count;
    const int end = larger(clamped(input.sizes[3] - from[3], piece.count), begin);
    T* const row = blocks.address<T>(at) + piece.begin;
    team.for_each(begin, [&](int index) { row[index] = T{}; });
    team.for_each(piece.count - end, [&](int index) { row[end + index] = T{}; });
    if (begin == end) return;

    using Real = RealPart<T>;
    from[3] += begin;
    const Stored* const source = input.address<Stored>(from);
    const int64_t step = input.strides[3];
    T* const target = row + begin;
    Unsigned<sizeof(Real)> peak = 0;
    const auto read = [&](int index) { return load(source + index * step); };
    team.for_each(end - begin, read, [&](int index, Stored stored) {
      peak = larger(peak, small::magnitude_bits(largest_part(convert<T>(stored))));
      store(target + index, convert<T>(stored));
    });
    // Each thread has the same indices again.
    const bool has_non_finite = !is_finite(bit_cast<Real>(peak));
    if (has_non_finite) {
      peak = 0;
      team.for_each(end - begin, [&](int index) {
        if (!is_finite(largest_part(target[index]))) target[index] = T{};
        peak = larger(peak, small::magnitude_bits(largest_part(target[index])));
      });
    }
    auto& exponents = static_cast<BlockExponents*>(operands.third.data)[at[0]];
    const int64_t cell = ((at[1] * blocks.sizes[2] + at[2]) * pieces_in_row + piece.number) / pieces_in_cell;
    team.raise(exponents.of_cells[cell], peak == 0 ? 0 : ::ilogb(bit_cast<Real>(peak)) + BlockExponents::bias);
    team.raise(exponents.has_non_finite, has_non_finite ? 1 : 0);
  }
};

/// The operands are the output, and the outputs of the blocks from `first_block` on, which the pieces cover.
struct StoreBlocks {
  static constexpr const char* name = "StoreBlocks";
  template <class Stored, class T>
  static constexpr bool takes = is_same<T, If<Integer<Stored> || is_same<Stored, bool>, double, Computed<Stored>>>;

  BlockGrid grid;
  int64_t first_block;

  template <class Stored, class T, class Team>
  WICK_HOST_DEVICE void run(const Operands& operands, Piece piece, Team team) const {
    const Volumes& output = operands.first;
    const Extents at = operands.second.start_of_row(piece.row);
    Extents to = grid.start_of(first_block + at[0]);
    WICK_UNROLL_IF_CONSTANT
    for (int dim = 1; dim < Extents::count; ++dim) to[dim] += at[dim];
    if (!output.has_row(to)) return;
    to[3] += piece.begin;
    const int count = clamped(output.sizes[3] - to[3], piece.count);
    if (count == 0) return;
    const T* const row = operands.second.address<T>(at) + piece.begin;
    Stored* const target = output.address<Stored>(to);
    const int64_t step = output.strides[3];
    const auto read = [&](int index) { return load(row + index); };
    team.for_each(count, read, [&](int index, T value) {
      if constexpr (is_same<T, Computed<Stored>>) {
        store(target + index * step, convert<Stored>(value));
      } else {
        target[index * step] = convert<Stored>(convert<int64_t>(::rint(value)));
      }
    });
  }
};

}  // namespace wick::detail::dsp
