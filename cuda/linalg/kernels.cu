// The steps that cuBLAS and cuSOLVER lack or are slow at. A block on a triangle's diagonal is solved by substitution, a
// warp's rows at a time, and reads only that triangle. Pivots become a permutation by tracing each row back through the
// swaps.
#include "kernels.h"
#include "portable/small/scalar.h"
#include "runtime/for_each.cuh"
#include "runtime/warp.cuh"

namespace wick::detail::cuda {
namespace {

/// A block has one column of b, and a thread one row. Each warp in turn solves its rows, and the later ones subtract
/// them.
template <class T>
__global__ void __launch_bounds__(DiagonalBlock::largest)
    solve_block_kernel(Matrices t, Part part, Matrices b, DiagonalBlock block) {
  using small::operator-;
  using small::operator*;
  using small::operator/;
  __shared__ T solved[DiagonalBlock::largest];
  const int64_t index = blockIdx.x / b.columns;
  const int own_step = min(static_cast<int>(threadIdx.x), block.size - 1);
  const auto row_at = [&](int step) { return block.first + (holds_upper(part) ? block.size - 1 - step : step); };
  const auto entry = [&](int step) {
    return reinterpret_cast<const T*>(t.data)[t.offset(index, row_at(own_step), row_at(step))];
  };
  T& place = reinterpret_cast<T*>(b.data)[b.offset(index, row_at(own_step), blockIdx.x % b.columns)];
  const T diagonal = is_strict(part) ? T{} : entry(own_step);
  T own = place;
  for (int start = 0; start < block.size; start += warp_threads) {
    const int turn = start / warp_threads;
    T entries[warp_threads];
#pragma unroll
    for (int step = 0; step < warp_threads; ++step) entries[step] = start + step < own_step ? entry(start + step) : T{};
    if (this_warp() == turn) {
#pragma unroll
      for (int step = 0; step < warp_threads; ++step) {
        if (this_lane() == step && !is_strict(part)) own = own / diagonal;
        const T value = warp_group().shfl(own, step);
        if (this_lane() > step) own = own - entries[step] * value;
      }
      solved[threadIdx.x] = own;
    }
    __syncthreads();
    if (this_warp() <= turn) continue;
#pragma unroll
    for (int step = 0; step < warp_threads; ++step) own = own - entries[step] * solved[start + step];
  }
  if (threadIdx.x < block.size) place = own;
}

struct Narrow {
  const int64_t* wide;
  int32_t* narrow;

  __device__ __forceinline__ void operator()(Point point) const { narrow[point.outer] = wide[point.outer]; }
};

/// Each row follows the swaps back by itself, as one thread would be slow to make them in turn.
struct TraceRow {
  const int32_t* pivots;
  int64_t* order;
  int length;

  __device__ __forceinline__ void operator()(Point point) const {
    const int32_t* own = pivots + point.outer * length;
    int row = point.position;
#pragma unroll 16
    for (int step = length - 1; step >= 0; --step) {
      const int other = own[step] - 1;
      row = row == step ? other : (row == other ? step : row);
    }
    order[point.outer * length + point.position] = row;
  }
};

}  // namespace

void solve_block(const Context& context, const Matrices& t, Part part, const Matrices& b, DiagonalBlock block,
                 DType dtype) {
  visit_dtype(BlasElements{}, dtype, [&]<class T>(Tag<T>) {
    context.launch(solve_block_kernel<T>, b.count * b.columns, ceil_div(block.size, warp_threads) * warp_threads, 0, t,
                   part, b, block);
  });
}

void narrow_pivots(const Context& context, const int64_t* wide, int32_t* narrow, int64_t count) {
  for_each_point(context, {count, 1, 1}, Narrow{wide, narrow});
}

void trace_rows(const Context& context, const Array& pivots, const Array& order) {
  for_each_point(context, {order.shape[0], order.shape[1], 1},
                 TraceRow{pivots.as<int32_t>(), order.as<int64_t>(), static_cast<int>(order.shape[1])});
}

}  // namespace wick::detail::cuda
