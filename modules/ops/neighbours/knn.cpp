module;

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "backend/function_id.h"
#include "backend/neighbours.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :indices;
import :points;

namespace wick::detail {

struct IndexedPoints {
  Array points;  ///< contiguous floats or doubles
  DType given;
  double largest;
  std::shared_ptr<const PointIndex> index;
};

namespace {

constexpr std::string_view searching = "knn";
constexpr int64_t most_distances_at_once = int64_t{1} << 23;

/// Below the first and above the second, the squares of coordinates may leave the range of a double.
constexpr double least_ordinary = 0x1p-400;
constexpr double greatest_ordinary = 0x1p400;
constexpr double rescaling = 0x1p600;

void check_points(std::string_view operation, std::string_view name, const Array& points) {
  check_ordered(operation, points.dtype);
  if (points.ndim() != 2) {
    throw ShapeError(
        format_text("{}: {} must have the shape [count, dimension], got {}", operation, name, points.shape));
  }
}

void check_search(const Array& queries, const Array& points, int64_t k) {
  check_points(searching, "the queries", queries);
  check_same_device(searching, queries, points);
  check_dimensions(searching, queries, points);
  if (k < 0 || k > points.shape[0])
    throw ValueError(format_text("knn: k must be from 0 to the number of points, {}, got {}", points.shape[0], k));
}

/// Contiguous floats or doubles, which may share the memory of the given points.
Array as_coordinates(const Array& given) {
  return contiguous(cast(given, holds_all_of(DType::Float32, given.dtype) ? DType::Float32 : DType::Float64));
}

/// For so many queries of k neighbours, or with none for any to come.
IndexedPoints prepare(std::string_view operation, const Array& given, std::optional<int64_t> queries, int64_t k) {
  const Array points = as_coordinates(given);
  IndexedPoints prepared{points, given.dtype, largest_coordinate(operation, "the points", points), {}};
  if (points.numel() > 0 && k > 0 && prepared.largest <= greatest_ordinary) {
    backend::run(points.device,
                 backend::IndexPoints{points, queries.value_or(highest<int64_t>), k, !queries, prepared.index});
  }
  return prepared;
}

/// Selects from blocks of distances. The best so far come first, and so win ties.
void find_by_all_distances(const Array& queries, const Array& points, const Array& squares, const Array& indices) {
  const int64_t k = squares.shape[1];
  const int64_t wanted =
      std::min(most_distances_at_once / std::max(queries.shape[0], points.shape[1]), points.shape[0]);
  const int64_t width = std::min(std::max({4 * k, wanted, int64_t{1024}}), points.shape[0]);
  const int64_t height = std::max<int64_t>(most_distances_at_once / width, 1);
  for (int64_t start = 0; start < points.shape[0]; start += width) {
    const Array block = unsqueeze(cast(slice(points, 0, {start, start + width}), DType::Float64), 0);
    const int64_t earlier = start > 0 ? k : 0;
    for (int64_t first = 0; first < queries.shape[0]; first += height) {
      const auto part_of = [&](const Array& whole) { return slice(whole, 0, {first, first + height}); };
      const Array rows = cast(part_of(queries), DType::Float64);
      const Array all = allocate(searching, {rows.shape[0], earlier + block.shape[1]}, DType::Float64, rows.device);
      assign(narrow(all, 1, 0, earlier), narrow(part_of(squares), 1, 0, earlier));
      backend::run(rows.device, backend::Distances{.a = unsqueeze(rows, 0),
                                                   .b = block,
                                                   .distances = unsqueeze(slice(all, 1, {.start = earlier}), 0),
                                                   .is_squared = true});
      const auto [least, places] = topk(all, k, {.largest = false});
      assign(part_of(squares), least);
      Expression found = deferred<fn::Add>(places, start - earlier);
      if (earlier > 0) {
        found = deferred<fn::Where>(deferred<fn::Less>(places, k), gather_along(searching, part_of(indices), 1, places),
                                    found);
      }
      assign(part_of(indices), found);
    }
  }
}

/// The distances as doubles, and the indices.
std::pair<Array, Array> find_nearest(const Array& queries, const IndexedPoints& indexed, int64_t k) {
  const Array squares = allocate(searching, {queries.shape[0], k}, DType::Float64, queries.device);
  const Array indices = allocate(searching, squares.shape, DType::Int64, queries.device);
  if (queries.shape[1] == 0) {
    assign(squares, 0);
    assign(indices, arange(0, k, 1, DType::Int64, queries.device));
  } else if (squares.numel() > 0) {
    backend::run(queries.device,
                 backend::FindNearest{indexed.points, indexed.index.get(), queries, squares, indices,
                                      [&] { find_by_all_distances(queries, indexed.points, squares, indices); }});
  }
  compute_into<fn::Sqrt>(squares, squares);
  return {squares, indices};
}

std::pair<Array, Array> find_scaled(const Array& queries, const Array& points, int64_t k, double scale) {
  const Array scaled = compute<fn::Multiply>(cast(points, DType::Float64), scale);
  auto found = find_nearest(compute<fn::Multiply>(cast(queries, DType::Float64), scale),
                            prepare(searching, scaled, queries.shape[0], k), k);
  compute_into<fn::Divide>(found.first, found.first, scale);
  return found;
}

std::pair<Array, Array> search(const Array& given, const IndexedPoints& indexed, int64_t k) {
  const Array queries = as_coordinates(given);
  const double largest = std::max(indexed.largest, largest_coordinate(searching, "the queries", queries));
  const auto [distances, indices] = largest > 0 && largest < least_ordinary
                                        ? find_scaled(queries, indexed.points, k, rescaling)
                                        : find_nearest(queries, indexed, k);
  // Scaling down would lose the near neighbours, so it decides only the places whose squares overflow.
  if (largest > greatest_ordinary && item_of<bool>(any(deferred<fn::Isinf>(distances), {}))) {
    const auto [far_distances, far_indices] = find_scaled(queries, indexed.points, k, 1 / rescaling);
    compute_into<fn::Where>(indices, deferred<fn::Isinf>(distances), far_indices, indices);
    compute_into<fn::Where>(distances, deferred<fn::Isinf>(distances), far_distances, distances);
  }
  return {cast(distances, mean_dtype(promote(given.dtype, indexed.given))), indices};
}

}  // namespace

std::shared_ptr<const IndexedPoints> index_points(const Array& points) {
  constexpr std::string_view operation = "NeighbourIndex";
  const TraceScope traced(operation);
  check_points(operation, "the points", points);
  return std::make_shared<IndexedPoints>(prepare(operation, clone(points), std::nullopt, 1));
}

std::pair<Array, Array> knn(const Array& queries, const Array& points, int64_t k) {
  const TraceScope traced("knn");
  check_points(searching, "the points", points);
  check_search(queries, points, k);
  return search(queries, prepare(searching, points, queries.shape[0], k), k);
}

std::pair<Array, Array> knn(const Array& queries, const IndexedPoints& points, int64_t k) {
  const TraceScope traced("knn");
  check_search(queries, points.points, k);
  return search(queries, points, k);
}

}  // namespace wick::detail
