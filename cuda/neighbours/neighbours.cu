// The choice of a search.
#include "search.h"

namespace wick::detail::cuda {
namespace {

/// Below so many products of coordinates, all distances cost less than the launches of a search.
constexpr double fewest_terms_for_search = 0x1p22;

/// A heap is slower than a selection where much of the points go through it. A filter also needs k groups of points,
/// and a tree has the fewer queries in flight the larger their heaps are.
bool suits_heap(const Array& points, int64_t k) {
  const int64_t count = points.shape[0];
  return k <= std::clamp<int64_t>(count / 32, 8, 2048) &&
         (points.shape[1] > most_tree_dimensions || k * k <= 4 * count);
}

bool are_few(const Array& points, int64_t k) {
  return k == 1 && points.shape[0] <= most_few_points && points.shape[1] <= most_tree_dimensions;
}

}  // namespace

template <>
void run(Context& context, const backend::IndexPoints& job) {
  const auto [points, dimension] = std::pair(job.points.shape[0], job.points.shape[1]);
  if (points > highest<int32_t> || !suits_heap(job.points, job.k) || (!job.is_kept && are_few(job.points, job.k)) ||
      static_cast<double>(job.queries) * static_cast<double>(job.points.numel()) < fewest_terms_for_search)
    return;
  if (dimension <= most_tree_dimensions) {
    job.index = build_tree(context, job.points);
  } else if (context.gpu().has_half_cores && context.gpu().shared_memory_limit >= 99 << 10 && dimension <= 1 << 16) {
    job.index = build_filter(context, job.points);
  }
  if (job.is_kept) context.stream_state().synchronize();
}

template <>
void run(Context& context, const backend::FindNearest& job) {
  if (are_few(job.points, job.squares.shape[1])) return search_few_points(context, job);
  if (job.index == nullptr || !suits_heap(job.points, job.squares.shape[1])) return job.by_all_distances();
  dynamic_cast<const Searchable&>(*job.index).search(context, job);
}

}  // namespace wick::detail::cuda
