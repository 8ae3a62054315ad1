// Unblocked LU and Cholesky factorisations of a panel, with a block for each matrix and a row in each thread's
// registers. Each step shares one row or column through shared memory, so the panel is read and written once.
#include "panels.h"
#include "teams.cuh"

namespace wick::detail::cuda {
namespace {

using small::operator-;
using small::operator*;
using small::operator/;

constexpr int warps_for_columns = 8;

/// Counts from the panel's corner.
template <class T>
__device__ __forceinline__ T& entry(const Panel<T>& panel, int64_t matrix, int row, int column) {
  return reinterpret_cast<T*>(
      panel.a.data)[matrix * panel.a.batch_stride + (panel.first + column) * panel.a.leading + panel.first + row];
}

/// The row of this thread, padded with zeros.
template <class T>
struct PanelRow {
  static constexpr int width = Panel<T>::width;
  T entries[width];

  __device__ __forceinline__ explicit PanelRow(const Panel<T>& panel) {
#pragma unroll
    for (int column = 0; column < width; ++column) {
      const bool exists = threadIdx.x < panel.rows() && column < panel.columns();
      entries[column] = exists ? entry(panel, blockIdx.x, threadIdx.x, column) : T{};
    }
  }

  __device__ __forceinline__ void store_as(const Panel<T>& panel, int row) const {
#pragma unroll
    for (int column = 0; column < width; ++column) {
      if (row < panel.rows() && column < panel.columns()) entry(panel, blockIdx.x, row, column) = entries[column];
    }
  }
};

/// Rows trade only their numbers until they are stored.
template <class T>
__global__ void __launch_bounds__(Panel<T>::most_rows) lu_kernel(Panel<T> panel, int32_t* pivots) {
  constexpr int width = Panel<T>::width;
  __shared__ alignas(16) T pivot_row[width];
  PanelRow<T> own(panel);
  int row = threadIdx.x;
#pragma unroll
  for (int step = 0; step < width; ++step) {
    if (step >= panel.columns()) break;
    const bool may_win = row >= step && row < panel.rows();
    const auto size = may_win ? small::pivot_size(own.entries[step]) : -1;
    const auto largest = BlockTeam::max(size);
    const int best = -BlockTeam::max(size == largest ? -row : -panel.rows());
    row = row == best ? step : (row == step ? best : row);
    __syncwarp();
    if (row == step) {
      pivots[int64_t{blockIdx.x} * panel.a.rows + panel.first + step] = panel.first + best + 1;
#pragma unroll
      for (int column = step; column < width; ++column) pivot_row[column] = own.entries[column];
    }
    __syncthreads();
    if (row > step && largest > 0) {
      const T factor = own.entries[step] = own.entries[step] / pivot_row[step];
#pragma unroll
      for (int column = step + 1; column < width; ++column)
        own.entries[column] = own.entries[column] - factor * pivot_row[column];
    }
  }
  own.store_as(panel, row);
}

/// A warp has a column outside the panel, and a lane one of its top rows. Only those move down.
template <class T>
__global__ void __launch_bounds__(warps_for_columns* warp_threads)
    other_columns_kernel(Panel<T> panel, const int32_t* pivots) {
  constexpr int width = Panel<T>::width;
  const int others = panel.a.columns - panel.columns();
  const int64_t number = int64_t{blockIdx.x} * warps_for_columns + this_warp();
  const int64_t matrix = number / others;
  if (matrix >= panel.a.count) return;
  int column = number - matrix * others - panel.first;
  if (column >= 0) column += panel.columns();

  const bool has_row = this_lane() < panel.columns();
  const int row = has_row ? this_lane() : 0;
  const int partner = has_row ? pivots[matrix * panel.a.rows + panel.first + row] - 1 - panel.first : this_lane();
  const auto swapped = [&](int step, int position) {
    const int other = from_lane(step, partner);
    return position == step ? other : (position == other ? step : position);
  };
  int source = row;
  int target = row;
#pragma unroll
  for (int step = 0; step < width; ++step) {
    target = swapped(step, target);
    source = swapped(width - 1 - step, source);
  }
  T arriving = entry(panel, matrix, source, column);
  const T leaving = entry(panel, matrix, row, column);
  __syncwarp();
  if (column > 0) {
#pragma unroll
    for (int step = 0; step < width - 1; ++step) {
      const T solved = warp_group().shfl(arriving, step);
      if (row > step) arriving = arriving - entry(panel, matrix, row, step) * solved;
    }
  }
  if (!has_row) return;
  entry(panel, matrix, row, column) = arriving;
  if (target >= panel.columns()) entry(panel, matrix, target, column) = leaving;
}

template <class T>
__global__ void __launch_bounds__(Panel<T>::most_rows) cholesky_kernel(Panel<T> panel, int32_t* status) {
  constexpr int width = Panel<T>::width;
  __shared__ alignas(16) T tops[2][width];  // of this step's column and the last one's
  PanelRow<T> own(panel);
  bool has_failed = false;
#pragma unroll
  for (int step = 0; step < width; ++step) {
    if (step >= panel.columns()) break;
    T* const top = tops[step % 2];
    if (threadIdx.x < width) top[threadIdx.x] = own.entries[step];
    __syncthreads();
    has_failed |= !(small::real(top[step]) > 0);
    const RealPart<T> root = ::sqrt(small::real(top[step]));
    own.entries[step] = threadIdx.x == step ? convert<T>(root) : own.entries[step] / root;
    const T factor = own.entries[step] / root;
#pragma unroll
    for (int column = step + 1; column < width; ++column)
      own.entries[column] = own.entries[column] - factor * small::conj(top[column]);
  }
  own.store_as(panel, threadIdx.x);
  if (threadIdx.x == 0 && (has_failed || panel.first == 0)) status[blockIdx.x] = has_failed;
}

int threads_for(int rows) { return ceil_div(rows, warp_threads) * warp_threads; }

}  // namespace

template <class T>
void Panel<T>::factor_lu(const Context& context, int32_t* pivots) const {
  context.launch(lu_kernel<T>, a.count, threads_for(rows()), 0, *this, pivots);
  if (a.columns == columns()) return;
  context.launch(other_columns_kernel<T>, ceil_div(a.count * (a.columns - columns()), warps_for_columns),
                 warps_for_columns * warp_threads, 0, *this, pivots);
}

template <class T>
void Panel<T>::factor_cholesky(const Context& context, int32_t* status) const {
  context.launch(cholesky_kernel<T>, a.count, threads_for(rows()), 0, *this, status);
}

template struct Panel<float>;
template struct Panel<double>;
template struct Panel<ComplexOf<float>>;
template struct Panel<ComplexOf<double>>;

}  // namespace wick::detail::cuda
