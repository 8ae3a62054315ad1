// A tree of boxes over points in the order of a Hilbert curve. A leaf has 32 points, and a node 32 children.
//
// Queries are put in the same order, so that those of a warp lie close together and walk the tree as one. Each starts
// from the points beside it on the curve. The distance to a box is rounded as that to a point is, and so is never above
// that to a point inside.
#include "hilbert.cuh"
#include "portable/nearest.h"
#include "runtime/warp.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int fan_out = warp_threads;
constexpr int most_levels = 6;
constexpr int box_threads = 256;
constexpr int64_t neighbours_in_warp = 1024;  ///< in the heaps of all its queries
constexpr int work_of_leaf = 4;               ///< where the test of a box is 1
constexpr int64_t fewest_points_to_order_queries = 512;
constexpr int64_t warps_to_fill_multiprocessor = 32;

template <int dimension>
struct Box {
  double low[dimension];
  double high[dimension];
  int64_t least_index;

  static __device__ __forceinline__ Box around(const double* point, int64_t index) {
    Box box{{}, {}, index};
    for (int axis = 0; axis < dimension; ++axis) box.low[axis] = box.high[axis] = point[axis];
    return box;
  }

  /// Around the boxes of all lanes.
  __device__ __forceinline__ Box of_warp() const {
    Box box{{}, {}, warp_min(static_cast<int32_t>(least_index))};
    for (int axis = 0; axis < dimension; ++axis) {
      box.low[axis] = warp_min(low[axis]);
      box.high[axis] = warp_max(high[axis]);
    }
    return box;
  }

  __device__ __forceinline__ double squared_gap(const Box& other) const {
    double square = 0;
    for (int axis = 0; axis < dimension; ++axis) {
      const double below = low[axis] - other.high[axis];
      const double above = other.low[axis] - high[axis];
      const double gap = below > 0 ? below : (above > 0 ? above : 0);
      square += gap * gap;
    }
    return square;
  }
};

/// Level 0 has the leaves' boxes.
template <int dimension>
struct TreeView {
  int32_t count;
  int top_level;
  int32_t sizes[most_levels];
  Box<dimension>* boxes[most_levels];
  double* coordinates;  ///< in the order of the curve, as are the next two
  Codes codes;
  int64_t* indices;
};

/// A warp for each box. Those of the leaves also put the points in order.
template <int dimension>
__global__ void __launch_bounds__(box_threads)
    box_kernel(const __grid_constant__ TreeView<dimension> tree, Coordinates points, int level) {
  const uint32_t child = blockIdx.x * box_threads + threadIdx.x;
  if (child / fan_out >= tree.sizes[level]) return;
  Box<dimension> box;
  if (level == 0) {
    const int64_t index = tree.indices[min(child, tree.count - 1)];
    double point[dimension];
    for (int axis = 0; axis < dimension; ++axis)
      tree.coordinates[int64_t{child} * dimension + axis] = point[axis] = points(index, axis);
    box = Box<dimension>::around(point, index);
  } else {
    box = tree.boxes[level - 1][min(child, tree.sizes[level - 1] - 1)];
  }
  box = box.of_warp();
  if (this_lane() == 0) tree.boxes[level][child / fan_out] = box;
}

struct Queries {
  Coordinates coordinates;
  int64_t count;
  Codes codes;
  const int64_t* order;  ///< null if they are taken as they are
  int in_warp;
  int k;
  double* squares;
  int64_t* indices;
};

/// A warp whose queries lie far apart, as outliers do, walks for much longer than the others. So after so much work it
/// leaves them to a second launch, in which each has a warp. Once that launch would fill the GPU, the others walk on.
struct Deferral {
  int most_work;
  uint32_t capacity;
  uint32_t* count;
  uint32_t* warps;
  int in_warp;  ///< of the first launch

  /// False if the list is full.
  __device__ __forceinline__ bool add_this_warp() const {
    const uint32_t place = from_lane(0, this_lane() == 0 ? atomicAdd(count, 1) : 0);
    if (place < capacity && this_lane() == 0) warps[place] = blockIdx.x;
    return place < capacity;
  }
};

/// One lane's query. All lanes of the warp must call each function.
template <int dimension>
class TreeWalk {
 public:
  __device__ __forceinline__ TreeWalk(const TreeView<dimension>& tree, Coordinates queries, int64_t number,
                                      Nearest<int> nearest)
      : tree_(tree), nearest_(nearest) {
    for (int axis = 0; axis < dimension; ++axis) query_[axis] = queries(number, axis);
  }

  /// Only lanes that have a query call this.
  __device__ __forceinline__ void start(Code code, int k) {
    const auto place = count_leading<uint32_t>(tree_.count, [&](uint32_t other) { return tree_.codes[other] < code; });
    seen_count_ = min(2 * k, tree_.count);
    first_seen_ = min(max(static_cast<int32_t>(place) - k, 0), tree_.count - seen_count_);
    nearest_.clear();
    // From the middle outwards, as later points then seldom enter the heap.
    for (int step = 0; step < seen_count_; ++step) {
      const int64_t point = first_seen_ + seen_count_ / 2 + (step % 2 == 0 ? step / 2 : ~(step / 2));
      nearest_.offer(
          {squared_distance(query_, tree_.coordinates + point * dimension, dimension), tree_.indices[point]});
    }
    worst_ = nearest_.worst();
  }

  /// Takes the children of each node from the nearest on, while any lane may have a better point in them.
  /// False if it was deferred.
  __device__ __forceinline__ bool walk(const Deferral& deferral) {
    constexpr uint32_t done = ~0U;
    __shared__ uint32_t gaps[most_levels][fan_out];  // the bits of floats
    const auto own_box = Box<dimension>::around(query_, 0);
    const Box<dimension> warp_box = own_box.of_warp();
    int level = tree_.top_level;
    int32_t node = 0;
    const auto enter = [&] {
      const int32_t child = node * fan_out + this_lane();
      gaps[level][this_lane()] =
          child < tree_.sizes[level]
              ? __float_as_uint(__double2float_rd(tree_.boxes[level][child].squared_gap(warp_box)))
              : done;
    };
    enter();
    int work_left = deferral.most_work;
    for (uint32_t reach = warp_reach();;) {
      uint32_t& gap = gaps[level][this_lane()];
      const uint32_t least = warp_min(gap);
      if (least > reach) {
        if (level++ == tree_.top_level) return true;
        node /= fan_out;
        continue;
      }
      if (--work_left < 0) {
        if (deferral.most_work < highest<int> && deferral.add_this_warp()) return false;
        work_left = highest<int>;
      }
      const int lane = first_lane(lanes_where(gap == least));
      if (lane == this_lane()) gap = done;
      const int32_t child = node * fan_out + lane;
      const Box<dimension>& box = tree_.boxes[level][child];
      if (lanes_where(Candidate{box.squared_gap(own_box), box.least_index} < worst_) == 0) continue;
      if (level == 0) {
        visit_leaf(child * fan_out);
        reach = warp_reach();
        work_left -= work_of_leaf;
      } else {
        --level;
        node = child;
        enter();
      }
    }
  }

 private:
  __device__ __forceinline__ uint32_t warp_reach() const {
    return warp_max(__float_as_uint(__double2float_ru(fmax(worst_.square, 0.0))));
  }

  /// The lanes first mark the points that may be better, so that they then change their heaps side by side.
  __device__ __forceinline__ void visit_leaf(int32_t first) {
    __shared__ __align__(16) double points[fan_out * dimension];
    __shared__ int64_t indices[fan_out];
    __syncwarp();
    for (int part = 0; part < dimension; ++part) {
      points[part * fan_out + this_lane()] =
          tree_.coordinates[int64_t{first} * dimension + part * fan_out + this_lane()];
    }
    indices[this_lane()] = tree_.indices[min(first + this_lane(), tree_.count - 1)];
    __syncwarp();
    const auto square_of = [&](int point) { return squared_distance(query_, points + point * dimension, dimension); };
    uint32_t marked = 0;
#pragma unroll
    for (int point = 0; point < fan_out; ++point) marked |= square_of(point) <= worst_.square ? 1U << point : 0;
    const auto before = [&](int32_t end) { return __funnelshift_lc(~0U, 0, max(end - first, 0)); };
    marked &= before(tree_.count) & ~(before(first_seen_ + seen_count_) ^ before(first_seen_));
    for (; marked != 0; marked &= marked - 1) {
      const int point = __ffs(static_cast<int>(marked)) - 1;
      if (const Candidate candidate{square_of(point), indices[point]}; candidate < worst_) {
        nearest_.offer(candidate);
        worst_ = nearest_.worst();
      }
    }
  }

  const TreeView<dimension>& tree_;
  Nearest<int> nearest_;
  double query_[dimension];
  Candidate worst_{-1, 0};  ///< nothing is better than this, for a lane with no query
  int32_t first_seen_ = 0;
  int32_t seen_count_ = 0;
};

/// The heaps are interleaved in shared memory.
template <int dimension>
__global__ void __launch_bounds__(warp_threads)
    tree_search_kernel(const __grid_constant__ TreeView<dimension> tree, Queries queries, Deferral deferral) {
  int64_t first = int64_t{blockIdx.x} * queries.in_warp;
  if (queries.in_warp < deferral.in_warp) {
    const uint32_t entry = blockIdx.x / deferral.in_warp;
    if (entry >= *deferral.count) return;
    first = int64_t{deferral.warps[entry]} * deferral.in_warp + blockIdx.x % deferral.in_warp;
  }
  const auto count = static_cast<int>(min(queries.count - first, int64_t{queries.in_warp}));
  if (count <= 0) return;
  extern __shared__ double heap_squares[];
  const int k = queries.k;
  const int heap_stride = queries.in_warp | 1;
  auto* const heap_indices = reinterpret_cast<int64_t*>(heap_squares + k * heap_stride);
  const int64_t position = first + min(this_lane(), count - 1);
  const int64_t number = queries.order != nullptr ? queries.order[position] : position;
  const Nearest nearest(heap_squares + this_lane(), heap_indices + this_lane(), k, heap_stride);
  TreeWalk<dimension> walk(tree, queries.coordinates, number, nearest);
  if (this_lane() < count) walk.start(queries.codes[position], k);
  if (!walk.walk(deferral)) return;
  if (this_lane() < count) nearest.sort();
  __syncwarp();
  for (int entry = this_lane(); entry < count * k + this_lane(); entry += warp_threads) {
    const int lane = entry / k;
    const int64_t offset = from_lane(lane, number) * k + entry % k;
    if (lane >= count) continue;
    queries.squares[offset] = heap_squares[entry % k * heap_stride + lane];
    queries.indices[offset] = heap_indices[entry % k * heap_stride + lane];
  }
}

template <int dimension>
class Tree : public Searchable {
 public:
  Tree(Context& context, const Array& points) : centre_and_spread_(own<double>(context.gpu(), dimension + 1)) {
    const Gpu& gpu = context.gpu();
    const int64_t count = points.shape[0];
    view_.count = static_cast<int32_t>(count);
    view_.coordinates = own<double>(gpu, ceil_div(count, fan_out) * fan_out * dimension);
    view_.codes = {own<uint64_t>(gpu, count), own<uint64_t>(gpu, count)};
    view_.indices = own<int64_t>(gpu, count);
    find_centre_and_spread(context, points, centre_and_spread_);
    put_in_order<dimension>(gpu, points, centre_and_spread_, view_.codes, view_.indices);
    for (int64_t level = 0, children = count; level == 0 || children > fan_out; ++level) {
      view_.top_level = static_cast<int>(level);
      children = view_.sizes[level] = static_cast<int32_t>(ceil_div(children, fan_out));
      view_.boxes[level] = own<Box<dimension>>(gpu, children);
      context.launch(box_kernel<dimension>, ceil_div(children * fan_out, box_threads), box_threads, 0, view_,
                     Coordinates(points), view_.top_level);
    }
  }

  void search(Context& context, const backend::FindNearest& job) const override {
    record_stream();
    const int64_t count = job.queries.shape[0];
    const auto k = static_cast<int>(job.squares.shape[1]);
    const int64_t resident = warps_to_fill_multiprocessor * context.gpu().multiprocessors;
    // Few queries lie far apart, and have little of their walks in common.
    const auto in_warp =
        static_cast<int>(std::min<int64_t>({ceil_div(count, resident), ceil_div(neighbours_in_warp, k), warp_threads}));
    Codes codes = view_.codes;
    int64_t* order = view_.indices;
    if (job.queries.data != job.points.data || job.queries.dtype != job.points.dtype || count != view_.count) {
      codes = {context.scratch<uint64_t>(count), context.scratch<uint64_t>(count)};
      order = in_warp > 1 && view_.count >= fewest_points_to_order_queries ? context.scratch<int64_t>(count) : nullptr;
      put_in_order<dimension>(context.gpu(), job.queries, centre_and_spread_, codes, order);
    }
    Queries queries{Coordinates(job.queries), count, codes, order, in_warp, k, job.squares.as<double>(),
                    job.indices.as<int64_t>()};
    Deferral deferral{highest<int>, static_cast<uint32_t>(2 * resident / in_warp), nullptr, nullptr, in_warp};
    const auto launch = [&](int64_t warps) {
      context.launch(tree_search_kernel<dimension>, warps, warp_threads, k * (queries.in_warp | 1) * sizeof(Candidate),
                     view_, queries, deferral);
    };
    if (in_warp == 1) return launch(count);
    deferral.most_work = (44 << dimension) + 4 * k;  // about three times the usual
    deferral.count = context.zeros<uint32_t>(1);
    deferral.warps = context.scratch<uint32_t>(deferral.capacity);
    launch(ceil_div(count, in_warp));
    queries.in_warp = 1;
    deferral.most_work = highest<int>;
    launch(deferral.capacity * in_warp);
  }

 private:
  double* centre_and_spread_;
  TreeView<dimension> view_{};
};

}  // namespace

std::shared_ptr<const Searchable> build_tree(Context& context, const Array& points) {
  using Trees = Types<Tree<1>, Tree<2>, Tree<3>, Tree<most_tree_dimensions>>;
  return visit_type(Trees{}, points.shape[1] - 1, [&]<class Chosen>(Tag<Chosen>) -> std::shared_ptr<const Searchable> {
    return std::make_shared<Chosen>(context, points);
  });
}

}  // namespace wick::detail::cuda
