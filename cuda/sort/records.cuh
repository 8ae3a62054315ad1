// What an element is while a sample sort moves it. The column breaks ties, so no two records of a row are equal, and a
// step that is not stable still leads to the stable order.
#pragma once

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
  __device__ __forceinline__ Record<Key, Payload> load(Index index) const {
    return {key_and_column(index), has_payload ? payloads_[index] : Payload{}};
  }

  template <class Index>
  __device__ __forceinline__ void store(Index index, const Record<Key, Payload>& record) const {
    words_[index] = record.word();
    if constexpr (sizeof(Key) == 8) columns_[index] = record.column;
    if constexpr (has_payload) payloads_[index] = record.payload;
  }

 private:
  uint64_t* words_;
  Payload* payloads_;
  uint32_t* columns_;
};

/// The rows of a job, as records. It must not be in place, as the input is read again for the bits of zeros and NaNs.
template <class Key, class Payload = NoPayload>
struct RecordRows {
  static constexpr bool has_payload = Records<Key, Payload>::has_payload;

  SortRows<Key> job;
  const Payload* payloads = nullptr;
  Payload* sorted_payloads = nullptr;

  __device__ __forceinline__ Record<Key, Payload> load(int64_t row_start, uint32_t column) const {
    return {{job.order.encode((job.input + row_start)[column]), column},
            has_payload ? (payloads + row_start)[column] : Payload{}};
  }

  __device__ __forceinline__ void store(int64_t row_start, int64_t offset, const Record<Key, Payload>& record) const {
    if (job.values != nullptr) job.values[offset] = job.order.restore(record.key, job.input + row_start, record.column);
    if (job.indices != nullptr) job.indices[offset] = record.column;
    if constexpr (has_payload) sorted_payloads[offset] = record.payload;
  }
};

}  // namespace wick::detail::cuda
