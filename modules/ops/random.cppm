// Random tensors. One seed gives the same uniform draws on every device, with any number of threads.
module;

#include <string_view>

#include "../backend/array.h"

export module wick:random;

import :types;
import :device;
import :tensor;
import :any_tensor;

export namespace wick {

/// A place in the Philox4x32-10 stream of a seed. A copy repeats the original's draws. Threads may share one.
class Generator {
 public:
  explicit Generator(uint64_t seed = 0) : seed_(seed) {}

  uint64_t seed() const { return seed_; }

  /// Skips `counters` blocks of 128 bits, and returns the number of the first.
  uint64_t advance(uint64_t counters);

 private:
  uint64_t seed_;
  uint64_t next_counter_ = 0;
};

/// Restarts the generator that all devices and threads use when given none. A program starts with seed 0.
void manual_seed(uint64_t seed);

}  // namespace wick

namespace wick::detail {

enum class Distribution : uint8_t { Uniform, Normal };

/// A null generator stands for the default one.
Array draw(Distribution distribution, const Shape& shape, Generator* generator, DType dtype, DeviceId device);

}  // namespace wick::detail

export namespace wick {

/// Uniform in [0, 1); for complex numbers, each part is.
template <Inexact T, Device D = Cpu>
Tensor<T, D> rand(const Shape& shape, Generator& generator, D device = {}) {
  return Tensor<T, D>(
      detail::draw(detail::Distribution::Uniform, shape, &generator, dtype_of<T>, detail::device_id(device)));
}

template <Inexact T, Device D = Cpu>
Tensor<T, D> rand(const Shape& shape, D device = {}) {
  return Tensor<T, D>(
      detail::draw(detail::Distribution::Uniform, shape, nullptr, dtype_of<T>, detail::device_id(device)));
}

/// Normal, with mean 0 and variance 1; for complex numbers, each part has variance 1/2.
template <Inexact T, Device D = Cpu>
Tensor<T, D> randn(const Shape& shape, Generator& generator, D device = {}) {
  return Tensor<T, D>(
      detail::draw(detail::Distribution::Normal, shape, &generator, dtype_of<T>, detail::device_id(device)));
}

template <Inexact T, Device D = Cpu>
Tensor<T, D> randn(const Shape& shape, D device = {}) {
  return Tensor<T, D>(
      detail::draw(detail::Distribution::Normal, shape, nullptr, dtype_of<T>, detail::device_id(device)));
}

template <InexactTensor X>
X rand_like(const X& x) {
  return X(detail::draw(detail::Distribution::Uniform, x.shape(), nullptr, x.dtype(), x.erased().device));
}

template <InexactTensor X>
X randn_like(const X& x) {
  return X(detail::draw(detail::Distribution::Normal, x.shape(), nullptr, x.dtype(), x.erased().device));
}

}  // namespace wick
