// Binary searches in batches of neighbouring elements, which bisect in step so that their loads overlap.
#include <algorithm>
#include <array>
#include <span>

#include "backend/sort.h"
#include "cpu/runtime/parallel.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t batch = 64;
constexpr int64_t shortest_batch = 8;

/// Of `count` positions. It searches only between the answers of the least key and the greatest, which are close where
/// the elements are in order too.
template <class Key>
void search_batch(const BinarySearch<Key>& search, Point first, int64_t count) {
  std::array<Key, batch> keys{};
  for (int64_t lane = 0; lane < count; ++lane)
    keys[lane] = search.order.encode(search.elements[first.moved_to(first.position + lane)]);
  const auto [least, greatest] = std::ranges::minmax(std::span(keys.data(), count));
  const int64_t start = search.find(first, least, 0, search.length);
  const int64_t end = search.find(first, greatest, 0, search.length);
  std::array<int64_t, batch> places;
  places.fill(start);
  std::array<Key, batch> others{};
  std::array<int64_t, batch> masks;
  for (int64_t answers = end - start + 1; answers > 1; answers -= answers / 2) {
    // As one loop, these would be compiled to a branch that is mispredicted half the time.
    for (int64_t lane = 0; lane < count; ++lane)
      others[lane] = search.rows[first.moved_to(places[lane] + answers / 2 - 1)];
    for (int64_t lane = 0; lane < count; ++lane)
      masks[lane] = -int64_t{search.counts(search.order.encode(others[lane]), keys[lane])};
    for (int64_t lane = 0; lane < count; ++lane) places[lane] += answers / 2 & masks[lane];
  }
  for (int64_t lane = 0; lane < count; ++lane) search.indices[first.moved_to(first.position + lane)] = places[lane];
}

}  // namespace

template <>
void run(const backend::Search& job) {
  const Shape& shape = job.indices.shape;
  const int64_t step = shape[1] < shortest_batch ? 1 : batch;
  const Point sizes{shape[0], ceil_div(shape[1], step), shape[2]};
  job.visit([&](const auto& shared_search) {
    parallel_for(sizes.outer * sizes.position * sizes.inner, 8 * step, [&](int64_t begin, int64_t end) {
      const auto search = shared_search;  // a copy that the stores cannot alias
      const int64_t positions = shape[1];
      Point point{begin / sizes.inner / sizes.position, begin / sizes.inner % sizes.position * step,
                  begin % sizes.inner};
      for (int64_t done = begin; done < end; ++done) {
        step == 1 ? search(point) : search_batch(search, point, std::min(step, positions - point.position));
        if (++point.inner < sizes.inner) continue;
        point.inner = 0;
        point.position += step;
        if (point.position >= positions) point = {point.outer + 1, 0, 0};
      }
    });
  });
}

}  // namespace wick::detail::cpu
