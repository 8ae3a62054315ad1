// Each piece goes to a warp, or to a part of one.
#pragma once

#include "launches.h"

namespace wick::detail::cuda {

struct LaneTeam {
  int size;

  template <class Read, class Write>
  __device__ __forceinline__ void for_each(int64_t begin, int64_t end, const Read& read, const Write& write) const {
    int64_t first = begin + (threadIdx.x & (size - 1));
    for (; first + (columns_in_flight - 1) * size < end; first += columns_in_flight * size) {
      decltype(read(first)) values[columns_in_flight];
#pragma unroll
      for (int item = 0; item < columns_in_flight; ++item) values[item] = read(first + item * size);
#pragma unroll
      for (int item = 0; item < columns_in_flight; ++item) write(first + item * size, values[item]);
    }
#pragma unroll 1
    for (; first < end; first += size) write(first, read(first));
  }

  __device__ __forceinline__ void raise(int32_t& most, int32_t own) const {
    const uint32_t members = ~0U >> (warp_threads - size) << (threadIdx.x % warp_threads & -size);
    if (!__any_sync(members, own > 0)) return;
    for (int distance = size / 2; distance > 0; distance /= 2) own = max(own, __shfl_xor_sync(members, own, distance));
    if ((threadIdx.x & (size - 1)) == 0) atomicMax(&most, own);
  }
};

template <class Work, class Stored, class T>
struct OnPieces {
  using Launch = PiecesLaunch<Work>;
  static constexpr int threads = block_threads;
  static constexpr int resident_blocks = 3;

  __device__ __forceinline__ static void run(const Launch& launch) {
    uint64_t row = (uint64_t{blockIdx.x} * threads + threadIdx.x) >> launch.lane_bits;
    const int64_t number = dsp::take_index(row, launch.in_row);
    if (row >= launch.pieces.rows) return;
    launch.work.template run<Stored, T>(launch.operands, dsp::Piece::of(launch.pieces, row, number),
                                        LaneTeam{1 << launch.lane_bits});
  }
};

}  // namespace wick::detail::cuda
