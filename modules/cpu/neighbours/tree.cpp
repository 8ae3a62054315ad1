// A k-d tree. Each node halves its points along the widest side of their box, so node n has the children 2 n and
// 2 n + 1. The distance to a box is rounded as that to a point is, and so is never above that to a point inside.
#include <array>
#include <bit>
#include <numeric>

#include "cpu/runtime/parallel.h"
#include "search.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t most_points_in_leaf = 24;

template <class T>
class Tree : public Searchable {
 public:
  explicit Tree(const Array& points)
      : count_(points.shape[0]),
        dimension_(points.shape[1]),
        leaves_(static_cast<int64_t>(std::bit_ceil<uint64_t>(ceil_div(count_, most_points_in_leaf)))),
        coordinates_(points.as<T>(), points.as<T>() + points.numel()),
        indices_(count_),
        starts_(leaves_ + 1),
        boxes_(4 * leaves_ * dimension_),
        least_indices_(2 * leaves_) {
    std::iota(indices_.begin(), indices_.end(), 0);
    starts_.back() = count_;
    for (int64_t nodes = 1; nodes <= leaves_; nodes *= 2) {
      parallel_for(nodes, 8 * count_ / nodes, [&](int64_t begin, int64_t end) {
        Spare spare;
        for (int64_t number = begin; number < end; ++number)
          build_node(nodes + number, number * (leaves_ / nodes), leaves_ / nodes, spare);
      });
    }
  }

  void search(const backend::FindNearest& job) const override {
    const std::vector<std::pair<int64_t, int64_t>> order = by_leaves(job);
    const int64_t k = job.squares.shape[1];
    parallel_for(std::ssize(order), 64 * (k + dimension_), [&](int64_t begin, int64_t end) {
      std::vector<double> query(dimension_);
      for (int64_t place = begin; place < end; ++place) {
        const Nearest<> nearest = start_nearest(job, order[place].second);
        read_queries(job, order[place].second, query);
        visit(1, query.data(), nearest);
        nearest.sort();
      }
    });
  }

 private:
  struct Key {
    T coordinate;
    int64_t index;
  };

  struct Spare {
    std::vector<Key> keys;
    std::vector<T> coordinates;
    std::vector<int64_t> indices;
  };

  const T* lows(int64_t node) const { return &boxes_[2 * node * dimension_]; }
  const T* highs(int64_t node) const { return lows(node) + dimension_; }

  /// Points keep their order within each half, so that their indices ascend.
  void build_node(int64_t node, int64_t first_leaf, int64_t leaves, Spare& spare) {
    const int64_t begin = starts_[first_leaf];
    const int64_t count = starts_[first_leaf + leaves] - begin;
    T* const points = &coordinates_[begin * dimension_];
    int64_t* const indices = &indices_[begin];
    T* const low = &boxes_[2 * node * dimension_];
    T* const high = low + dimension_;
    int64_t widest = 0;
    for (int64_t axis = 0; axis < dimension_; ++axis) {
      T least = points[axis];
      T most = least;
      for (int64_t point = 1; point < count; ++point) {
        least = std::min(least, points[point * dimension_ + axis]);
        most = std::max(most, points[point * dimension_ + axis]);
      }
      low[axis] = least;
      high[axis] = most;
      if (most - least > high[widest] - low[widest]) widest = axis;
    }
    least_indices_[node] = indices[0];
    if (leaves == 1) return;

    const auto key_of = [&](int64_t point) { return Key{points[point * dimension_ + widest], indices[point]}; };
    const auto is_before = [](const Key& a, const Key& b) {
      return (a.coordinate < b.coordinate) | ((a.coordinate == b.coordinate) & (a.index < b.index));
    };
    spare.keys.resize(count);
    for (int64_t point = 0; point < count; ++point) spare.keys[point] = key_of(point);
    std::ranges::nth_element(spare.keys, spare.keys.begin() + count / 2, is_before);
    const Key middle = spare.keys[count / 2];
    spare.coordinates.resize(count * dimension_);
    spare.indices.resize(count);
    for (int64_t point = 0, lower = 0; point < count; ++point) {
      const bool is_lower = is_before(key_of(point), middle);
      const int64_t place = is_lower ? lower : count / 2 + point - lower;
      lower += is_lower ? 1 : 0;
      for (int64_t axis = 0; axis < dimension_; ++axis)
        spare.coordinates[place * dimension_ + axis] = points[point * dimension_ + axis];
      spare.indices[place] = indices[point];
    }
    std::ranges::copy(spare.coordinates, points);
    std::ranges::copy(spare.indices, indices);
    starts_[first_leaf + leaves / 2] = begin + count / 2;
  }

  /// No point of the node is better.
  Candidate bound(int64_t node, const double* query) const {
    double square = 0;
    for (int64_t axis = 0; axis < dimension_; ++axis) {
      const double gap =
          query[axis] - std::min<double>(std::max<double>(query[axis], lows(node)[axis]), highs(node)[axis]);
      square += gap * gap;
    }
    return {square, least_indices_[node]};
  }

  /// Each query's number, behind a leaf near it. In that order, a query finds its nodes in the cache.
  std::vector<std::pair<int64_t, int64_t>> by_leaves(const backend::FindNearest& job) const {
    std::vector<std::pair<int64_t, int64_t>> order(job.queries.shape[0]);
    parallel_for(std::ssize(order), 64, [&](int64_t begin, int64_t end) {
      std::vector<double> coordinates(dimension_);
      const double* const query = coordinates.data();
      for (int64_t number = begin; number < end; ++number) {
        read_queries(job, number, coordinates);
        int64_t node = 1;
        while (node < leaves_ / 16)
          node = 2 * node + (bound(2 * node + 1, query).square < bound(2 * node, query).square ? 1 : 0);
        order[number] = {node, number};
      }
    });
    std::ranges::sort(order);
    return order;
  }

  /// The points that may be better are first listed with no branch to mispredict.
  void visit_leaf(int64_t leaf, const double* query, const Nearest<>& nearest) const {
    std::array<Candidate, most_points_in_leaf> listed;
    const double worst = nearest.worst().square;
    int64_t count = 0;
    for (int64_t point = starts_[leaf]; point < starts_[leaf + 1]; ++point) {
      listed[count] = {squared_distance(query, &coordinates_[point * dimension_], dimension_), indices_[point]};
      count += listed[count].square <= worst ? 1 : 0;
    }
    for (int64_t entry = 0; entry < count; ++entry) nearest.offer(listed[entry]);
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
  void visit(int64_t node, const double* query, const Nearest<>& nearest) const {
    if (node >= leaves_) return visit_leaf(node - leaves_, query, nearest);
    const Candidate bounds[] = {bound(2 * node, query), bound(2 * node + 1, query)};
    const int nearer = bounds[1] < bounds[0] ? 1 : 0;
    for (const int child : {nearer, 1 - nearer}) {
      if (bounds[child] < nearest.worst()) visit(2 * node + child, query, nearest);
    }
  }

  int64_t count_;
  int64_t dimension_;
  int64_t leaves_;
  std::vector<T> coordinates_;  ///< leaf by leaf, as are the indices
  std::vector<int64_t> indices_;
  std::vector<int64_t> starts_;  ///< of each leaf's points
  std::vector<T> boxes_;
  std::vector<int64_t> least_indices_;
};

}  // namespace

std::shared_ptr<const Searchable> build_tree(const Array& points) {
  return visit_dtype(Types<float, double>{}, points.dtype, [&]<class T>(Tag<T>) -> std::shared_ptr<const Searchable> {
    return std::make_shared<Tree<T>>(points);
  });
}

}  // namespace wick::detail::cpu
