// Atomic additions of 64-bit integers, through a block's direct-mapped cache in shared memory. Atomics on one address
// of global memory take turns, so without it a frequent target would set the time. A slot belongs to the first target
// that asks for it, and the others go to global memory at once.
#pragma once

#include "portable/hash.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

class CachedAdder {
 public:
  static constexpr int slot_bits = 12;
  static constexpr int slots = 1 << slot_bits;

  /// Shared memory has no 64-bit addition.
  struct Memory {
    uint32_t owners[slots];
    uint32_t lows[slots];
    uint32_t highs[slots];
  };

  /// How many terms a block should add: few enough that the frequent targets change little among them.
  static int64_t terms_in_block(const Gpu& gpu, int64_t terms) {
    return std::clamp<int64_t>(terms / (8 * gpu.multiprocessors) / slots, 1, 8) * slots;
  }

  /// The whole block must call this, and `flush`. Each block has a hash of its own, so no two targets always collide.
  __device__ __forceinline__ CachedAdder(void* shared, uint64_t* totals)
      : shared_(*static_cast<Memory*>(shared)),
        totals_(reinterpret_cast<unsigned long long*>(totals)),
        multiplier_(mix_bits(blockIdx.x + 1) >> 32 | 1) {
    for (uint32_t slot = threadIdx.x; slot < slots; slot += blockDim.x) {
      shared_.owners[slot] = nobody;
      shared_.lows[slot] = shared_.highs[slot] = 0;
    }
    __syncthreads();
  }

  __device__ __forceinline__ void add(uint64_t target, uint64_t amount) const {
    const uint32_t slot = static_cast<uint32_t>(target) * multiplier_ >> (32 - slot_bits);
    if (target >= nobody || !claim(slot, target)) {
      atomicAdd(&totals_[target], amount);
      return;
    }
    const auto low = static_cast<uint32_t>(amount);
    const uint32_t carry = atomicAdd(&shared_.lows[slot], low) + low < low ? 1 : 0;
    if (const uint32_t high = (amount >> 32) + carry; high != 0) atomicAdd(&shared_.highs[slot], high);
  }

  __device__ __forceinline__ void flush() const {
    __syncthreads();
    for (uint32_t slot = threadIdx.x; slot < slots; slot += blockDim.x) {
      const uint64_t amount = uint64_t{shared_.highs[slot]} << 32 | shared_.lows[slot];
      if (amount != 0) atomicAdd(&totals_[shared_.owners[slot]], amount);
    }
  }

 private:
  static constexpr uint32_t nobody = ~0U;

  __device__ __forceinline__ bool claim(uint32_t slot, uint32_t target) const {
    uint32_t owner = *static_cast<volatile uint32_t*>(&shared_.owners[slot]);
    if (owner == nobody) owner = atomicCAS(&shared_.owners[slot], nobody, target);
    return owner == target || owner == nobody;
  }

  Memory& shared_;
  unsigned long long* totals_;
  uint32_t multiplier_;
};

}  // namespace wick::detail::cuda
