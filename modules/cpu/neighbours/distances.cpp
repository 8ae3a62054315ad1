// Distances in tiles, whose columns are transposed so that vectors hold one axis of several points, or pair by pair.
#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "backend/neighbours.h"
#include "cpu/runtime/parallel.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/neighbours/distances.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::detail::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t fewest_axes_for_products = 20;
constexpr int64_t lanes = 16;
constexpr int64_t tile_rows = 64;
constexpr int64_t coordinates_in_tile = 16384;  ///< of its columns

template <class Result>
void write_pairs(const WriteDistance<Result>& shared_write, const Shape& shape) {
  parallel_for(shape.numel(), shared_write.dimension + 4, [&](int64_t begin, int64_t end) {
    const auto write = shared_write;  // a copy that the stores cannot alias
    for (int64_t row = begin / shape[2]; row * shape[2] < end; ++row) {
      const int64_t last = std::min(end - row * shape[2], shape[2]);
      for (Point point{row / shape[1], row % shape[1], std::max<int64_t>(begin - row * shape[2], 0)};
           point.inner < last; ++point.inner)
        write(point);
    }
  });
}

/// From one point to `count` neighbouring ones, which are given as [axis, lane].
template <Norm norm, class Result>
void write_lanes(const WriteDistance<Result>& write, Point first, int64_t count, const double* columns) {
  const double* const row = &write.a[{first.outer, first.position, 0}];
  std::array<double, lanes> totals{};
  for (int64_t axis = 0; axis < write.dimension; ++axis) {
    for (int64_t lane = 0; lane < lanes; ++lane)
      totals[lane] = add_gap<norm>(totals[lane], row[axis] - columns[axis * lanes + lane]);
  }
  std::array<Result, lanes> results{};
#pragma omp simd
  for (int64_t lane = 0; lane < lanes; ++lane) results[lane] = write.template of_total<norm>(totals[lane]);
  if (count == lanes) [[likely]] {
    std::memcpy(&write.distances[first], results.data(), sizeof(results));
  } else {
    std::copy_n(results.data(), count, &write.distances[first]);
  }
  for (int64_t lane = 0; lane < count; ++lane) {
    if (!write.template settles<norm>(totals[lane])) write({first.outer, first.position, first.inner + lane});
  }
}

template <Norm norm, class Result>
void write_tiles(const WriteDistance<Result>& shared_write, const Shape& shape) {
  const int64_t dimension = shared_write.dimension;
  const int64_t width = std::min(ceil_div(coordinates_in_tile, dimension * lanes), ceil_div(shape[2], lanes)) * lanes;
  const int64_t across = ceil_div(shape[2], width);
  const int64_t down = ceil_div(shape[1], tile_rows);
  parallel_for(shape[0] * down * across, tile_rows * width * dimension, [&](int64_t begin, int64_t end) {
    const auto write = shared_write;  // a copy that the stores cannot alias
    std::vector<double> columns(width * dimension);
    for (int64_t tile = begin; tile < end; ++tile) {
      const Point first{tile / across / down, tile / across % down * tile_rows, tile % across * width};
      const int64_t count = std::min(width, shape[2] - first.inner);
      for (int64_t column = 0; column < count; ++column) {
        for (int64_t axis = 0; axis < dimension; ++axis) {
          columns[(column / lanes * dimension + axis) * lanes + column % lanes] =
              write.b[{first.outer, first.inner + column, axis}];
        }
      }
      for (int64_t row = first.position; row < std::min(first.position + tile_rows, shape[1]); ++row) {
        for (int64_t column = 0; column < count; column += lanes) {
          write_lanes<norm>(write, {first.outer, row, first.inner + column}, std::min(lanes, count - column),
                            &columns[column * dimension]);
        }
      }
    }
  });
}

void write_distances(const backend::Distances& job) {
  const Shape& shape = job.distances.shape;
  job.visit(
      fewest_axes_for_products, [&](const auto& write) { write_pairs(write, shape); },
      [&]<Norm norm>(const auto& write, NormTag<norm>) { write_tiles<norm>(write, shape); });
}

}  // namespace
}  // namespace wick::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::detail::cpu {

HWY_EXPORT(write_distances);

template <>
void run(const backend::Distances& job) {
  HWY_DYNAMIC_DISPATCH(write_distances)(job);
}

}  // namespace wick::detail::cpu
#endif
