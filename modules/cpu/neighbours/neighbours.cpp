// Distances, and the choice of a search.
#include "cpu/runtime/parallel.h"
#include "search.h"

namespace wick::detail::cpu {
namespace {

/// Building costs as much as the distances of about so many queries.
constexpr int64_t fewest_queries_for_filter = 6;
constexpr int64_t fewest_queries_for_tree = 1000;

/// In more dimensions, a query meets most of the boxes of a tree.
bool suits_tree(int64_t points, int64_t dimension) {
  return dimension <= 3 || (dimension <= 12 && points >= int64_t{1} << (2 * dimension));
}

}  // namespace

template <>
void run(const backend::Distances& job) {
  const Shape& shape = job.distances.shape;
  job.visit([&](const auto& shared_write) {
    parallel_for(shape.numel(), job.a.shape[2] + 4, [&](int64_t begin, int64_t end) {
      const auto write = shared_write;  // a copy that the stores cannot alias
      for (int64_t row = begin / shape[2]; row * shape[2] < end; ++row) {
        const int64_t last = std::min(end - row * shape[2], shape[2]);
        for (Point point{row / shape[1], row % shape[1], std::max<int64_t>(begin - row * shape[2], 0)};
             point.inner < last; ++point.inner)
          write(point);
      }
    });
  });
}

template <>
void run(const backend::IndexPoints& job) {
  const Shape& shape = job.points.shape;
  if (job.queries >= fewest_queries_for_tree && suits_tree(shape[0], shape[1])) {
    job.index = build_tree(job.points);
  } else if (job.queries >= fewest_queries_for_filter && shape[1] <= 1 << 20) {
    job.index = build_filter(job.points);
  }
}

template <>
void run(const backend::FindNearest& job) {
  // A heap is slower than a sort where much of the points go through it.
  if (job.index == nullptr || 8 * job.squares.shape[1] > job.points.shape[0]) return job.by_all_distances();
  dynamic_cast<const Searchable&>(*job.index).search(job);
}

}  // namespace wick::detail::cpu
