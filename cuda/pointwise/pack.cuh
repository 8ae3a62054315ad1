// Vectorised accesses: a pack is neighbouring elements that one instruction loads or stores. Its address must be a
// multiple of its size, unless a function says otherwise.
#pragma once

#include "core/element.h"

namespace wick::detail::cuda {

/// Narrow elements stay packed in 32-bit registers until they are read, so that a load does not stall on unpacking.
template <class T, int width>
struct alignas(sizeof(T) * width) Pack {
  static constexpr int bytes = sizeof(T) * width;
  using Word = Unsigned<sizeof(T) >= 8 ? 8 : (bytes < 4 ? bytes : 4)>;
  static constexpr int lanes_in_word = sizeof(Word) / sizeof(T);  // NOLINT(bugprone-sizeof-expression): it may be 1

  Word words[bytes / sizeof(Word)];

  __device__ __forceinline__ T operator[](int lane) const {
    if constexpr (sizeof(T) == 16) {
      return bit_cast<T>(*this);
    } else {
      const auto bits = static_cast<Unsigned<sizeof(T)>>(words[lane / lanes_in_word] >> shift_of(lane));
      if constexpr (is_same<T, bool>) {
        return bits != 0;
      } else {
        return bit_cast<T>(bits);
      }
    }
  }

  /// The lane must still be zero.
  __device__ __forceinline__ void set(int lane, T value) {
    if constexpr (sizeof(T) == 16) {
      *this = bit_cast<Pack>(value);
    } else {
      words[lane / lanes_in_word] |= Word{bit_cast<Unsigned<sizeof(T)>>(value)} << shift_of(lane);
    }
  }

  __device__ __forceinline__ static Pack of(const T (&values)[width]) {
    Pack pack{};
#pragma unroll
    for (int lane = 0; lane < width; ++lane) pack.set(lane, values[lane]);
    return pack;
  }

 private:
  __device__ __forceinline__ static int shift_of(int lane) { return lane % lanes_in_word * 8 * sizeof(T); }
};

/// The most bytes, up to 16, that divide a number whose bits are those of all sizes and addresses.
WICK_HOST_DEVICE int64_t widest_unit(uint64_t bits) { return (bits | 16) & -(bits | 16); }

/// One element, in one instruction also if it is complex.
template <class T>
__device__ __forceinline__ T load_element(const T* address) {
  const Pack<T, 1> pack = *reinterpret_cast<const Pack<T, 1>*>(address);
  return pack[0];
}

/// Shifts a pack of narrow elements out of the aligned words that cover it, which reach up to 4 bytes beyond it.
template <class T, int width>
__device__ __forceinline__ Pack<T, width> load_misaligned(const T* address) {
  const auto excess = static_cast<uint32_t>(reinterpret_cast<uint64_t>(address) % 4);
  const auto* words = reinterpret_cast<const uint32_t*>(reinterpret_cast<const char*>(address) - excess);
  Pack<T, width> pack;
#pragma unroll
  for (int word = 0; word < Pack<T, width>::bytes / 4; ++word) {
    pack.words[word] = __funnelshift_r(words[word], words[word + 1], 8 * excess);
  }
  return pack;
}

template <class T>
__device__ __forceinline__ void store_element(T* address, T value) {
  *reinterpret_cast<Pack<T, 1>*>(address) = Pack<T, 1>::of({value});
}

}  // namespace wick::detail::cuda
