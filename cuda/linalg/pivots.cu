// Pivots as LAPACK has them. They become a permutation by tracing each row back through the swaps.
#include "kernels.h"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {
namespace {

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

void narrow_pivots(const Context& context, const int64_t* wide, int32_t* narrow, int64_t count) {
  for_each_point(context, {count, 1, 1}, Narrow{wide, narrow});
}

void trace_rows(const Context& context, const Array& pivots, const Array& order) {
  for_each_point(context, {order.shape[0], order.shape[1], 1},
                 TraceRow{pivots.as<int32_t>(), order.as<int64_t>(), static_cast<int>(order.shape[1])});
}

}  // namespace wick::detail::cuda
