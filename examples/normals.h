// The surface normals of a point cloud.
// Include it after <algorithm> and `import wick;`.
#pragma once

namespace examples {

using namespace wick;

/// For each of n x 3 points, the indices of the k nearest, itself among them.
template <Device D>
Tensor<int64_t, D> nearest_neighbours(const Tensor<float, D>& points, int64_t k) {
  const int64_t count = points.size(0);
  const int64_t queries_at_once = std::max<int64_t>(1, (1 << 27) / std::max<int64_t>(count, 1));
  const auto coordinates = points.transpose(0, 1).contiguous();
  auto neighbours = empty<int64_t>({count, k}, points.device());
  for (int64_t first = 0; first < count; first += queries_at_once) {
    const Slice queries{first, first + queries_at_once};
    const auto squared_gap = [&](int64_t axis) {
      const auto gap = lazy(coordinates(axis, queries).unsqueeze(1)) - coordinates[axis];
      return gap * gap;
    };
    const auto distances = eval(squared_gap(0) + squared_gap(1) + squared_gap(2));
    neighbours[queries].assign(topk(distances, k, {.largest = false}).indices);
  }
  return neighbours;
}

/// Unit vectors, of either sign: the direction in which each point's neighbours vary least.
template <Device D>
Tensor<float, D> normals(const Tensor<float, D>& points, int64_t k = 16) {
  if (points.ndim() != 2 || points.size(1) != 3) throw ShapeError("normals: the points must be n x 3");
  const auto patches = index_select(points, 0, flatten(nearest_neighbours(points, k))).view({-1, k, 3});
  const auto centred = patches - mean(patches, {.dims = {1}, .keepdim = true});
  const auto scatter = sum(lazy(centred.unsqueeze(3)) * centred.unsqueeze(2), {.dims = {1}});
  return eigh(scatter).vectors.select(2, 0);
}

}  // namespace examples
