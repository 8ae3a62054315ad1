// A hash table of keys, with linear probing, into which many threads insert at once. An entry never changes once it is
// set, so an old value from a cache does no harm.
#pragma once

#include "hash.h"
#include "key_order.h"

namespace wick::detail {

WICK_HOST_DEVICE uint64_t load_now(const uint64_t* word) {
#ifdef __CUDA_ARCH__
  return *static_cast<const volatile uint64_t*>(word);
#else
  return __atomic_load_n(word, __ATOMIC_RELAXED);
#endif
}

WICK_HOST_DEVICE uint64_t load_cached(const uint64_t* word) {
#ifdef __CUDA_ARCH__
  return *word;
#else
  return load_now(word);
#endif
}

/// These two return the old value.
WICK_HOST_DEVICE uint64_t set_if_zero(uint64_t& word, uint64_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(reinterpret_cast<unsigned long long*>(&word), 0, value);
#else
  return __sync_val_compare_and_swap(&word, 0, value);
#endif
}

WICK_HOST_DEVICE uint64_t fetch_add(uint64_t& word, uint64_t amount) {
#ifdef __CUDA_ARCH__
  return atomicAdd(reinterpret_cast<unsigned long long*>(&word), amount);
#else
  return __atomic_fetch_add(&word, amount, __ATOMIC_RELAXED);
#endif
}

/// The work of `backend::HashKeys`.
template <class Key>
struct KeyTable {
  const Key* keys;
  KeyOrder<Key> order;
  int slot_bits;
  uint64_t* entries;  ///< 0 where there is none; so the key 0 has a slot of its own, after the others
  uint64_t* count;
  int64_t* examples;
  int64_t* slots;

  WICK_HOST_DEVICE uint64_t most_keys() const { return uint64_t{1} << (slot_bits - 1); }
  WICK_HOST_DEVICE bool has_given_up() const { return load_now(count) > most_keys(); }

  WICK_HOST_DEVICE void insert(int64_t position, Key key) const {
    constexpr int most_probes = 256;
    const uint64_t entry = key != 0 ? key : 1;
    uint64_t slot = key != 0 ? mix_bits(key) >> (64 - slot_bits) : 2 * most_keys();
    for (int probe = 0; probe < most_probes; ++probe, slot = (slot + 1) & (2 * most_keys() - 1)) {
      uint64_t found = load_cached(&entries[slot]);
      if (found == 0) found = load_now(&entries[slot]);
      if (found == 0) {
        if (has_given_up() || (key != 0 && order.is_shared(order.encode(key)))) break;
        found = set_if_zero(entries[slot], entry);
        if (const uint64_t number = found == 0 ? fetch_add(*count, 1) : most_keys(); number < most_keys())
          examples[number] = position;
      }
      if (found == 0 || found == entry) {
        slots[position] = static_cast<int64_t>(slot);
        return;
      }
    }
    if (!has_given_up()) fetch_add(*count, most_keys() + 1);
  }
};

}  // namespace wick::detail
