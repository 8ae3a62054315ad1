// Triangular systems with few right sides, in one kernel. A warp has 32 rows of some right sides. It subtracts the
// unknowns of each earlier warp as they appear, and then solves its own. Those of the same block pass through shared
// memory. The others appear in global memory that starts with all bits set.
#include <cuda_pipeline_primitives.h>

#include "core/dispatch.h"
#include "divider.cuh"
#include "kernels.h"
#include "runtime/warp.cuh"

namespace wick::detail::cuda {
namespace {

using small::operator-;
using small::operator*;

constexpr int most_warps = 4;

/// One warp's unknowns. No result is written as the NaN that has all bits set.
template <class T, int width>
struct Unknowns {
  using Word = Unsigned<sizeof(RealPart<T>)>;
  static constexpr int size = width * sizeof(T) / sizeof(Word);
  static constexpr Word absent = highest<Word>;

  volatile Word words[size][warp_threads];

  __device__ __forceinline__ void write(const T (&values)[width]) {
    Word bits[size];
    memcpy(bits, values, sizeof(bits));
#pragma unroll
    for (int index = 0; index < size; ++index) words[index][this_lane()] = small::smaller(bits[index], absent - 1);
  }

  /// Waits for them.
  __device__ __forceinline__ void read(T (&values)[width]) const {
    Word bits[size];
    for (bool is_missing = true; is_missing;) {
      is_missing = false;
#pragma unroll
      for (int index = 0; index < size; ++index) is_missing |= (bits[index] = words[index][this_lane()]) == absent;
    }
    memcpy(values, bits, sizeof(bits));
  }
};

template <class T, int width>
struct alignas(16) WarpMemory {
  T known[warp_threads][width];                  ///< the unknowns of earlier blocks' warps in turn, and then its own
  T squares[2][warp_threads][warp_threads + 1];  ///< of the triangle, by columns
};

/// Steps count the rows in the order in which they are solved.
template <class T, int width>
struct Systems {
  Matrices t;
  Part part;
  Matrices b;
  uint32_t groups;             ///< of `width` right sides
  uint32_t blocks;             ///< for each group
  uint32_t* drawn;             ///< starts at -1
  Unknowns<T, width>* solved;  ///< for each warp; both are null if each group has one block

  __device__ __forceinline__ int row_at(int step) const { return holds_upper(part) ? t.rows - 1 - step : step; }

  /// The lanes follow the triangle through memory. Rows beyond it are left as they are.
  __device__ __forceinline__ void fetch(T (&square)[warp_threads][warp_threads + 1], int64_t matrix, int first_row,
                                        int first_column) const {
    const int lane_row = t.row_major ? 0 : this_lane();
    const int lane_column = t.row_major ? this_lane() : 0;
    const int first_across = t.row_major ? first_row : first_column;
    const int count = first_row + lane_row < t.rows && first_column + lane_column < t.rows ? t.rows - first_across : 0;
    const T* source = reinterpret_cast<const T*>(t.data) +
                      t.offset(matrix, row_at(first_row + lane_row), row_at(first_column + lane_column));
    T* const target = &square[lane_column][lane_row];
#pragma unroll 8
    for (int line = 0; line < warp_threads; ++line, source += holds_upper(part) ? -t.leading : t.leading) {
      if (line < count)
        __pipeline_memcpy_async(target + line * (t.row_major ? 1 : warp_threads + 1), source, sizeof(T));
    }
  }
};

/// The steps have no branch, so that those of the right sides overlap. Each lane keeps what is left of its row, and
/// divides that once more at the end.
template <class T, int width, class Divide>
__device__ __forceinline__ void solve_square(const T (&square)[warp_threads][warp_threads + 1], int rows,
                                             T (&own)[width], const Divide& divide) {
#pragma unroll 4
  for (int step = 0; step + 1 < rows; ++step) {
    const T entry = square[step][this_lane()];
    T updated[width];
#pragma unroll
    for (int column = 0; column < width; ++column)
      updated[column] = own[column] - entry * warp_group().shfl(divide(own[column]), step);
#pragma unroll
    for (int column = 0; column < width; ++column) own[column] = this_lane() > step ? updated[column] : own[column];
  }
#pragma unroll
  for (T& value : own) value = divide(value);
}

template <class T, int width>
__global__ void __launch_bounds__(most_warps* warp_threads)
    substitute_kernel(const __grid_constant__ Systems<T, width> systems) {
  extern __shared__ uint4 shared[];
  __shared__ uint32_t number;
  auto* const warps = reinterpret_cast<WarpMemory<T, width>*>(shared);
  WarpMemory<T, width>& memory = warps[this_warp()];
  // Blocks draw their rows as they start, so that each waits only for running ones.
  if (threadIdx.x == 0) number = systems.drawn != nullptr ? atomicAdd(systems.drawn, 1) + 1 : blockIdx.x;
  __syncthreads();
  const uint32_t all_groups = gridDim.x / systems.blocks;
  const uint32_t group = number % all_groups;
  const int block_warps = blockDim.x / warp_threads;
  const int first_turn = number / all_groups * block_warps;
  const int own_turn = first_turn + this_warp();
  const int rows = min(systems.t.rows - own_turn * warp_threads, warp_threads);
  const int64_t matrix = group / systems.groups;
  const int first_column = group % systems.groups * width;
  Unknowns<T, width>* const solved = systems.solved + int64_t{group} * systems.blocks * block_warps;

  const auto fetch = [&](int turn) {
    if (turn <= own_turn) systems.fetch(memory.squares[turn % 2], matrix, own_turn * warp_threads, turn * warp_threads);
    __pipeline_commit();
  };
  const auto place = [&](int column) {
    const bool exists = this_lane() < rows && first_column + column < systems.b.columns;
    const int row = systems.row_at(own_turn * warp_threads + this_lane());
    return exists ? reinterpret_cast<T*>(systems.b.data) + systems.b.offset(matrix, row, first_column + column)
                  : nullptr;
  };
  fetch(0);
  fetch(1);
  T own[width];
#pragma unroll
  for (int column = 0; column < width; ++column) own[column] = place(column) != nullptr ? *place(column) : T{};

  const auto subtract = [&](int turn, const WarpMemory<T, width>& source) {
    __pipeline_wait_prior(1);
    __syncwarp();
#pragma unroll
    for (int step = 0; step < warp_threads; ++step) {
      const T entry = memory.squares[turn % 2][step][this_lane()];
#pragma unroll
      for (int column = 0; column < width; ++column) own[column] = own[column] - entry * source.known[step][column];
    }
    __syncwarp();
    fetch(turn + 2);
  };
  const auto solve = [&] {
    __pipeline_wait_prior(0);
    __syncwarp();
    const auto& square = memory.squares[own_turn % 2];
    if (is_strict(systems.part)) {
      solve_square(square, rows, own, [](T rest) { return rest; });
    } else {
      solve_square(square, rows, own, Divider<T>(square[this_lane()][this_lane()]));
    }
    if (systems.solved != nullptr) solved[own_turn].write(own);
#pragma unroll
    for (int column = 0; column < width; ++column) memory.known[this_lane()][column] = own[column];
  };

  for (int turn = 0; rows > 0 && turn < first_turn; ++turn) {
    solved[turn].read(memory.known[this_lane()]);
    subtract(turn, memory);
  }
  for (int warp = 0; warp < block_warps; ++warp) {
    if (rows > 0 && warp == this_warp()) solve();
    __syncthreads();
    if (rows > 0 && warp < this_warp()) subtract(first_turn + warp, warps[warp]);
  }
#pragma unroll
  for (int column = 0; column < width; ++column) {
    if (place(column) != nullptr) *place(column) = own[column];
  }
}

template <class T, int width>
void launch_substitution(Context& context, const Matrices& t, Part part, const Matrices& b) {
  const int turns = ceil_div(t.rows, warp_threads);
  const int fitting = (context.gpu().shared_memory_limit - sizeof(uint4)) / sizeof(WarpMemory<T, width>);
  const int warps = std::min({turns, most_warps, fitting});
  Systems<T, width> systems{t, part, b, static_cast<uint32_t>(ceil_div(b.columns, width)),
                            static_cast<uint32_t>(ceil_div(turns, warps))};
  const int64_t blocks = t.count * systems.groups * systems.blocks;
  if (systems.blocks > 1) {
    const int64_t count = blocks * warps;
    systems.solved = context.filled<Unknowns<T, width>>(count + 1, 0xFF);
    systems.drawn = reinterpret_cast<uint32_t*>(systems.solved + count);
  }
  context.launch(substitute_kernel<T, width>, blocks, warps * warp_threads, warps * sizeof(WarpMemory<T, width>),
                 systems);
}

}  // namespace

void substitute(Context& context, const Matrices& t, Part part, const Matrices& b, DType dtype) {
  // Right sides that share a warp share its reads of the triangle, but each lengthens its steps.
  constexpr int width = 4;
  constexpr int warps_to_fill_multiprocessor = 32;
  const int64_t warps = t.count * b.columns * ceil_div(t.rows, warp_threads);
  const bool shares = b.columns > 1 && warps > warps_to_fill_multiprocessor * context.gpu().multiprocessors;
  visit_dtype(BlasElements{}, dtype, [&]<class T>(Tag<T>) {
    (shares ? launch_substitution<T, width> : launch_substitution<T, 1>)(context, t, part, b);
  });
}

}  // namespace wick::detail::cuda
