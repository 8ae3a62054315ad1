// A sparse matrix times a vector in one kernel, for rows of similar lengths. A few neighbouring lanes share each row.
#include <bit>

#include "in_order.h"
#include "operands.h"
#include "pointwise/early_launch.cuh"
#include "portable/functions/arithmetic.h"
#include "runtime/warp.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int items = 4;

/// A lane's terms in a row that is far longer than most, and in any row.
constexpr int64_t most_terms_in_outlier = 4 * items;
constexpr int64_t most_terms = 16 * items;

struct RowShare {
  int lane_bits;  ///< a row has 2 to this many lanes
  int64_t most_entries;

  static RowShare of(const CompressedRows& a) {
    const int64_t mean = ceil_div(a.values.numel(), a.shape[0]);
    const auto lanes = std::clamp<int64_t>(std::bit_floor<uint64_t>(mean / 2), 1, warp_threads);
    return {std::countr_zero<uint64_t>(lanes), std::clamp(2 * mean, most_terms_in_outlier * lanes, most_terms * lanes)};
  }
};

template <class T, class Index>
struct RowProducts : SparseOperands<T, Index> {
  RowShare share;
  const int64_t* longest_row;  ///< null if the host has compared it with the limit
};

template <class T, class Index>
__global__ void __launch_bounds__(block_threads) by_rows_kernel(const __grid_constant__ RowProducts<T, Index> job) {
  wait_for_earlier_kernel();
  if (job.longest_row != nullptr && *job.longest_row > job.share.most_entries) return;
  const int lanes = 1 << job.share.lane_bits;
  const int lane = threadIdx.x & (lanes - 1);
  const int64_t row = (int64_t{blockIdx.x} * block_threads + threadIdx.x) >> job.share.lane_bits;
  const int64_t start = job.starts[min(row, job.rows)];
  const int length = job.starts[min(row + 1, job.rows)] - start;
  T sum{};
  for (int first = lane; first < length; first += items * lanes) {
    const auto has = [&](int item) { return first + item * lanes < length; };
    Index columns[items];
    T values[items] = {};
    T factors[items] = {};
#pragma unroll
    for (int item = 0; item < items; ++item) {
      if (!has(item)) continue;
      columns[item] = job.columns[start + first + item * lanes];
      values[item] = job.values[start + first + item * lanes];
    }
#pragma unroll
    for (int item = 0; item < items; ++item) {
      if (has(item)) factors[item] = job.b[columns[item]];
    }
    T part{};
#pragma unroll
    for (int item = 0; item < items; ++item)
      part = fn::Add::apply(part, fn::Multiply::apply(values[item], factors[item]));
    sum = fn::Add::apply(sum, part);
  }
  for (int bit = 1; bit < lanes; bit *= 2) sum = fn::Add::apply(sum, warp_group().shfl_xor(sum, bit));
  if (lane == 0 && row < job.rows) job.product[row] = sum;
}

}  // namespace

bool has_similar_rows(const CompressedRows& a) { return a.longest_row <= RowShare::of(a).most_entries; }

void multiply_by_rows(const Context& context, const CompressedRows& a, const Array& b, const Array& product) {
  const int64_t* const longest_row = a.longest_row_on_device ? a.longest_row_on_device->as<int64_t>() : nullptr;
  visit_operands(a, b, product, [&]<class T, class Index>(const SparseOperands<T, Index>& operands) {
    RowProducts<T, Index> job{operands, RowShare::of(a), longest_row};
    void* arguments[] = {&job};
    context.launch_early(reinterpret_cast<const void*>(by_rows_kernel<T, Index>),
                         ceil_div<int64_t>(job.rows << job.share.lane_bits, block_threads), block_threads, arguments);
  });
}

}  // namespace wick::detail::cuda
