// An interpolation sort of the records that a block holds, whose time for each does not depend on their number.
//
// A record goes to one of twice as many buckets as there are records, by where it lies between the least and the
// greatest. Then it counts the smaller ones in its bucket. While the buckets are too crowded for that, each is divided
// in the same way between its own least and greatest. Rounding never reverses an order, so floats do for all of this.
#pragma once

#include <cuda/std/bit>

#include "records.cuh"

namespace wick::detail::cuda {

/// How far a record lies above another, on a scale on which the columns fill the step from one key to the next.
template <class Key>
class RecordDistance {
 public:
  __device__ __forceinline__ explicit RecordDistance(uint32_t row_length)
      : key_step_(::cuda::std::bit_ceil(row_length)) {}

  __device__ __forceinline__ float operator()(KeyAndColumn<Key> from, KeyAndColumn<Key> to) const {
    if constexpr (sizeof(Key) == 8) {
      const auto columns = static_cast<int32_t>(to.column - from.column);
      const bool falls = to.key < from.key;
      const Key keys = falls ? from.key - to.key : to.key - from.key;
      if (keys >> 31 != 0) return static_cast<float>(keys) * static_cast<float>(falls ? -key_step_ : key_step_);
      return static_cast<float>(int64_t{static_cast<int32_t>(to.key - from.key)} * key_step_ + columns);
    } else {
      const auto on_scale = [&](KeyAndColumn<Key> record) {
        return static_cast<int64_t>(uint64_t{record.key} * static_cast<uint32_t>(key_step_) + record.column);
      };
      return static_cast<float>(on_scale(to) - on_scale(from));
    }
  }

 private:
  int32_t key_step_;
};

extern __shared__ uint4 interpolation_memory[];

using InterpolatedSlots = OwnSlots<tuning::interpolation_items>;

/// Beside the record itself: two counters, and its bucket's number.
inline constexpr int interpolation_bytes = 3 * sizeof(uint16_t);

/// How many records a block of this GPU can take.
template <class Key>
int64_t most_interpolated(const Gpu& gpu, int payload_bytes = 0) {
  constexpr int64_t most_warps = 32;
  constexpr int64_t for_sums = 1024;
  constexpr int64_t in_warp = warp_threads * tuning::interpolation_items;
  const int64_t bytes = Records<Key>::bytes + payload_bytes + interpolation_bytes;
  return std::min<int64_t>((gpu.shared_memory_limit - for_sums) / (in_warp * bytes), most_warps) * in_warp;
}

/// The work of as many threads as `InterpolatedSlots` needs. The block's others must have exited.
template <class Key, class Payload>
class BlockInterpolation {
 public:
  static constexpr int items = tuning::interpolation_items;

  static size_t shared_bytes(int threads) {
    return threads * items * (Records<Key, Payload>::bytes + interpolation_bytes);
  }

  __device__ __forceinline__ BlockInterpolation(int size, uint32_t row_length)
      : threads_(InterpolatedSlots::threads_for(size)),
        size_(size),
        own_(size),
        row_length_(row_length),
        counters_(reinterpret_cast<uint32_t*>(interpolation_memory)),
        bucket_of_slot_(reinterpret_cast<uint16_t*>(counters_ + threads_ * items)),
        slots_(bucket_of_slot_ + threads_ * items, threads_ * items) {}

  /// `position(record)` may never fall as the records rise, and is no NaN.
  template <class Source, class Position>
  __device__ __forceinline__ void sort(const Source& source, const Position& position,
                                       const RecordRows<Key, Payload>& output) {
    own_.for_all([&](int item, int slot, bool exists) { records_[item] = source.load(slot, exists); });
    clear_counters();
    choose_first_buckets(position);
    for (uint32_t pairs = distribute(); pairs > tuning::most_pairs_for_record * size_;)
      pairs = refine(size_, row_length_);
#pragma unroll 1
    for (int slot = threadIdx.x; slot < size_; slot += threads_) {
      const Record<Key, Payload> own = slots_.load(slot);
      auto [other, end] = bucket_around(slot);
      int place = other;
#pragma unroll 1
      do {
        if (slots_.key_and_column(other) < own) ++place;
      } while (++other < end);
      output.store(place, own);
    }
  }

 private:
  static_assert(items == 8, "a thread's counters are two vectors");

  struct Bucket {
    int start;
    int end;
  };

  /// Two counters share a word. They become the buckets' first slots, and the last bucket stays empty.
  __device__ __forceinline__ const uint16_t* starts() const { return reinterpret_cast<uint16_t*>(counters_); }
  __device__ __forceinline__ uint4* own_counters() const {
    return reinterpret_cast<uint4*>(counters_) + 2 * threadIdx.x;
  }

  __device__ __forceinline__ void clear_counters() const {
    auto* const vectors = reinterpret_cast<uint4*>(counters_);
    vectors[threadIdx.x] = vectors[threads_ + threadIdx.x] = uint4{};
  }

  __device__ __forceinline__ Bucket bucket_around(uint32_t slot) const {
    const uint32_t bucket = bucket_of_slot_[slot];
    return {starts()[bucket], starts()[bucket + 1]};
  }

  /// Shares out buckets among `count` records, whose positions span `width`.
  static __device__ __forceinline__ uint32_t interpolate(float above_least, float width, uint32_t count) {
    return min(__float2uint_rz(above_least * __fdividef(static_cast<float>(2 * count - 1), width)), 2 * count - 2);
  }

  /// Turns the bits of a float into an integer of the same order, and back.
  static __device__ __forceinline__ int32_t ordered(int32_t bits) { return bits ^ (bits >> 31 & highest<int32_t>); }

  template <class Position>
  __device__ __forceinline__ void choose_first_buckets(const Position& position) {
    // Records beyond this go to the ends, and leave the range to the others.
    constexpr float far = 0x1p120F;
    float positions[items];
    float least = far;
    float greatest = -far;
    own_.for_all([&](int item, int /*slot*/, bool exists) {
      positions[item] = position(records_[item]);
      const float near = exists & (fabsf(positions[item]) < far) ? positions[item] : NAN;
      least = fminf(least, near);
      greatest = fmaxf(greatest, near);
    });
    __shared__ int2 of_warps[warp_threads];
    const int2 of_warp{warp_min(ordered(__float_as_int(least))), warp_max(ordered(__float_as_int(greatest)))};
    if (this_lane() == 0) of_warps[this_warp()] = of_warp;
    __syncthreads();
    const int2 ends = of_warps[min(this_lane(), threads_ / warp_threads - 1)];
    least = __int_as_float(ordered(warp_min(ends.x)));
    const float width = fmaxf(__int_as_float(ordered(warp_max(ends.y))) - least, 0x1p-100F);
    // The least and the far ones are often many, and are spared a round by buckets of their own.
    const float scale = __fdividef(static_cast<float>(max(2 * size_ - 5, 1)), width);
    own_.for_all([&](int item, int /*slot*/, bool /*exists*/) {
      buckets_[item] = min(__float2uint_ru(fmaf(positions[item] - least, scale, 1)), 2 * size_ - 2);
    });
  }

  /// Puts the records into the slots, bucket by bucket. Returns how many pairs of them share a bucket.
  __device__ __forceinline__ uint32_t distribute() {
    uint32_t pairs = 0;
    own_.for_all([&](int item, int /*slot*/, bool exists) {
      buckets_[item] = exists ? buckets_[item] : 2 * this_lane();
      const uint32_t shift = buckets_[item] % 2 * 16;
      const uint32_t earlier = atomicAdd(&counters_[buckets_[item] / 2], (exists ? 1U : 0) << shift) >> shift & 0xffff;
      buckets_[item] |= earlier << 16;
      pairs += exists ? earlier : 0;
    });
    __syncthreads();

    const uint4 halves[2] = {own_counters()[0], own_counters()[1]};
    const auto both = [](uint32_t word) { return word * 0x10001 >> 16; };
    uint32_t count = 0;
#pragma unroll
    for (const uint4& half : halves) count += half.x + half.y + half.z + half.w;
    count = both(count);
    uint32_t start = sum_of_earlier_lanes(count);
    __shared__ uint2 of_warps[warp_threads];
    pairs = warp_sum(pairs);
    if (this_lane() == warp_threads - 1) of_warps[this_warp()] = {start + count, pairs};
    __syncthreads();

    const uint2 sums = this_lane() < threads_ / warp_threads ? of_warps[this_lane()] : uint2{};
    start += warp_sum(this_lane() < this_warp() ? sums.x : 0);
    const auto advance = [&](uint32_t word) {
      return ::cuda::std::exchange(start, start + both(word)) * 0x10001 + (word << 16);
    };
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const uint4 words = halves[half];
      own_counters()[half] = {advance(words.x), advance(words.y), advance(words.z), advance(words.w)};
    }
    __syncthreads();

    own_.for_all(
        [&](int item, int /*slot*/, bool /*exists*/) { buckets_[item] += starts()[buckets_[item] & 0xffff] << 16; });
    own_.for_each([&](int item, uint32_t /*slot*/) {
      slots_.store(buckets_[item] >> 16, records_[item]);
      bucket_of_slot_[buckets_[item] >> 16] = buckets_[item];
    });
    __syncthreads();
    return warp_sum(sums.y);
  }

  /// A bucket's least and greatest record always part, so its range shrinks by at least the number that it holds.
  __device__ __forceinline__ void divide_buckets() {
    float positions[items];
    own_.for_all([&](int item, int slot, bool exists) {
      records_[item] = slots_.load(slot, exists);
      const auto [start, end] = bucket_around(exists ? slot : 0);
      positions[item] = RecordDistance<Key>(row_length_)(slots_.key_and_column(start), records_[item]);
      buckets_[item] = start | end << 16;
    });
    __syncthreads();
    clear_counters();
    // In place of each bucket's first record: how far the others reach below it, and how far above.
    auto* const reaches = reinterpret_cast<uint2*>(slots_.words());
    own_.for_each([&](int /*item*/, uint32_t slot) { reaches[slot] = {}; });
    __syncthreads();
    own_.for_each([&](int item, uint32_t slot) {
      uint2& reach = reaches[buckets_[item] & 0xffff];
      const uint32_t magnitude = __float_as_uint(fabsf(positions[item]));
      const uint32_t first_of_warp = slot - this_lane();
      if ((buckets_[item] & 0xffff) <= first_of_warp && first_of_warp + warp_threads <= buckets_[item] >> 16) {
        const uint2 of_warp{warp_max(positions[item] < 0 ? magnitude : 0),
                            warp_max(positions[item] > 0 ? magnitude : 0)};
        if (this_lane() < 2)
          atomicMax(this_lane() == 0 ? &reach.x : &reach.y, this_lane() == 0 ? of_warp.x : of_warp.y);
      } else {
        atomicMax(positions[item] < 0 ? &reach.x : &reach.y, magnitude);
      }
    });
    __syncthreads();
    own_.for_each([&](int item, uint32_t /*slot*/) {
      const uint32_t start = buckets_[item] & 0xffff;
      const float below = __uint_as_float(reaches[start].x);
      const float width = fmaxf(below + __uint_as_float(reaches[start].y), 1);
      buckets_[item] = 2 * start + interpolate(positions[item] + below, width, (buckets_[item] >> 16) - start);
    });
  }

  /// A further round. It is a call, so that it takes no registers from the first.
  static __device__ __noinline__ uint32_t refine(int size, uint32_t row_length) {
    BlockInterpolation round(size, row_length);
    round.divide_buckets();
    return round.distribute();
  }

  int threads_;
  int size_;
  InterpolatedSlots own_;
  uint32_t row_length_;
  uint32_t* counters_;
  uint16_t* bucket_of_slot_;
  Records<Key, Payload> slots_;
  Record<Key, Payload> records_[items];
  uint32_t buckets_[items];  ///< and in the high half, for a while, what goes with each
};

}  // namespace wick::detail::cuda
