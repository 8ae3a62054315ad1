// How kernels read and write a `SampleGuard`. Its word has a bit for each byte in which splitters differ, and above
// those one for a bucket that overflowed.
#pragma once

#include <cuda/atomic>

#include "sort.h"

namespace wick::detail::cuda {

inline constexpr uint32_t overflow_bit = 1 << 8;

__device__ __forceinline__ uint32_t word_of(SampleGuard guard) {
  return ::cuda::atomic_ref<uint32_t, ::cuda::thread_scope_device>(*guard.word).load(::cuda::memory_order_relaxed);
}

__device__ __forceinline__ bool wants_sweeps(SampleGuard guard) {
  if (guard.word == nullptr) return true;
  const uint32_t word = word_of(guard);
  return (word >= overflow_bit) | (__popc(word) <= guard.most_swept_bytes);
}

__device__ __forceinline__ void report_overflow(SampleGuard guard) { atomicOr(guard.word, overflow_bit); }

template <class Key>
__device__ __forceinline__ void report_difference(SampleGuard guard, Key difference) {
  uint32_t bytes = 0;
#pragma unroll
  for (int byte = 0; byte < sizeof(Key); ++byte) bytes |= (difference >> 8 * byte & 0xff) != 0 ? 1U << byte : 0;
  if ((bytes & ~word_of(guard)) != 0) atomicOr(guard.word, bytes);
}

}  // namespace wick::detail::cuda
