// Lloyd's k-means. Ties and sums are settled in the same way each time, so a run repeats bit for bit.
// Include it after <algorithm> and `import wick;`.
#pragma once

namespace examples {

using namespace wick;

/// `count` of the points [n, d] to start from: the first, and then each time the farthest from those before.
template <class T, Device D>
Tensor<T, D> far_apart(const Tensor<T, D>& points, int64_t count) {
  auto centres = points.narrow(0, 0, 1).expand({count, -1}).clone();
  const auto squares_from = [&](int64_t centre) { return sum(pow(lazy(points) - centres[centre], 2), {.dims = {1}}); };
  auto nearest = squares_from(0);
  for (int64_t next = 1; next < count; ++next) {
    centres.narrow(0, next, 1).assign(index_select(points, 0, argmax(nearest).unsqueeze(0)));
    nearest = minimum(nearest, squares_from(next));
  }
  return centres;
}

template <class T, Device D>
struct Clusters {
  Tensor<T, D> centres;
  Tensor<int64_t, D> labels;  ///< each point's nearest centre
};

/// Each round moves a centre to the mean of its points. One that has none stays.
template <class T, Device D>
Clusters<T, D> k_means(const Tensor<T, D>& points, Tensor<T, D> centres, int rounds = 10) {
  const auto nearest = [&] { return flatten(knn(points, centres, 1).indices); };
  for (int round = 0; round < rounds; ++round) {
    const auto labels = nearest();
    const auto sizes = bincount(labels, {.minlength = centres.size(0)}).unsqueeze(1);
    const auto sums = zeros_like(centres);
    index_add(sums, 0, labels, points, {.check = false});
    centres = where(lazy(sizes) > 0, lazy(sums) / sizes, centres);
  }
  return {centres, nearest()};
}

}  // namespace examples
