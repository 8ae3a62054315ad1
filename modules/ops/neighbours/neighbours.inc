// Distances between points, and the nearest ones. A point is the last dimension of a tensor. The work is in double
// precision, and the distances have the promoted type, or double for integers.

export namespace wick {

struct CdistOptions {
  double p = 2;       ///< from 0, which counts the coordinates that differ, to infinity
  bool check = true;  ///< whether to wait for the GPU, and refuse coordinates that are not finite
};

template <class X>
struct Neighbours {
  X distances;  ///< [queries, k], ascending
  detail::Indices<X> indices;
};

}  // namespace wick

namespace wick::detail {

struct IndexedPoints;

Array cdist(const Array& a, const Array& b, const CdistOptions& options);
std::shared_ptr<const IndexedPoints> index_points(const Array& points);
std::pair<Array, Array> knn(const Array& queries, const Array& points, int64_t k);
std::pair<Array, Array> knn(const Array& queries, const IndexedPoints& points, int64_t k);

template <class A, class B>
using Distances = Means<Promoted<A, B>>;

template <class X>
Neighbours<X> as_neighbours(std::pair<Array, Array> found) {
  return {X(std::move(found.first)), Indices<X>(std::move(found.second))};
}

}  // namespace wick::detail

export namespace wick {

/// The p-norm of the difference of each point of a [..., n, d] and each of b [..., m, d], as [..., n, m].
template <OrderedValues A, OrderedValues B>
  requires SameDevice<A, B>
[[nodiscard]] auto cdist(const A& a, const B& b, const CdistOptions& options = {}) {
  return detail::Distances<A, B>(detail::cdist(detail::stored(a), detail::stored(b), options));
}

/// A copy of some points [m, d], prepared for many calls of `knn`. Copies of the index share it, and never change it.
template <OrderedTensor X>
class NeighbourIndex {
 public:
  explicit NeighbourIndex(const X& points) : points_(detail::index_points(points.erased())) {}

  // With no moves, an index is never empty.
  NeighbourIndex(const NeighbourIndex&) = default;
  NeighbourIndex& operator=(const NeighbourIndex&) = default;
  ~NeighbourIndex() = default;

  /// For wick's own use.
  const detail::IndexedPoints& erased() const { return *points_; }

 private:
  std::shared_ptr<const detail::IndexedPoints> points_;
};

template <OrderedValues X>
NeighbourIndex(X) -> NeighbourIndex<detail::Evaluated<X>>;

/// For each of the queries [n, d], the k nearest of the points [m, d] by Euclidean distance. They are exactly those of
/// a plain loop in double precision, and ties go to the lowest index. This waits for the GPU, to check the coordinates.
template <OrderedValues Q, OrderedValues X>
  requires SameDevice<Q, X>
[[nodiscard]] auto knn(const Q& queries, const X& points, int64_t k) {
  return detail::as_neighbours<detail::Distances<Q, X>>(
      detail::knn(detail::stored(queries), detail::stored(points), k));
}

/// The same, among the points of an index.
template <OrderedValues Q, class X>
  requires SameDevice<Q, X>
[[nodiscard]] auto knn(const Q& queries, const NeighbourIndex<X>& points, int64_t k) {
  return detail::as_neighbours<detail::Distances<Q, X>>(detail::knn(detail::stored(queries), points.erased(), k));
}

}  // namespace wick
