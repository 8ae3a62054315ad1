// Registration of two point clouds by iterative closest points.
// Include it after <algorithm> and `import wick;`.
#pragma once

namespace examples {

using namespace wick;

template <Device D>
struct RigidMotion {
  Tensor<float, D> rotation;
  Tensor<float, D> translation;

  Tensor<float, D> operator()(const Tensor<float, D>& points) const { return linear(points, rotation, translation); }
};

/// The motion that takes each row of `from` nearest to that of `to`, by Kabsch's method.
template <Device D>
RigidMotion<D> best_motion(const Tensor<float, D>& from, const Tensor<float, D>& to) {
  const auto from_centre = mean(from, {.dim = 0});
  const auto to_centre = mean(to, {.dim = 0});
  const auto covariance =
      sum((lazy(to) - to_centre).unsqueeze(2) * (lazy(from) - from_centre).unsqueeze(1), {.dim = 0});
  const auto [u, s, vh] = svd(covariance, {.check = false});
  // Where u vh is a reflection, the weakest direction is reversed.
  auto weakest = u.select(1, -1);
  weakest *= det(matmul(u, vh), {.check = false});
  const auto rotation = matmul(u, vh);
  return {rotation, to_centre - matvec(rotation, from_centre)};
}

/// The motion that lays the source [n, d] on the target [m, d], if they are roughly aligned already.
template <Device D>
RigidMotion<D> register_clouds(const Tensor<float, D>& source, const Tensor<float, D>& target, int rounds = 20) {
  const NeighbourIndex index{target};
  RigidMotion<D> motion{eye<float>(source.size(1), source.device()), zeros_like(source[0])};
  for (int round = 0; round < rounds; ++round) {
    const auto nearest = flatten(knn(motion(source), index, 1).indices);
    motion = best_motion(source, index_select(target, 0, nearest, {.check = false}));
  }
  return motion;
}

}  // namespace examples
