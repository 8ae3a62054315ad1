// The GPU's methods of sorting and selecting. Each is compiled in a unit of its own.
#pragma once

#include <span>

#include "backend/sort.h"
#include "portable/hash.h"
#include "runtime/context.h"
#include "tuning.h"

namespace wick::detail::cuda {

/// Radix methods take a byte of the key at a time.
inline constexpr int radix_bits = 8;
inline constexpr int radix = 1 << radix_bits;

/// A key as a register holds it.
template <class Key>
using Wide = If<sizeof(Key) == 8, uint64_t, uint32_t>;

struct Segment {
  int64_t start;
  int64_t length;
};

/// A segment that fits a block, in one word.
class ShortSegment {
 public:
  ShortSegment() = default;
  WICK_HOST_DEVICE explicit ShortSegment(Segment segment) : word_(segment.start << length_bits | segment.length) {}

  WICK_HOST_DEVICE int64_t start() const { return word_ >> length_bits; }
  WICK_HOST_DEVICE uint32_t length() const { return word_ & ((1 << length_bits) - 1); }

 private:
  static constexpr int length_bits = 16;
  int64_t word_;
};

/// Rows that fit a block, with any window, and no extra memory.
template <class Key>
struct TileSort {
  /// A power of two.
  static int longest_row(const Gpu& gpu);
  static void sort_rows(const Context& context, const SortRows<Key>& job);
  static void sort_segments(const Context& context, const SortRows<Key>& job, const ShortSegment* segments,
                            int64_t count, int longest);
};

/// Whole rows of wide keys, with a block for each and no extra memory.
template <class Key>
struct InterpolationSort {
  static bool takes(const Gpu& gpu, const SortRows<Key>& job);
  static void sort_rows(const Context& context, const SortRows<Key>& job);
};

/// The columns that a sample sort draws from each row: one from each of as many stretches, by a hash of its number.
struct SampleColumns {
  int64_t length;
  int64_t count;

  WICK_HOST_DEVICE int64_t operator[](int64_t number) const {
    const int64_t first = number * length / count;
    return first + static_cast<int64_t>((mix_bits(number) >> 32) * ((number + 1) * length / count - first) >> 32);
  }
};

/// A word on the GPU that says whether sweeps are to do the work of a sample sort. With none, they are.
struct SampleGuard {
  uint32_t* word = nullptr;
  int most_swept_bytes = 0;  ///< of the keys, that vary
};

/// Many elements in long rows of wide keys, in two or three passes over memory.
template <class Key>
struct SampleSort {
  /// Whether the GPU has the shared memory.
  static bool fits(const Gpu& gpu, int payload_bytes);
  static bool suits(const Gpu& gpu, const SortRows<Key>& job, int payload_bytes = 0);
  static void sort_rows(const Context& context, const SortRows<Key>& job);
  /// The payloads have 4 or 8 bytes.
  static void sort_by_key(const Context& context, const SortRows<Key>& job, const Array& payloads,
                          const Array& sorted_payloads);
};

/// Long rows, in one sweep over memory for each byte of the key.
template <class Key>
struct SweepSort {
  /// 0 if the GPU has too little shared memory.
  static int64_t longest_row(const Gpu& gpu);
  static void sort_rows(const Context& context, const SortRows<Key>& job, SampleGuard guard = {});
  static void sort_segments(const Context& outer, const SortRows<Key>& job, std::span<const Segment> segments);
};

/// The general path, on CUB's radix sorts: any length on any GPU.
template <class Key>
struct GeneralSort {
  static void sort_rows(const Context& context, const SortRows<Key>& job);
  static void sort_segments(const Context& context, const SortRows<Key>& job, const Array& offsets);
};

/// The few first of each row, with a warp for the row.
template <class Key>
struct WarpSelect {
  static constexpr int most_winners = 32;
  static void select(const Context& context, const SortRows<Key>& job);
};

/// The elements in any window of rows of any length, but in the order of their indices.
template <class Key>
struct RadixSelect {
  static void select(const Context& context, const SortRows<Key>& job);
};

/// Sorts a selection's outputs in place, for windows of up to `tuning::most_winners_to_rank`.
template <class Key>
struct FewWinners {
  static void sort(const Context& context, const SortRows<Key>& job);
};

/// By the method that suits them.
template <class Key>
void sort_whole_rows(const Context& context, const SortRows<Key>& job);

/// As `TileSort::longest_row`, for keys of this dtype.
int64_t longest_tiled_row(const Gpu& gpu, DType dtype);

}  // namespace wick::detail::cuda
