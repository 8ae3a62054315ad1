// Each piece goes to a warp, or to a part of one.
#pragma once

#include "launches.h"

namespace wick::detail::cuda {

template <int size>
struct LaneTeam {
  static constexpr int lanes_in_thread = 1;

  template <class Action>
  __device__ __forceinline__ static void for_each(int count, const Action& action) {
#pragma unroll 1
    for (int index = threadIdx.x % size; index < count; index += size) action(index);
  }

  template <class Read, class Write>
  __device__ __forceinline__ static void for_each(int count, const Read& read, const Write& write) {
    using Value = decltype(read(0));
    constexpr int in_flight = sizeof(Value) <= 8 ? 8 : 4;
#pragma unroll 1
    for (int first = threadIdx.x % size; first < count; first += in_flight * size) {
      Value values[in_flight];
#pragma unroll
      for (int item = 0; item < in_flight; ++item) {
        if (item * size < count - first) values[item] = read(first + item * size);
      }
#pragma unroll
      for (int item = 0; item < in_flight; ++item) {
        if (item * size < count - first) write(first + item * size, values[item]);
      }
    }
  }

  __device__ __forceinline__ static int32_t max(int32_t own) {
    const uint32_t members = ~0U >> (warp_threads - size) << (threadIdx.x % warp_threads / size * size);
#pragma unroll
    for (int distance = size / 2; distance > 0; distance /= 2)
      own = ::max(own, __shfl_xor_sync(members, own, distance));
    return own;
  }

  __device__ __forceinline__ static void raise(int32_t& most, int32_t value) {
    if (threadIdx.x % size == 0 && value > 0) atomicMax(&most, value);
  }
};

template <class Work, class Stored, class T, int lanes>
struct OnPieces {
  using Launch = PiecesLaunch<Work>;
  static constexpr int threads = piece_threads;
  static constexpr int resident_blocks = 8;

  __device__ __forceinline__ static void run(const Launch& launch) {
    uint64_t row = uint64_t{blockIdx.x} * (threads / lanes) + threadIdx.x / lanes;
    const int64_t number = dsp::take_index(row, launch.in_row);
    if (row >= launch.pieces.rows) return;
    launch.work.template run<Stored, T>(launch.operands, dsp::Piece::of(launch.pieces, row, number), LaneTeam<lanes>{});
  }
};

}  // namespace wick::detail::cuda
