// What the host passes to the pointwise kernels, and the sizes that both sides must agree on.
#pragma once

#include "core/element.h"

namespace wick::detail::cuda {

inline constexpr int most_dims = 16;
inline constexpr int warp_threads = 32;
inline constexpr int block_threads = 256;
inline constexpr int column_height = 4;
inline constexpr int several_packs = 4;

/// A size below 2^31 that is divided by with a multiplication and a shift.
struct Divisor {
  uint32_t size;
  uint32_t multiplier;
  uint32_t shift;

  WICK_HOST_DEVICE static Divisor of(int64_t size) {
    uint32_t shift = 0;
    while (int64_t{1} << shift < size) ++shift;
    const int64_t multiplier = (((int64_t{1} << shift) - size) << 32) / size + 1;
    return {static_cast<uint32_t>(size), static_cast<uint32_t>(multiplier), shift};
  }

  WICK_HOST_DEVICE uint32_t quotient(uint32_t dividend) const {
    return (static_cast<uint32_t>((uint64_t{dividend} * multiplier) >> 32) + dividend) >> shift;
  }
};

/// The iteration space, the fastest dimension first. The host splits loops until all offsets fit in 32 bits.
struct Geometry {
  uint32_t count;
  int ndim;
  /// A thread's elements lie a block apart rather than side by side, which suits outputs that cannot take packs.
  bool interleaved;
  /// For tiles and columns: the first two sizes, while `sizes` counts those there.
  uint32_t columns;
  uint32_t rows;
  Divisor sizes[most_dims];
};

/// How a kernel reaches an operand.
enum class Access : uint8_t {
  Dense,       ///< aligned packs, at the iteration's own number
  Misaligned,  ///< as Dense, but at any address
  Packed,      ///< aligned packs, at computed offsets
  Repeated,    ///< one element for the whole pack
  Scattered,   ///< element by element; always right
  Transposed,  ///< tiled kernel: along the second dimension, and turned in shared memory
};

struct Operand {
  void* data;
  Access access;
  int32_t strides[most_dims];
};

/// The kernels take a prefix of the host's arrays.
template <class T, int count>
struct Prefix {
  T items[count > 0 ? count : 1];
};

template <int... values>
struct Integers {};

template <int first, int count, int... tail>
struct Counting : Counting<first, count - 1, first + count - 1, tail...> {};
template <int first, int... all>
struct Counting<first, 0, all...> {
  using Type = Integers<all...>;
};

/// How the work is laid out for operands of these element sizes.
struct Tuning {
  int widest;       ///< the bytes in the widest element
  int input_bytes;  ///< the sum over the inputs

  WICK_HOST_DEVICE constexpr int pack_width() const { return 16 / widest; }
  WICK_HOST_DEVICE constexpr int tile_side() const { return widest <= 8 && input_bytes <= 8 ? 64 : 32; }
};

}  // namespace wick::detail::cuda
