// A sparse matrix times a vector. A block reads a chunk. If that has few rows, the block sums each. Otherwise it leaves
// the terms in shared memory, each thread adds a run of them, and a scan brings it the earlier part of its first row.
#include <cub/block/block_scan.cuh>

#include "chunks.cuh"
#include "runtime/warp.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int run_length = 8;
constexpr int few_rows = 6;
constexpr int chunk_length = run_length * block_threads;

/// The sum of the terms after the last end of a row.
template <class T>
struct Tail {
  T sum;
  bool has_end;
};

/// Clears a row of the product, and tells the chunks that begin in it.
template <class T, class Index>
struct StartRow : Chunks<T, Index> {
  __device__ void operator()(Point point) const {
    const Chunks<T, Index>& job = *this;
    const int64_t row = point.inner;
    job.product[row] = T{};
    const int64_t end = ceil_div<int64_t>(job.starts[row + 1], chunk_length);
    for (int64_t chunk = ceil_div<int64_t>(job.starts[row], chunk_length); chunk < end; ++chunk)
      job.first_rows[chunk] = row;
  }
};

/// For up to `few_rows`, of the chunk. A thread's terms are a block's threads apart.
template <class T, class Index>
__device__ __forceinline__ void sum_each_row(const Chunks<T, Index>& job, const T (&terms)[run_length],
                                             int64_t first_row, int rows) {
  constexpr int warps = block_threads / warp_threads;
  __shared__ T of_warps[few_rows][warps];
  const int64_t begin = int64_t{blockIdx.x} * chunk_length;
  const auto start_of = [&](int row) {
    return static_cast<int>(min(max(job.starts[first_row + row] - begin, int64_t{-1}), int64_t{chunk_length}));
  };
  for (int row = 0; row < rows; ++row) {
    const int start = start_of(row) - static_cast<int>(threadIdx.x);
    const int end = start_of(row + 1) - static_cast<int>(threadIdx.x);
    T sum{};
#pragma unroll
    for (int load = 0; load < run_length; ++load) {
      if (load * block_threads >= start && load * block_threads < end) sum = fn::Add::apply(sum, terms[load]);
    }
#pragma unroll
    for (int bit = 1; bit < warp_threads; bit *= 2) sum = fn::Add::apply(sum, warp_group().shfl_xor(sum, bit));
    if (this_lane() == 0) of_warps[row][this_warp()] = sum;
  }
  __syncthreads();
  const int row = threadIdx.x;
  if (row >= rows || start_of(row) == start_of(row + 1)) return;
  T sum{};
  for (const T& part : of_warps[row]) sum = fn::Add::apply(sum, part);
  (start_of(row) < 0 ? job.carries[blockIdx.x] : job.product[first_row + row]) = sum;
}

template <class T, class Index>
__global__ void __launch_bounds__(block_threads) by_vector_kernel(const __grid_constant__ Chunks<T, Index> job) {
  __shared__ T terms[block_threads][run_length + 1];
  const int64_t begin = int64_t{blockIdx.x} * chunk_length;
  const int length = min(job.entries - begin, int64_t{chunk_length});
  Index columns[run_length];
  T values[run_length];
#pragma unroll
  for (int load = 0; load < run_length; ++load) {
    const int64_t entry = begin + min(load * block_threads + static_cast<int>(threadIdx.x), length - 1);
    columns[load] = __ldcs(job.columns + entry);
    values[load] = job.values[entry];
  }
  const int64_t chunk_row = job.first_rows[blockIdx.x];
  const int64_t last_row = blockIdx.x + 1 < gridDim.x ? job.first_rows[blockIdx.x + 1] : job.rows - 1;
#pragma unroll
  for (int load = 0; load < run_length; ++load) values[load] = fn::Multiply::apply(values[load], job.b[columns[load]]);
  if (last_row - chunk_row < few_rows) return sum_each_row(job, values, chunk_row, last_row - chunk_row + 1);

  const int first = threadIdx.x * run_length;
  const int64_t first_row = job.row_of(begin + min(first, length - 1), chunk_row, last_row);
  int64_t row = first_row;
  const auto end_of_row = [&] { return static_cast<int>(min(job.starts[row + 1] - begin, int64_t{length})); };
  int row_end = end_of_row();
  const bool began_earlier = job.starts[first_row] < begin;
#pragma unroll
  for (int load = 0; load < run_length; ++load)
    terms[(load * block_threads + threadIdx.x) / run_length][threadIdx.x % run_length] = values[load];
  __syncthreads();

  T head{};
  Tail<T> tail{};
  for (int next = first; next < min(first + run_length, length); ++next) {
    if (next == row_end) {
      row = job.row_of(begin + next, row + 1, last_row);
      row_end = end_of_row();
    }
    tail.sum = fn::Add::apply(tail.sum, terms[threadIdx.x][next - first]);
    if (next + 1 < row_end) continue;
    if (tail.has_end) {
      job.product[row] = tail.sum;
    } else {
      head = tail.sum;
    }
    tail = {T{}, true};
  }
  Tail<T> earlier;
  cub::BlockScan<Tail<T>, block_threads, cub::BLOCK_SCAN_WARP_SCANS>().ExclusiveScan(
      tail, earlier, Tail<T>{}, [](const Tail<T>& left, const Tail<T>& right) {
        return right.has_end ? right : Tail<T>{fn::Add::apply(left.sum, right.sum), left.has_end};
      });
  if (!tail.has_end) return;
  (began_earlier ? job.carries[blockIdx.x] : job.product[first_row]) = fn::Add::apply(earlier.sum, head);
}

}  // namespace

void multiply_by_vector(Context& context, const CompressedRows& a, const Array& b, const Array& product) {
  multiply_in_chunks(context, a, b, product, chunk_length, [&]<class T, class Index>(const Chunks<T, Index>& job) {
    for_each_point(context, {1, 1, job.rows}, StartRow<T, Index>{job});
    context.launch(by_vector_kernel<T, Index>, job.count(), block_threads, 0, job);
  });
}

}  // namespace wick::detail::cuda
