// A bank of Kalman filters that share one linear model.
// Include it after <algorithm> and `import wick;`.
#pragma once

namespace examples {

using namespace wick;

/// For states of s numbers, of which sensors give m.
template <Device D>
struct LinearModel {
  Tensor<float, D> transition;     ///< [s, s]
  Tensor<float, D> process_noise;  ///< [s, s]
  Tensor<float, D> observation;    ///< [m, s]
  Tensor<float, D> sensor_noise;   ///< [m, m]
};

/// A state is m positions and their velocities, and the positions are measured.
template <Device D>
LinearModel<D> constant_velocity(int64_t m, double step, double process_variance, double sensor_variance, D device) {
  const auto identity = eye<float>(2 * m, device);
  return {identity + diag(full<float>({m}, step, device), {.diagonal = m}), identity * process_variance,
          identity.narrow(0, 0, m), eye<float>(m, device) * sensor_variance};
}

template <Device D>
struct Estimates {
  Tensor<float, D> states;       ///< [n, s]
  Tensor<float, D> covariances;  ///< [n, s, s]
};

/// Predicts one step ahead, and corrects that by the measurements [n, m]. A filter that breaks down gets NaN.
template <Device D>
Estimates<D> kalman_step(const LinearModel<D>& model, const Estimates<D>& last, const Tensor<float, D>& measured) {
  const auto& [f, q, h, r] = model;
  const auto x = linear(last.states, f);
  const auto p = matmul(f, linear(last.covariances, f)) + q;
  const auto hp = matmul(h, p);
  const auto gain = solve(linear(hp, h) + r, hp, {.check = false}).mT();
  return {x + matvec(gain, measured - linear(x, h)), p - matmul(gain, hp)};
}

/// The measurements are [steps, n, m]. Each filter starts at 0, with that variance.
template <Device D>
Estimates<D> track(const LinearModel<D>& model, const Tensor<float, D>& measurements, double variance) {
  const int64_t n = measurements.size(1);
  const int64_t s = model.transition.size(0);
  const D device = measurements.device();
  Estimates<D> now{zeros<float>({n, s}, device), (eye<float>(s, device) * variance).expand({n, s, s})};
  for (int64_t step = 0; step < measurements.size(0); ++step) now = kalman_step(model, now, measurements[step]);
  return now;
}

}  // namespace examples
