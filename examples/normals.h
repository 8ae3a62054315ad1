// The surface normals of a point cloud.
// Include it after <algorithm> and `import wick;`.
#pragma once

namespace examples {

using namespace wick;

/// Unit vectors, of either sign: the direction in which each point's neighbours vary least.
template <Device D>
Tensor<float, D> normals(const Tensor<float, D>& points, int64_t k = 16) {
  if (points.ndim() != 2 || points.size(1) != 3) throw ShapeError("normals: the points must be n x 3");
  const auto patches = index_select(points, 0, flatten(knn(points, points, k).indices)).view({-1, k, 3});
  const auto centred = patches - mean(patches, {.dims = {1}, .keepdim = true});
  const auto scatter = sum(lazy(centred.unsqueeze(3)) * centred.unsqueeze(2), {.dims = {1}});
  return eigh(scatter).vectors.select(2, 0);
}

}  // namespace examples
