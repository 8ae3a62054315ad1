// The primitives of distances between points. A point is the last dimension of an array, which is contiguous.
#pragma once

#include <algorithm>
#include <memory>

#include "core/dispatch.h"
#include "portable/distance.h"
#include "primitive.h"

namespace wick::detail {

/// What a backend keeps about some points, to find their nearest sooner. Several threads may use it at once.
class PointIndex {
 public:
  virtual ~PointIndex() = default;
};

namespace backend {

/// The distances [batch, n, m], as floats or doubles, from the doubles a [batch, n, d] to b [batch, m, d].
struct Distances {
  const Array& a;
  const Array& b;
  const Array& distances;  ///< with contiguous rows
  double p = 2;
  bool is_squared = false;  ///< for a p of 2, with no care for the range
  /// Writes the distances that a product gives accurately, and -1 for the others. It may be null.
  const Decomposition* by_products = nullptr;

  /// Calls `by_pairs(write)`, where `write(point)` is to run for each point of the distances, or if tiles of pairs pay
  /// `by_tiles(write, NormTag)`.
  template <class ByPairs, class ByTiles>
  void visit(int64_t fewest_axes_for_products, const ByPairs& by_pairs, const ByTiles& by_tiles) const {
    constexpr int64_t narrowest_tile = 8;
    const bool keeps_estimates = by_products != nullptr && a.shape[2] >= fewest_axes_for_products;
    if (keeps_estimates) (*by_products)();
    visit_dtype(Types<float, double>{}, distances.dtype, [&]<class T>(Tag<T>) {
      const WriteDistance<T> write{
          StridedBox<double>(a), StridedBox<double>(b), StridedBox<T>(distances), a.shape[2], p, is_squared,
          keeps_estimates};
      if (keeps_estimates || std::min(a.shape[1], b.shape[1]) < narrowest_tile) return by_pairs(write);
      if (p == 2) return by_tiles(write, NormTag<Norm::Squares>{});
      if (p == 1) return by_tiles(write, NormTag<Norm::Magnitudes>{});
      return p == INFINITY ? by_tiles(write, NormTag<Norm::Largest>{}) : by_pairs(write);
    });
  }
};

/// For contiguous floats or doubles [m, d], of sizes up to 2^400. It leaves the index null if it would not repay so
/// many queries for k neighbours.
struct IndexPoints {
  const Array& points;
  int64_t queries;
  int64_t k;
  bool is_kept;  ///< if so, this waits, so that any stream may use the index
  std::shared_ptr<const PointIndex>& index;
};

/// For each of the queries, which are floats or doubles [n, d], the k least squared distances in ascending order, as
/// doubles, and their points' indices. Ties go to the lowest index. All arrays are contiguous. Squares may overflow.
struct FindNearest {
  const Array& points;
  const PointIndex* index;  ///< of those points, or null
  const Array& queries;
  const Array& squares;
  const Array& indices;
  Decomposition by_all_distances;

  /// Calls `visitor(queries, points)` with pointers to their coordinates.
  template <class Visitor>
  void visit(const Visitor& visitor) const {
    visit_dtype(Types<float, double>{}, queries.dtype, [&]<class Query>(Tag<Query>) {
      visit_dtype(Types<float, double>{}, points.dtype,
                  [&]<class T>(Tag<T>) { visitor(queries.as<const Query>(), points.as<const T>()); });
    });
  }
};

}  // namespace backend
}  // namespace wick::detail
