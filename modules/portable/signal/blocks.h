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

/// Each has a bias, and is 0 if there is no such number.
struct BlockExponents {
  static constexpr int bias = 2048;

  int32_t of_peak;  ///< the largest finite part of an element
  /// Twice the bias, less the exponent of the peak of the quietest run of neighbours in a row. The padding is in none.
  int32_t quietness;
  int32_t has_non_finite;

  WICK_HOST_DEVICE int peak() const { return of_peak == 0 ? 0 : of_peak - bias; }

  /// How many binary digits that run lies below the peak.
  WICK_HOST_DEVICE int range() const { return of_peak == 0 ? 0 : of_peak + quietness - 2 * bias; }

  template <class Real>
  WICK_HOST_DEVICE static int32_t of(Real size) {
    return size == 0 ? 0 : ::ilogb(size) + bias;
  }
};

/// What some outputs still need.
struct Repair {
  bool recomputes = false;
  bool adds_non_finite = false;  ///< the terms of infinities and NaNs, which the transforms took as zeros
  /// If it is above 0, windows may be so quiet that outputs below it have few right digits.
  double doubtful_size = 0;

  WICK_HOST_DEVICE bool is_needed() const { return recomputes || adds_non_finite || doubtful_size > 0; }
};

/// Decides that from the exponents.
struct BlockGuard {
  BlockGrid grid;
  const BlockExponents* exponents;  ///< the kernel's, and then each block's
  int block_bits;                   ///< log2 of the elements in a block, rounded up
  int kernel_bits;
  bool is_double;
  bool is_exact;  ///< whether the results are rounded to integers

  /// `is_at_edge` says that some of the windows hold only a part of the kernel.
  WICK_HOST_DEVICE Repair repair_of(const BlockExponents& input, bool is_at_edge) const {
    const BlockExponents kernel = exponents[0];
    const int product = input.peak() + kernel.peak();
    // Percival's bound on the error is below 2^9 roundings of the product of the two norms, and must be below a half.
    if (is_exact) return {product + (block_bits + kernel_bits + 1) / 2 > 40};
    const int digits = is_double ? 53 : 24;
    const int largest_exponent = is_double ? 1022 : 126;
    const int highest =
        larger(input.peak() + block_bits + larger(kernel.peak() + kernel_bits, 0), kernel.peak() + kernel_bits);
    const int lowest = smaller(input.peak(), smaller(kernel.peak(), product) - block_bits);
    if (kernel.has_non_finite != 0 || highest + 6 > largest_exponent || lowest - digits < -largest_exponent)
      return {true};
    const int widest = 2 * digits / 3;
    // The errors grow as the root of the count of taps, or as that count where the terms have one sign.
    const int doubtful = larger(kernel_bits / 2 - widest, kernel_bits + 6 - digits);
    const bool is_wide = input.range() + (is_at_edge && kernel.range() > widest / 2 ? kernel.range() : 0) > widest;
    return {false, input.has_non_finite != 0, is_wide && input.of_peak > 0 ? ::ldexp(1.0, product + doubtful) : 0};
  }

  WICK_HOST_DEVICE Repair repair_of(const Rectangle& outputs, bool is_at_edge) const {
    const Extents sizes = outputs.sizes();
    int64_t corner = 0;
    Extents counts{};
    WICK_UNROLL_IF_CONSTANT
    for (int dim = 0; dim < Extents::count; ++dim) {
      uint64_t low = outputs.start[dim];
      uint64_t high = outputs.start[dim] + sizes[dim] - 1;
      take_index(low, grid.hops[dim]);
      take_index(high, grid.hops[dim]);
      corner += static_cast<int64_t>(low) * grid.number_steps[dim];
      counts[dim] = static_cast<int64_t>(high - low) + 1;
    }
    Repair all;
    for (int64_t index = 0; index < counts.volume(); ++index) {
      uint64_t rest = index;
      int64_t block = corner;
      WICK_UNROLL_IF_CONSTANT
      for (int dim = 0; dim < Extents::count; ++dim) block += take_index(rest, counts[dim]) * grid.number_steps[dim];
      const Repair one = repair_of(exponents[block + 1], is_at_edge);
      all = {all.recomputes || one.recomputes, all.adds_non_finite || one.adds_non_finite,
             larger(all.doubtful_size, one.doubtful_size)};
    }
    return all;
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
    // A team's lanes take the elements in turn. So where a run of them is quiet, so is the least of each lane's.
    using Bits = Unsigned<sizeof(Real)>;
    Bits peak = 0;
    Bits least[Team::lanes_in_thread];
    for (Bits& bits : least) bits = highest<Bits>;
    const auto note = [&](int index, T value) {
      const Bits bits = small::magnitude_bits(largest_part(value));
      peak = larger(peak, bits);
      least[index & (Team::lanes_in_thread - 1)] = smaller(least[index & (Team::lanes_in_thread - 1)], bits);
    };
    const auto read = [&](int index) { return load(source + index * step); };
    team.for_each(end - begin, read, [&](int index, Stored stored) {
      note(index, convert<T>(stored));
      store(target + index, convert<T>(stored));
    });
    // Each thread has the same indices again.
    const bool has_non_finite = !is_finite(bit_cast<Real>(peak));
    if (has_non_finite) {
      peak = 0;
      team.for_each(end - begin, [&](int index) {
        if (!is_finite(largest_part(target[index]))) target[index] = T{};
        note(index, target[index]);
      });
    }
    Bits of_run = 0;
    for (const Bits bits : least) of_run = larger(of_run, bits == highest<Bits> ? 0 : bits);
    auto& exponents = static_cast<BlockExponents*>(operands.third.data)[at[0]];
    team.raise(exponents.of_peak, team.max(BlockExponents::of(bit_cast<Real>(peak))));
    team.raise(exponents.quietness, 2 * BlockExponents::bias - team.max(BlockExponents::of(bit_cast<Real>(of_run))));
    team.raise(exponents.has_non_finite, team.max(has_non_finite ? 1 : 0));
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
