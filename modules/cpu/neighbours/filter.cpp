// Points and queries are centred, scaled and rounded to floats. Then |q|^2 + |p|^2 - 2 q p, less a bound on its errors,
// is at most their squared distance. Only points that this does not rule out get their exact one.
#include "cpu/product/blas.h"
#include "search.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t queries_in_tile = 256;
constexpr int64_t points_in_tile = 512;
constexpr int64_t points_in_run = 32;  ///< which are ruled out together

/// The points' largest coordinate becomes about this, which leaves room for queries above it and for details below.
constexpr int scaled_exponent = 20;
constexpr double largest_square = 0x1p100;

/// More than all that underflow can lose of a squared distance.
constexpr double underflow_error = 0x1p-100;

template <class T>
class Filter : public Searchable {
 public:
  explicit Filter(const Array& points)
      : count_(points.shape[0]),
        dimension_(points.shape[1]),
        centre_(dimension_),
        rounded_(points.numel()),
        squares_(count_) {
    const T* const all = points.as<T>();
    for (int64_t point = 0; point < count_; ++point) {
      for (int64_t axis = 0; axis < dimension_; ++axis) centre_[axis] += all[point * dimension_ + axis];
    }
    for (double& total : centre_) total /= static_cast<double>(count_);
    // Below this, exact squares would lose digits, and could fall below their bounds.
    double largest = 0x1p-450;
    for (int64_t point = 0; point < count_; ++point) {
#pragma omp simd reduction(max : largest)
      for (int64_t axis = 0; axis < dimension_; ++axis)
        largest = std::max(largest, std::abs(all[point * dimension_ + axis] - centre_[axis]));
    }
    scale_ = std::ldexp(1, scaled_exponent - std::ilogb(largest));
    parallel_for(count_, dimension_, [&](int64_t begin, int64_t end) {
      for (int64_t point = begin; point < end; ++point)
        squares_[point] = static_cast<float>(round_point(all + point * dimension_, &rounded_[point * dimension_]));
    });
  }

  void search(const backend::FindNearest& job) const override {
    const int64_t queries = job.queries.shape[0];
    const int64_t tiles = std::min(queries, ceil_div(queries, queries_in_tile * thread_count()) * thread_count());
    parallel_for(tiles, count_ * dimension_, [&](int64_t begin, int64_t end) {
      for (int64_t tile = begin; tile < end; ++tile)
        search_tile(job, queries * tile / tiles, queries * (tile + 1) / tiles);
    });
  }

 private:
  /// Returns the squared length, less the point's share of the errors.
  template <class Coordinate>
  double round_point(const Coordinate* point, float* rounded) const {
    double square = 0;
#pragma omp simd reduction(+ : square)
    for (int64_t axis = 0; axis < dimension_; ++axis) {
      const double scaled = (point[axis] - centre_[axis]) * scale_;
      rounded[axis] = static_cast<float>(scaled);
      square += scaled * scaled;
    }
    return square * (1 - static_cast<double>(dimension_ + 16) * 0x1p-23);
  }

  void search_tile(const backend::FindNearest& job, int64_t first, int64_t end) const {
    const int64_t count = end - first;
    std::vector<double> queries(count * dimension_);
    read_queries(job, first, queries);
    std::vector<float> rounded(count * dimension_);
    std::vector<double> squares(count);
    for (int64_t query = 0; query < count; ++query)
      squares[query] = round_point(&queries[query * dimension_], &rounded[query * dimension_]);
    std::vector<Nearest<>> nearest;
    nearest.reserve(count);
    for (int64_t query = first; query < end; ++query) nearest.push_back(start_nearest(job, query));
    std::vector<float> products(count * points_in_tile);
    const auto dimension = static_cast<int>(dimension_);
    for (int64_t start = 0; start < count_; start += points_in_tile) {
      const auto points = static_cast<int>(std::min(points_in_tile, count_ - start));
      {
        const BlasCall call;
        Blas<float>::gemm(points, static_cast<int>(count), dimension, -2,
                          {&rounded_[start * dimension_], dimension, CblasTrans}, {rounded.data(), dimension}, 0,
                          {products.data(), points});
      }
      for (int64_t query = 0; query < count; ++query) {
        offer_row(job, &queries[query * dimension_], squares[query], &products[query * points], start, points,
                  nearest[query]);
      }
    }
    for (const Nearest<>& found : nearest) found.sort();
  }

  void offer_row(const backend::FindNearest& job, const double* query, double square, const float* products,
                 int64_t start, int64_t points, const Nearest<>& nearest) const {
    const auto find_limit = [&]() -> float {
      const double reach = nearest.worst().square * scale_ * scale_ * (1 + 0x1p-20) + underflow_error;
      return std::abs(square) < largest_square && reach < largest_square ? static_cast<float>(reach - square)
                                                                         : INFINITY;
    };
    float limit = find_limit();
    const float* const squares = &squares_[start];
    for (int64_t first = 0; first < points; first += points_in_run) {
      const int64_t end = std::min(first + points_in_run, points);
      // The product of a query that is too large for floats may be NaN.
      const auto survives = [&](int64_t point) { return !(squares[point] + products[point] > limit); };
      int survivors = 0;
#pragma omp simd reduction(+ : survivors)
      for (int64_t point = first; point < end; ++point) survivors += survives(point) ? 1 : 0;
      for (int64_t point = first; survivors > 0 && point < end; ++point) {
        if (!survives(point)) continue;
        const int64_t index = start + point;
        nearest.offer({squared_distance(query, job.points.as<T>() + index * dimension_, dimension_), index});
        limit = find_limit();
      }
    }
  }

  int64_t count_;
  int64_t dimension_;
  std::vector<double> centre_;
  double scale_ = 1;
  std::vector<float> rounded_;
  std::vector<float> squares_;
};

}  // namespace

std::shared_ptr<const Searchable> build_filter(const Array& points) {
  return visit_dtype(Types<float, double>{}, points.dtype, [&]<class T>(Tag<T>) -> std::shared_ptr<const Searchable> {
    return std::make_shared<Filter<T>>(points);
  });
}

}  // namespace wick::detail::cpu
