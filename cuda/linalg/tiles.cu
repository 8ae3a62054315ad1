// A block has one tile of the result. Blocks draw their tiles column by column as they start, so each waits only for
// blocks that are already running.
#include "tiles.h"

#include "core/dispatch.h"
#include "tile.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int tile_threads = Tile<double>::threads;
constexpr int resident_blocks = 3;

template <class T>
struct Batch {
  Lines<T> first;
  int64_t stride;

  static Batch of(const Array& matrices) {
    return {{matrices.as<T>(), matrices.strides[1], matrices.strides[2], static_cast<int>(matrices.shape[1]),
             static_cast<int>(matrices.shape[2])},
            matrices.strides[0]};
  }

  __device__ __forceinline__ Lines<T> operator[](int64_t matrix) const {
    Lines<T> lines = first;
    lines.data += matrix * stride;
    return lines;
  }
};

/// Each column of each matrix has so many slots for tiles, and each matrix as many counters.
struct Schedule {
  int* drawn;
  uint32_t matrices;
  uint32_t slots;

  struct Turn {
    int column;
    uint32_t matrix;
    int slot;
    int* counters;
  };

  __device__ __forceinline__ Turn draw() const {
    __shared__ uint32_t number;
    if (threadIdx.x == 0) number = atomicAdd(drawn, 1);
    __syncthreads();
    const uint32_t matrix = number / slots % matrices;
    return {static_cast<int>(number / slots / matrices), matrix, static_cast<int>(number % slots),
            drawn + 1 + matrix * slots};
  }
};

template <class T>
__device__ __forceinline__ Tile<T>::Shared& shared_memory() {
  extern __shared__ uint4 memory[];
  return *reinterpret_cast<Tile<T>::Shared*>(memory);
}

template <class T>
__device__ __forceinline__ TileRow<T> row_of_tiles(const Lines<T>& matrix, int row, int* counters) {
  return {matrix.from(row * tile_order, 0), counters != nullptr ? counters + row : nullptr};
}

template <class T>
__device__ __forceinline__ Lines<T> tile_of(const Lines<T>& matrix, int row, int column) {
  return matrix.from(row * tile_order, column * tile_order);
}

template <class T>
__device__ __forceinline__ T entry_or_zero(const Lines<T>& matrix, int row, int column) {
  return matrix.holds(row, column) ? matrix(row, column) : 0;
}

template <class T>
__device__ __forceinline__ void finish_by_substitution(Tile<T>& tile, const TileRow<T>& own, const TileRow<T>& triangle,
                                                       int column, bool is_unit) {
  tile.substitute(triangle, is_unit);
  tile.store(own.lines.from(0, column * tile_order), [](int, int, T entry) { return entry; });
  own.finish(column);
}

/// The transposed inverse is more rows below the factor, as if a had an identity below it.
template <class T>
__global__ void __launch_bounds__(tile_threads, resident_blocks)
    cholesky_kernel(Schedule schedule, Batch<T> a, Batch<T> factors, Batch<T> inverses, int* has_failed) {
  const auto [column, matrix, slot, counters] = schedule.draw();
  const int side = ceil_div(a.first.lines, tile_order);
  const bool has_inverse = inverses.first.data != nullptr;
  const bool is_of_inverse = column + slot >= side;
  const int row = column + slot - (is_of_inverse ? side : 0);
  if (is_of_inverse && (!has_inverse || row > column)) return;

  auto& shared = shared_memory<T>();
  const Lines<T> given = slot == 0 ? tile_of(a[matrix], row, column).transposed() : tile_of(a[matrix], row, column);
  Tile<T> tile(shared, column, [&](int line, int term) -> T {
    if (is_of_inverse) return row == column && line == term;
    return slot > 0 || line <= term ? entry_or_zero(given, line, term) : 0;
  });
  const Lines<T> target = is_of_inverse ? inverses[matrix].transposed() : factors[matrix];
  if (row != column) tile.store(tile_of(target, column, row), [](int, int, T) { return T{0}; });
  const TileRow<T> own = row_of_tiles(target, row, counters + (is_of_inverse ? side : 0));
  const TileRow<T> triangle = row_of_tiles(factors[matrix], column, counters);
  tile.subtract(own, triangle, is_of_inverse ? row : 0);
  if (slot > 0) return finish_by_substitution(tile, own, triangle, column, false);

  tile.template eliminate<Pivots::Symmetric>(given.lines);
  __syncthreads();
  if (threadIdx.x < min(given.lines, tile_order)) {
    T& pivot = shared.pivot_rows[threadIdx.x][threadIdx.x];
    const bool is_sound = pivot > 0 && small::is_finite(pivot);
    if (!is_sound && has_failed != nullptr) *has_failed = 1;
    pivot = is_sound ? ::sqrt(pivot) : NAN;
    shared.dividers[threadIdx.x] = Divider<T>(pivot);
  }
  __syncthreads();
  tile.store(tile_of(target, row, column), [&](int line, int term, T) {
    const T entry = shared.pivot_rows[term][line];
    return line > term ? shared.dividers[term](entry) : (line == term ? entry : 0);
  });
  own.finish(column);
}

/// The tiles of U are found as those of its transpose, and take the even slots. With a block more, registers would
/// spill.
template <Pivots pivots>
__global__ void __launch_bounds__(tile_threads, resident_blocks - 1)
    lu_kernel(Schedule schedule, Batch<double> a, double* heads) {
  const auto [column, matrix, slot, counters] = schedule.draw();
  const int side = schedule.slots / 2;
  const int row = column + (slot + 1) / 2;
  if (row >= side) return;

  auto& shared = shared_memory<double>();
  const bool is_of_u = slot > 0 && slot % 2 == 0;
  const Lines<double> target = is_of_u ? a[matrix].transposed() : a[matrix];
  const Lines<double> given = tile_of(target, row, column);
  Tile<double> tile(shared, column, [&](int line, int term) { return entry_or_zero(given, line, term); });
  const TileRow<double> own = row_of_tiles(target, row, counters + (is_of_u ? side : 0));
  const TileRow<double> triangle = row_of_tiles(target.transposed(), column, counters + (is_of_u ? 0 : side));
  tile.subtract(own, triangle, 0);
  if (slot > 0) return finish_by_substitution(tile, own, triangle, column, is_of_u);

  tile.eliminate<pivots>(given.lines);
  __syncthreads();
  if (pivots == Pivots::Shifted && threadIdx.x < min(given.lines, tile_order)) {
    double& pivot = shared.pivot_rows[threadIdx.x][threadIdx.x];
    heads[int64_t{matrix} * a.first.lines + column * tile_order + threadIdx.x] = pivot;
    pivot = Tile<double>::shifted(pivot);
  }
  __syncthreads();
  tile.store(given,
             [&](int line, int term, double entry) { return line > term ? entry : shared.pivot_rows[line][term]; });
  own.finish(column);
  triangle.finish(column);
}

/// Solves x t^T = b in b's place, for the lower triangle of t.
template <class T>
__global__ void __launch_bounds__(tile_threads, resident_blocks)
    solve_kernel(Schedule schedule, Batch<T> t, bool is_unit, Batch<T> b) {
  const auto [column, matrix, row, counters] = schedule.draw();
  const Lines<T> given = tile_of(b[matrix], row, column);
  Tile<T> tile(shared_memory<T>(), column, [&](int line, int term) { return entry_or_zero(given, line, term); });
  const TileRow<T> own = row_of_tiles(b[matrix], row, counters);
  const TileRow<T> triangle = row_of_tiles(t[matrix], column, nullptr);
  tile.subtract(own, triangle, 0);
  finish_by_substitution(tile, own, triangle, column, is_unit);
}

int64_t tiles_along(const Array& matrices, int dim) { return ceil_div<int64_t>(matrices.shape[dim], tile_order); }

/// `square` is the matrices that give the columns.
template <class T, class... Parameters>
void launch_tiles(Context& context, void (*kernel)(Schedule, Parameters...), const Array& square, int64_t slots,
                  std::type_identity_t<Parameters>... arguments) {
  const int64_t count = square.shape[0];
  const Schedule schedule{context.zeros<int>(1 + count * slots), static_cast<uint32_t>(count),
                          static_cast<uint32_t>(slots)};
  context.launch(kernel, tiles_along(square, 1) * count * slots, tile_threads, sizeof(typename Tile<T>::Shared),
                 schedule, arguments...);
}

}  // namespace

void cholesky_in_tiles(Context& context, const Array& a, const Array& lower, const Array* inverse, int* has_failed) {
  visit_dtype(Types<float, double>{}, a.dtype, [&]<class T>(Tag<T>) {
    launch_tiles<T>(context, cholesky_kernel<T>, a, tiles_along(a, 1) * (inverse != nullptr ? 2 : 1), Batch<T>::of(a),
                    Batch<T>::of(lower), inverse != nullptr ? Batch<T>::of(*inverse) : Batch<T>{}, has_failed);
  });
}

void lu_in_tiles(Context& context, const Array& a, const Array* heads) {
  launch_tiles<double>(context, heads != nullptr ? lu_kernel<Pivots::Shifted> : lu_kernel<Pivots::Own>, a,
                       2 * tiles_along(a, 1), Batch<double>::of(a), heads != nullptr ? heads->as<double>() : nullptr);
}

void solve_in_tiles(Context& context, const Array& t, Part part, const Array& b) {
  visit_dtype(Types<float, double>{}, t.dtype, [&]<class T>(Tag<T>) {
    Batch<T> triangles = Batch<T>::of(t);
    Batch<T> unknowns = Batch<T>::of(b);
    unknowns.first = unknowns.first.transposed();
    // An upper triangle is a lower one, backwards.
    if (holds_upper(part)) {
      triangles.first = triangles.first.backwards().transposed().backwards().transposed();
      unknowns.first = unknowns.first.backwards();
    }
    launch_tiles<T>(context, solve_kernel<T>, t, tiles_along(b, 2), triangles, is_strict(part), unknowns);
  });
}

}  // namespace wick::detail::cuda
