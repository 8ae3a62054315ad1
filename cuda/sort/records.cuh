// What an element is while a sample sort moves it. The column breaks ties, so no two records of a row are equal, and a
// step that is not stable still leads to the stable order.
#pragma once

#include "runtime/warp.cuh"
#include "sort.h"

namespace wick::detail::cuda {

struct NoPayload {};

template <class Key>
struct KeyAndColumn {
  Key key;
  uint32_t column;

  /// All of it if the key has 32 bits, and otherwise the key.
  __device__ __forceinline__ uint64_t word() const { return sizeof(Key) == 8 ? key : uint64_t{key} << 32 | column; }

  __device__ __forceinline__ bool operator<(const KeyAndColumn& other) const {
    if constexpr (sizeof(Key) == 8) return (key < other.key) | ((key == other.key) & (column < other.column));
    return word() < other.word();
  }
};

template <class Key, class Payload>
struct Record : KeyAndColumn<Key> {
  Payload payload;
};

/// In global or shared memory, with an array for each part, so that each moves in one aligned access.
template <class Key, class Payload = NoPayload>
class Records {
 public:
  static constexpr bool has_payload = !is_same<Payload, NoPayload>;
  static constexpr int payload_bytes = has_payload ? sizeof(Payload) : 0;
  static constexpr int bytes = sizeof(Key) + sizeof(uint32_t) + payload_bytes;

  Records() = default;
  __host__ __device__ __forceinline__ Records(void* memory, int64_t count)
      : words_(static_cast<uint64_t*>(memory)),
        payloads_(reinterpret_cast<Payload*>(words_ + count)),
        columns_(reinterpret_cast<uint32_t*>(reinterpret_cast<char*>(payloads_) + count * payload_bytes)) {}
  Records(Context& context, int64_t count) : Records(context.scratch(count * bytes), count) {}

  __device__ __forceinline__ uint64_t* words() const { return words_; }

  template <class Index>
  __device__ __forceinline__ KeyAndColumn<Key> key_and_column(Index index) const {
    const uint64_t word = words_[index];
    if constexpr (sizeof(Key) == 8) return {static_cast<Key>(word), columns_[index]};
    return {static_cast<Key>(word >> 32), static_cast<uint32_t>(word)};
  }

  template <class Index>
  __device__ __forceinline__ Record<Key, Payload> load(Index index, bool exists = true) const {
    if (!exists) return {};
    return {key_and_column(index), has_payload ? payloads_[index] : Payload{}};
  }

  template <class Index>
  __device__ __forceinline__ void store(Index index, const Record<Key, Payload>& record) const {
    words_[index] = record.word();
    if constexpr (sizeof(Key) == 8) columns_[index] = record.column;
    if constexpr (has_payload) payloads_[index] = record.payload;
  }

  __device__ __forceinline__ Records from(uint64_t start) const {
    Records rest = *this;
    rest.words_ += start;
    rest.payloads_ += start;
    rest.columns_ += start;
    return rest;
  }

 private:
  uint64_t* words_;
  Payload* payloads_;
  uint32_t* columns_;
};

/// The slots of a thread's items, of which each warp has neighbouring ones with its lanes side by side.
template <int items>
class OwnSlots {
 public:
  __device__ __forceinline__ explicit OwnSlots(int size) : first_(this_warp() * in_warp + this_lane()), size_(size) {}

  static __host__ __device__ int threads_for(int size) { return ceil_div(size, in_warp) * warp_threads; }

  /// Calls `action(item, slot, exists)` also past the end, so that no item waits for a branch around the one before.
  template <class Action>
  __device__ __forceinline__ void for_all(const Action& action) const {
    if ((first_ | (in_warp - 1)) < size_) {
#pragma unroll
      for (int item = 0; item < items; ++item) action(item, first_ + item * warp_threads, true);
    } else {
#pragma unroll
      for (int item = 0; item < items; ++item)
        action(item, first_ + item * warp_threads, item * warp_threads < size_ - first_);
    }
  }

  template <class Action>
  __device__ __forceinline__ void for_each(const Action& action) const {
    for_all([&](int item, int slot, bool exists) {
      if (exists) action(item, slot);
    });
  }

 private:
  static constexpr int in_warp = items * warp_threads;
  int first_;
  int size_;
};

/// The rows of a job, as records. It must not be in place, as the input is read again for the bits of zeros and NaNs.
template <class Key, class Payload = NoPayload>
struct RecordRows {
  static constexpr bool has_payload = Records<Key, Payload>::has_payload;

  SortRows<Key> job;
  const Payload* payloads = nullptr;
  Payload* sorted_payloads = nullptr;

  /// These, with the inputs from one element on and the outputs from another.
  __host__ __device__ __forceinline__ RecordRows from(int64_t input_start, int64_t output_start) const {
    RecordRows rest = *this;
    rest.job.input += input_start;
    if (job.values != nullptr) rest.job.values += output_start;
    if (job.indices != nullptr) rest.job.indices += output_start;
    if constexpr (has_payload) {
      rest.payloads += input_start;
      rest.sorted_payloads += output_start;
    }
    return rest;
  }

  // These two are for the first row.
  __device__ __forceinline__ Record<Key, Payload> load(int column, bool exists = true) const {
    return {{job.order.encode(exists ? job.input[column] : 0), static_cast<uint32_t>(column)},
            has_payload && exists ? payloads[column] : Payload{}};
  }

  __device__ __forceinline__ void store(uint32_t place, const Record<Key, Payload>& record) const {
    if (job.values != nullptr) job.values[place] = job.order.restore(record.key, job.input, record.column);
    if (job.indices != nullptr) job.indices[place] = record.column;
    if constexpr (has_payload) sorted_payloads[place] = record.payload;
  }
};

}  // namespace wick::detail::cuda
