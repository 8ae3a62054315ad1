// The choice of a search.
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

/// A heap is slower than a sort where much of the points go through it.
bool suits_heap(int64_t k, int64_t points) { return 8 * k <= points; }

}  // namespace

template <>
void run(const backend::IndexPoints& job) {
  const Shape& shape = job.points.shape;
  if (!suits_heap(job.k, shape[0])) return;
  if (job.queries >= fewest_queries_for_tree && suits_tree(shape[0], shape[1])) {
    job.index = build_tree(job.points);
  } else if (job.queries >= fewest_queries_for_filter && shape[1] <= 1 << 20) {
    job.index = build_filter(job.points);
  }
}

template <>
void run(const backend::FindNearest& job) {
  if (job.index == nullptr || !suits_heap(job.squares.shape[1], job.points.shape[0])) return job.by_all_distances();
  dynamic_cast<const Searchable&>(*job.index).search(job);
}

}  // namespace wick::detail::cpu
